#include "tile/Compiler/OptMain.h"

#include "Screening.h"
#include "tile/Compiler/Pipelines.h"
#include "tile/Conversion/ToTilePasses.h"

#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;

/// Upstream's driver, but for text that begins with a byte order mark or would crash it.
static LogicalResult run(StringRef inputName, StringRef outputName, DialectRegistry &registry,
                         const MlirOptMainConfig &config) {
  std::string error;
  std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(inputName, &error);
  std::unique_ptr<llvm::ToolOutputFile> output =
      input ? openOutputFile(outputName, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << '\n';
    return failure();
  }
  if (StringRef text = input->getBuffer(); text.consume_front("\xEF\xBB\xBF"))
    input = llvm::MemoryBuffer::getMemBufferCopy(text, input->getBufferIdentifier());
  if (std::optional<mlir::tilec::TextFault> fault = mlir::tilec::screenText(*input)) {
    llvm::errs() << input->getBufferIdentifier() << ':' << fault->line << ':' << fault->column
                 << ": error: " << fault->message << '\n';
    return failure();
  }
  if (failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return failure();
  output->keep();
  return success();
}

int mlir::tilec::optMain(int argc, char **argv) {
  DialectRegistry registry;
  registerTileDialects(registry);
  registerToTileDialects(registry);
  registerTilePasses();
  registerCanonicalizerPass();
  registerCSEPass();
  registerLoopInvariantCodeMotionPass();
  registerStripDebugInfoPass();
  registerSymbolDCEPass();

  auto [input, output] = registerAndParseCLIOptions(argc, argv, "The tile optimizer\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, input, output, registry));
  llvm::InitLLVM process(argc, argv);
  return asMainReturnCode(run(input, output, registry, config));
}
