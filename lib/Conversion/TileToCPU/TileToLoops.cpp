// Logical kernels to plain functions. Blocks and iterations become loops, with no threads, layouts
// or barriers, so this path shares little with the GPU's and can be its oracle.

#include "Markers.h"
#include "Products.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Conversion/Passes.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Target/KernelSymbol.h"
#include "tile/Target/MathLibrary.h"
#include "tile/Transforms/Lowering.h"

namespace mlir::tilec {

#define GEN_PASS_DEF_CONVERTTILETOLOOPSPASS
#include "tile/Conversion/Passes.h.inc"

/// A kernel runs on the caller's thread too, whose stack may be small.
static constexpr int64_t kStackBudgetBytes = 64 << 10;

static LogicalResult checkIsLogical(ModuleOp module) {
  WalkResult result = module.walk([](Operation *op) -> WalkResult {
    if (auto param = dyn_cast<ParamOp>(op))
      return emitError(op->getLoc()) << "parameter '" << param.getParamName()
                                     << "' is not bound; run tile-bind-params first";
    if (isa<GroupOp, gpu::GPUModuleOp>(op))
      return emitError(op->getLoc(), "this kernel is already planned for a GPU; the CPU target "
                                     "takes kernels from before tile-plan");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static void lowerGrid(RewriterBase &rewriter, GridOp grid, Value first, Value end) {
  Location loc = grid.getLoc();
  rewriter.setInsertionPoint(grid);
  Value one = arith::ConstantIndexOp::create(rewriter, loc, 1);
  auto loop = scf::ForOp::create(rewriter, loc, first, end, one);
  func::ReturnOp::create(rewriter, loc);

  rewriter.setInsertionPointToStart(loop.getBody());
  SmallVector<Value> coordinates;
  Value rest = loop.getInductionVar();
  for (Value extent : grid.getExtents().drop_back()) {
    coordinates.push_back(arith::RemUIOp::create(rewriter, loc, rest, extent));
    rest = arith::DivUIOp::create(rewriter, loc, rest, extent);
  }
  coordinates.push_back(rest);
  dissolve(rewriter, grid, loop.getBody()->getTerminator(), coordinates);
}

static void lowerBuffers(RewriterBase &rewriter, func::FuncOp function) {
  Block &entry = function.front();
  Operation *start = &entry.front();
  // No vector then straddles two lines.
  IntegerAttr alignment = rewriter.getI64IntegerAttr(kCacheLineBytes);
  int64_t stackBytes = 0;
  function.walk([&](AllocOp buffer) {
    rewriter.setInsertionPoint(start);
    if (int64_t bytes = getBufferBytes(buffer); stackBytes + bytes <= kStackBudgetBytes) {
      stackBytes += bytes;
      rewriter.replaceOpWithNewOp<memref::AllocaOp>(buffer, buffer.getType(), alignment);
      return;
    }
    auto heap = rewriter.replaceOpWithNewOp<memref::AllocOp>(buffer, buffer.getType(), alignment);
    for (Block &block : function)
      for (auto exit : block.getOps<func::ReturnOp>()) {
        rewriter.setInsertionPoint(exit);
        memref::DeallocOp::create(rewriter, heap.getLoc(), heap);
      }
  });
}

static void prefetchToL2(OpBuilder &builder, Value address) {
  Location loc = address.getLoc();
  Value pointer = LLVM::IntToPtrOp::create(
      builder, loc, builder.getType<LLVM::LLVMPointerType>(),
      arith::IndexCastOp::create(builder, loc, builder.getI64Type(), address).getResult());
  LLVM::Prefetch::create(builder, loc, pointer, /*rw=*/0, /*hint=*/2, /*cache=*/1);
}

static void lowerKernel(KernelOp kernel) {
  IRRewriter rewriter(kernel);
  Location loc = kernel.getLoc();
  GridOp grid = kernel.getGrid();
  prefetchRows(grid, prefetchToL2);
  Block &entry = kernel.getBody().front();
  Value first = entry.addArgument(rewriter.getIndexType(), loc);
  Value end = entry.addArgument(rewriter.getIndexType(), loc);
  auto function = func::FuncOp::create(rewriter, loc, ::tile::getKernelSymbol(kernel.getName()),
                                       rewriter.getFunctionType(entry.getArgumentTypes(), {}));
  function->setAttr(kBlocksAttr, rewriter.getUnitAttr());
  function.getBody().takeBody(kernel.getBody());
  rewriter.eraseOp(kernel);

  lowerGrid(rewriter, grid, first, end);
  function.walk([&](Operation *op) {
    if (isa<RequireOp, ExpectOp>(op))
      rewriter.eraseOp(op);
    else if (auto parallel = dyn_cast<ParallelOp>(op))
      serialize(rewriter, parallel)->setAttr(kIndependentAttr, rewriter.getUnitAttr());
  });
  function.walk([&](UnaliasedOp unaliased) { rewriter.eraseOp(unaliased); });
  lowerBuffers(rewriter, function);
}

namespace {

struct ConvertTileToLoops : impl::ConvertTileToLoopsPassBase<ConvertTileToLoops> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(checkIsLogical(module)))
      return signalPassFailure();
    for (auto function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
      if (!function->hasAttr(kBlocksAttr) &&
          !(function.isExternal() && function.getName() == ::tile::kProductSymbol))
        function.erase();
    for (auto kernel : llvm::make_early_inc_range(module.getOps<KernelOp>()))
      lowerKernel(kernel);
    IRRewriter rewriter(module);
    module.walk([&](GuardOp guard) { lowerGuard(rewriter, guard); });
    if (failed(callLibraryForProducts(module)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::tilec
