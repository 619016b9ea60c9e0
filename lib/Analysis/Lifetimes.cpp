#include "tile/Analysis/Lifetimes.h"

#include "mlir/Interfaces/LoopLikeInterface.h"
#include "tile/Analysis/Fragments.h"

#include <map>

namespace mlir::tilec {

/// The op by whose end an async product is sure to have finished.
static Operation *findFullWait(Operation *gemm, Operation *root) {
  for (Operation *outer = gemm; outer != root; outer = outer->getParentOp())
    for (Operation *op = outer; op; op = op->getNextNode())
      if (auto wait = dyn_cast<WaitGemmsOp>(op); wait && wait.getPending() == 0)
        return wait;
  return root;
}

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
      // A box has landed by the time it is read.
      if (auto load = dyn_cast<LoadBoxOp>(user); load && load.getTarget() == buffer) {
        life.first = 0;
        continue;
      }
      // Another name for the buffer may be used anywhere.
      Operation *holder = isDirectUse(user) ? getBlockStep(user) : root;
      for (Operation *outer = holder; !outer->isAncestor(buffer); outer = outer->getParentOp())
        if (isa<LoopLikeOpInterface>(outer))
          holder = outer;
      life.first = std::min(life.first, spans[holder].first);
      life.last = std::max(life.last, spans[holder].second);
      if (auto gemm = dyn_cast<GemmOp>(user); gemm && gemm.getAsync())
        life.last = std::max(life.last, spans[findFullWait(gemm, root)].second);
    }
    return life;
  });
}

int64_t countLiveBytes(Operation *root) {
  std::map<int64_t, int64_t> changes;
  for (Lifetime life : findLifetimes(root, Space::Fragment)) {
    if (life.first >= life.last)
      continue;
    changes[life.first] += getBufferBytes(life.buffer);
    changes[life.last] -= getBufferBytes(life.buffer);
  }
  int64_t live = 0, most = 0;
  for (auto [step, change] : changes)
    most = std::max(most, live += change);
  return most;
}

} // namespace mlir::tilec
