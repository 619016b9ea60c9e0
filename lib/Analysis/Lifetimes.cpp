#include "tile/Analysis/Lifetimes.h"

#include "mlir/Interfaces/LoopLikeInterface.h"
#include "tile/Analysis/Fragments.h"

namespace mlir::tile {

SmallVector<Lifetime> findLifetimes(Operation *root, Space space) {
  DenseMap<Operation *, std::pair<int64_t, int64_t>> spans;
  SmallVector<AllocOp> buffers;
  int64_t steps = 0;
  root->walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions()) {
      spans[op] = {steps, steps};
      ++steps;
    }
    if (isa<ParallelOp, ReduceOp, ScanOp>(op))
      return WalkResult::skip();
    spans[op].second = steps - 1;
    if (auto buffer = dyn_cast<AllocOp>(op); buffer && buffer.getSpace() == space)
      buffers.push_back(buffer);
    return WalkResult::advance();
  });

  return llvm::map_to_vector(buffers, [&](AllocOp buffer) {
    Lifetime life = {buffer, steps, 0};
    for (Operation *user : buffer->getUsers()) {
      // Another name for the buffer may be used anywhere.
      Operation *holder = Access::of(user) || Collective::of(user) ? getBlockStep(user) : root;
      for (Operation *outer = holder; !outer->isAncestor(buffer); outer = outer->getParentOp())
        if (isa<LoopLikeOpInterface>(outer))
          holder = outer;
      life.first = std::min(life.first, spans[holder].first);
      life.last = std::max(life.last, spans[holder].second);
    }
    return life;
  });
}

} // namespace mlir::tile
