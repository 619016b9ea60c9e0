// Gives each block-wide loop that touches no fragment the blocked layout that suits its accesses.

#include "tile/Analysis/Fragments.h"
#include "tile/Transforms/Passes.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

LogicalResult assignLayout(ParallelOp loop, int64_t threads) {
  SmallVector<int64_t> shape = loop.getShape();
  if (ShapedType::isDynamicShape(shape) || countElements(shape) > INT32_MAX)
    return loop.emitOpError("is dynamic or too large for a layout; run tile-chunk-loops first");
  if (!collectFragments(loop).empty())
    return loop.emitOpError("touches a fragment; run tile-infer-layouts first");
  if (llvm::is_contained(shape, 0)) {
    loop.erase();
    return success();
  }
  // Where there are threads to spare, more of them beat wider vectors.
  LoopProfile profile = LoopProfile::of(loop, Masks::Respected);
  auto share =
      static_cast<int64_t>(llvm::PowerOf2Ceil(llvm::divideCeil(countElements(shape), threads)));
  loop.setLayoutAttr(LayoutAttr::get(
      loop.getContext(),
      ::tile::Layout::blocked(shape, profile.order, std::min(profile.width, share), threads)));
  return success();
}

struct AssignLayoutsPass : impl::AssignLayoutsPassBase<AssignLayoutsPass> {
  void runOnOperation() override {
    getOperation().walk([&](GroupOp group) {
      for (ParallelOp loop : collectBlockWideLoops(group))
        if (!loop.getLayout() && failed(assignLayout(loop, group.getThreads())))
          signalPassFailure();
    });
  }
};

} // namespace
} // namespace mlir::tilec
