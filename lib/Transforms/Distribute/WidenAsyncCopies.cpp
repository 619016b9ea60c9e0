// A load whose value only goes to shared memory, in a batch that may end later.

#include "../Pipeline/Pipeline.h"
#include "LoopWidener.h"

#include "mlir/IR/Remarks.h"

namespace mlir::tilec {

constexpr int64_t kMinAsyncBytes = 4;

std::optional<Access> LoopWidener::findAsyncLoad() {
  SmallVector<Access> accesses = collectAccesses(loop);
  if (!loop->getParentOfType<StartCopiesOp>() || accesses.size() != 2 ||
      !isa<memref::StoreOp>(accesses[1].op) || !accesses[1].getBuffer() || !accesses[1].isVisible())
    return std::nullopt;
  auto movesWholePacks = [&](const Access &access) {
    return width == 1 || findVectorObstacle(access, lanes, Masks::Respected).empty();
  };
  // Neither side needs a view then.
  auto isAlongLastAxis = [&](const Access &access) {
    return width == 1 || findSteppedAxis(access, lanes) == access.indices.size() - 1;
  };
  if (width * accesses[1].getElementBytes() < kMinAsyncBytes ||
      !llvm::all_of(accesses, movesWholePacks) || !isAlongLastAxis(accesses[1]))
    return std::nullopt;
  return findCopiedLoad(accesses[1].op->getOperand(0));
}

void LoopWidener::emitAsyncAccess(const Access &access, const Packs &mask) {
  if (!access.isStore()) {
    asyncMask = mask;
    values[access.op->getResult(0)] = Packs(numPacks, {builder.zero(access.getElementType())});
    return;
  }
  Access load = asyncLoad.value_or(access), store = access;
  remark::passed(load.op->getLoc(), remark::RemarkOpts::name("access").category("tile"))
      << remark::add("the copy to {0}{1} moves {2} bytes asynchronously",
                     store.getBuffer().getLabel().value_or("a tile"),
                     loop.getTail() ? " in the tail" : "", width * load.getElementBytes());
  for (int64_t pack = 0; pack < numPacks; ++pack) {
    auto locateFirstLane = [&](ValueRange indices) {
      return llvm::map_to_vector(indices,
                                 [&](Value index) { return getLane(lookup(index, pack), 0); });
    };
    emitIf(getLane(getDueMask(store.op, mask, pack), 0), {}, [&] {
      AsyncCopyOp::create(builder, width * load.getElementBytes(),
                          getLane(lookup(load.memory, pack), 0), locateFirstLane(load.indices),
                          getLane(asyncMask[pack], 0), store.memory,
                          locateFirstLane(store.indices));
      return SmallVector<Value>();
    });
  }
}

} // namespace mlir::tilec
