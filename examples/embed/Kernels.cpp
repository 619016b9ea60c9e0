#include "Kernels.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassManager.h"
#include "tile/Conversion/ToTilePasses.h"
#include "tile/Dialect/TileOps.h"

using namespace mlir;

namespace embed {

LogicalResult makeKernels(ModuleOp module) {
  PassManager pm(module.getContext());
  // Loops go first, since they take the linalg ops inside them.
  pm.addPass(mlir::tilec::createConvertSCFToTilePass());
  pm.addPass(mlir::tilec::createConvertLinalgToTilePass());
  return pm.run(module);
}

/// The 64-bit words that `Launcher::push` takes for an argument.
static SmallVector<Value> getWords(ImplicitLocOpBuilder &builder, Value argument) {
  Type type = argument.getType(), word = builder.getI64Type();
  if (isa<FloatType>(type)) {
    if (!type.isF64())
      argument = arith::ExtFOp::create(builder, builder.getF64Type(), argument);
    return {arith::BitcastOp::create(builder, word, argument)};
  }
  if (type.isInteger(1))
    return {arith::ExtUIOp::create(builder, word, argument)};
  if (type.isInteger())
    return {type == word ? argument : arith::ExtSIOp::create(builder, word, argument)};

  SmallVector<Value> indices = {argument};
  if (isa<MemRefType>(type)) {
    indices = memref::ExtractStridedMetadataOp::create(builder, argument).getResults();
    indices.front() = memref::ExtractAlignedPointerAsIndexOp::create(builder, argument);
  }
  for (Value &index : indices)
    index = arith::IndexCastOp::create(builder, word, index);
  return indices;
}

Kernels extractKernels(ModuleOp module) {
  Kernels kernels;
  OwningOpRef<ModuleOp> apart = ModuleOp::create(module.getLoc());
  for (auto kernel : llvm::make_early_inc_range(module.getOps<mlir::tilec::KernelOp>())) {
    kernels.names.push_back(kernel.getName().str());
    kernel->moveBefore(apart->getBody(), apart->getBody()->end());
  }
  // With their locations, so that an error at a launch names the user's line.
  llvm::raw_string_ostream text(kernels.text);
  apart->print(text, OpPrintingFlags().enableDebugInfo());

  auto builder = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  auto declare = [&](StringRef name) {
    auto function =
        func::FuncOp::create(builder, name, builder.getFunctionType(builder.getI64Type(), {}));
    function.setPrivate();
    return function;
  };
  func::FuncOp push = declare("embed_push"), start = declare("embed_launch");
  module.walk([&](mlir::tilec::LaunchOp launch) {
    ImplicitLocOpBuilder builder(launch.getLoc(), launch);
    for (Value argument : launch.getArguments())
      for (Value word : getWords(builder, argument))
        func::CallOp::create(builder, push, word);
    int64_t number = llvm::find(kernels.names, launch.getKernel()) - kernels.names.begin();
    func::CallOp::create(builder, start, Value(arith::ConstantIntOp::create(builder, number, 64)));
    launch.erase();
  });
  return kernels;
}

} // namespace embed
