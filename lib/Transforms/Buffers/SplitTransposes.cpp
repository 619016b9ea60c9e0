// Takes a load out of a loop whose threads go along another axis than the load's memory.
//
//     tile.parallel (%i, %j) { %b[%j, %i] = %a[%i, %j] }
//
// becomes
//
//     tile.parallel (%i, %j) { %x[%i, %j] = %a[%i, %j] }
//     tile.parallel (%i, %j) { %b[%j, %i] = %x[%i, %j] }

#include "../IndexBuilder.h"
#include "tile/Analysis/Accesses.h"
#include "tile/Transforms/Passes.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_SPLITTRANSPOSESPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// With fewer elements along either axis, the cache gathers them well enough.
constexpr int64_t kShortestSide = 8;
/// For all of a kernel's loads together, so that this pass never makes shared memory run out.
constexpr int64_t kMostBytes = 32 << 10;

bool runsAcross(const Access &load, ParallelOp loop, unsigned fastest, IndexFacts &facts) {
  LaneAnalysis along(loop, facts, fastest, 2);
  if (findContiguousAxis(load, along) || along.get(load.op->getResult(0)).isUniform())
    return false;
  return llvm::any_of(llvm::seq<unsigned>(loop.getExtents().size()), [&](unsigned axis) {
    LaneAnalysis across(loop, facts, axis, 2);
    return loop.getShape()[axis] >= kShortestSide && findContiguousAxis(load, across);
  });
}

/// Fails if the load's address, or whether it runs, takes more than arithmetic to know.
LogicalResult takeOut(const Access &load, ParallelOp loop) {
  IndexBuilder builder(loop);
  builder.setLoc(load.op->getLoc());
  ParallelOp first = builder.enterLoop(loop.getShape());
  IRMapping copies;
  copies.map(loop.getIndices(), first.getIndices());
  bool isKnown = true;
  auto recompute = [&](Value value) {
    Value copy =
        builder.recompute(value, copies, [&](Value from) { return isDefinedOutside(from, loop); });
    isKnown &= copy != nullptr;
    return copy;
  };
  Value runs = builder.truth(true);
  for (Region *region = load.op->getParentRegion(); region != &loop.getRegion();
       region = region->getParentRegion()) {
    Value condition = getBranchCondition(region->getParentOp());
    isKnown &= condition != nullptr;
    if (Value copy = condition ? recompute(condition) : Value())
      runs = builder.both(region->getRegionNumber() == 0 ? copy : builder.negate(copy), runs);
  }
  llvm::for_each(load.op->getOperands(), recompute);
  if (!isKnown) {
    first.erase();
    return failure();
  }

  auto element = GuardOp::create(builder, runs, builder.zero(load.getElementType()), [&] {
    return SmallVector<Value>(builder.clone(*load.op, copies)->getResults());
  });
  builder.setInsertionPoint(first);
  Value tile = AllocOp::create(builder, MemRefType::get(loop.getShape(), load.getElementType()),
                               Space::Fragment);
  builder.setInsertionPointAfter(element);
  memref::StoreOp::create(builder, element.getResult(0), tile, first.getIndices());
  builder.setInsertionPoint(load.op);
  load.op->replaceAllUsesWith(memref::LoadOp::create(builder, tile, loop.getIndices()));
  load.op->erase();
  return success();
}

void split(ParallelOp loop, int64_t &bytesLeft) {
  SmallVector<int64_t> shape = loop.getShape();
  if (shape.size() < 2 || ShapedType::isDynamicShape(shape) || countElements(shape) > bytesLeft)
    return;
  LoopProfile profile = LoopProfile::of(loop, Masks::Ignored);
  if (profile.globalBytes == 0 || shape[profile.order.front()] < kShortestSide)
    return;
  IndexFacts facts(loop, IndexFacts::Expectations::Assumed);
  for (const Access &access : collectAccesses(loop)) {
    if (access.getBuffer())
      continue;
    // A later load might have to see it.
    if (access.isStore())
      return;
    int64_t bytes = countElements(shape) * access.getElementBytes();
    if (bytes <= bytesLeft && runsAcross(access, loop, profile.order.front(), facts) &&
        succeeded(takeOut(access, loop)))
      bytesLeft -= bytes;
  }
}

struct SplitTransposesPass : impl::SplitTransposesPassBase<SplitTransposesPass> {
  void runOnOperation() override {
    getOperation().walk([](KernelOp kernel) {
      if (getGroup(kernel))
        return;
      int64_t bytesLeft = kMostBytes;
      kernel.walk([&](AllocOp buffer) {
        bytesLeft -= buffer.getSpace() == Space::Shared ? getBufferBytes(buffer) : 0;
      });
      for (ParallelOp loop : collectBlockWideLoops(kernel))
        split(loop, bytesLeft);
    });
  }
};

} // namespace
} // namespace mlir::tilec
