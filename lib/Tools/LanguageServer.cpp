#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "tile/Compiler/Pipelines.h"
#include "tile/Conversion/ToTilePasses.h"
#include "tile/Tools/Mains.h"

int mlir::tilec::languageServerMain(int argc, char **argv) {
  DialectRegistry registry;
  registerTileDialects(registry);
  registerToTileDialects(registry);
  return failed(MlirLspServerMain(argc, argv, registry)) ? 1 : 0;
}
