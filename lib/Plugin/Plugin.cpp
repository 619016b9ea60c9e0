// What `mlir-opt --load-dialect-plugin` and `--load-pass-plugin` look for.

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "tile/Compiler/Pipelines.h"

#include <mutex>

/// A pass may be registered only once, and a tool may load the plugin in both ways.
static void registerPasses() {
  static std::once_flag once;
  std::call_once(once, mlir::tilec::registerTilePasses);
}

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "tile", TILE_VERSION, [](mlir::DialectRegistry *registry) {
            mlir::tilec::registerTileDialects(*registry);
            registerPasses();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "tile", TILE_VERSION, registerPasses};
}
