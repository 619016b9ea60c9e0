// Puts a barrier between two ops of a group where one writes memory that the other may touch.

#include "tile/Analysis/Accesses.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Transforms/Lowering.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_PLACEBARRIERSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// What other threads can see of an op. A fragment's elements are each one thread's own.
Footprint getSharedFootprint(Operation *op) {
  Footprint footprint;
  op->walk([&](Operation *inner) {
    // A pipeline brings its own barriers.
    if (inner->getParentOfType<StartCopiesOp>())
      return;
    if (std::optional<Access> access = Access::of(inner); access && access->isVisible())
      footprint.add(*access);
    if (std::optional<Collective> collective = Collective::of(inner))
      for (Value scratch : collective->scratch)
        footprint.add(scratch, /*isWrite=*/true);
    if (auto store = dyn_cast<StoreFragmentOp>(inner))
      footprint.add(store.getTarget(), /*isWrite=*/true);
    if (auto gemm = dyn_cast<GemmOp>(inner))
      for (Value operand : {gemm.getA(), gemm.getB()})
        if (operand.getDefiningOp<AllocOp>().getSpace() == Space::Shared)
          footprint.add(operand, /*isWrite=*/false);
  });
  return footprint;
}

/// What async products may have been reading until `op` waited for them.
Footprint getAwaitedFootprint(Operation *op) {
  Footprint footprint;
  if (auto wait = dyn_cast<WaitGemmsOp>(op))
    op->getParentOfType<GroupOp>().walk([&](GemmOp gemm) {
      if (gemm.getAsync() &&
          (wait.getPending() == 0 || llvm::is_contained(wait.getAccumulators(), gemm.getC())))
        footprint.add(getSharedFootprint(gemm));
    });
  return footprint;
}

/// Warpgroups read shared memory by another path than stores take, so a barrier is not enough.
void fenceOperands(GroupOp group) {
  auto isRead = [&](const Access &access) {
    return access.isStore() && access.isVisible() && !access.op->getParentOfType<StartCopiesOp>() &&
           llvm::any_of(access.memory.getUsers(), [](Operation *user) {
             return isa<GemmOp>(user) && cast<GemmOp>(user).getUnit() == MatrixUnit::Warpgroups;
           });
  };
  llvm::SetVector<Operation *> steps;
  for (const Access &access : llvm::filter_to_vector(collectAccesses(group), isRead))
    steps.insert(getBlockStep(access.op));
  for (Operation *step : steps) {
    // One fence serves a run of such steps.
    Operation *next = step->getNextNode();
    while (next && (isMemoryEffectFree(next) || isa<AllocOp>(next)))
      next = next->getNextNode();
    if (steps.contains(next) || isa_and_present<FenceStoresOp>(next))
      continue;
    OpBuilder builder(step->getNextNode());
    FenceStoresOp::create(builder, step->getLoc());
  }
}

/// A collective that goes through memory holds a barrier between its stores and its loads.
bool waitsForAll(Operation *op) {
  std::optional<Collective> collective = Collective::of(op);
  return isa<BarrierOp>(op) || (collective && !collective->scratch.empty());
}

/// What may be unfinished at the end of a region, wherever more barriers are put.
Footprint getUnfinished(Region &region, Footprint footprint) {
  for (Operation &op : region.getOps()) {
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      Footprint otherwise = getUnfinished(branch.getElseRegion(), footprint);
      footprint = getUnfinished(branch.getThenRegion(), footprint);
      footprint.add(otherwise);
      continue;
    }
    if (waitsForAll(&op))
      footprint = {};
    footprint.add(getSharedFootprint(&op));
    footprint.add(getAwaitedFootprint(&op));
  }
  return footprint;
}

/// The same, when a loop comes round.
Footprint getCarriedFootprint(Operation *loop) {
  Footprint footprint;
  for (Region &region : loop->getRegions())
    footprint = getUnfinished(region, footprint);
  return footprint;
}

bool holdsBarrier(Operation *loop) {
  return loop->walk([](BarrierOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

/// A warpgroup that has the turn cannot wait for the others. In its turn it only reads.
void placeBarrier(Operation *op) {
  OpBuilder builder(op);
  for (Operation *earlier = op; earlier && !isa<PassTurnOp>(earlier);
       earlier = earlier->getPrevNode())
    if (isa<TakeTurnOp>(earlier))
      builder.setInsertionPoint(earlier);
  BarrierOp::create(builder, op->getLoc());
}

/// `pending` is what other threads may still be doing at the start. Returns the same for the end.
Footprint placeBarriers(Region &region, Footprint pending) {
  for (Operation &op : region.getOps()) {
    if (isa<BarrierOp>(op)) {
      pending = {};
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      Footprint otherwise = placeBarriers(branch.getElseRegion(), pending);
      pending = placeBarriers(branch.getThenRegion(), pending);
      pending.add(otherwise);
    } else if (isa<scf::ForOp, scf::WhileOp>(op)) {
      // A loop that only reads would otherwise wait on every trip for what came before it.
      if (Footprint inside = getSharedFootprint(&op);
          !inside.writes() && inside.conflictsWith(pending) && !holdsBarrier(&op)) {
        placeBarrier(&op);
        pending = {};
      }
      // The loop may leave after any region.
      Footprint carried = getCarriedFootprint(&op);
      carried.add(pending);
      for (Region &part : op.getRegions()) {
        carried = placeBarriers(part, carried);
        pending.add(carried);
      }
    } else {
      Footprint footprint = getSharedFootprint(&op);
      // Slots may take over the storage of other buffers, but nothing takes over theirs, and no
      // warp touches another's.
      Footprint needed = footprint;
      if (auto send = dyn_cast<SendFragmentOp>(op))
        needed.add(send.getSlots(), /*isWrite=*/true);
      if (needed.conflictsWith(pending)) {
        placeBarrier(&op);
        pending = {};
      }
      if (waitsForAll(&op))
        pending = {};
      pending.add(footprint);
      pending.add(getAwaitedFootprint(&op));
    }
  }
  return pending;
}

struct PlaceBarriersPass : impl::PlaceBarriersPassBase<PlaceBarriersPass> {
  void runOnOperation() override {
    getOperation().walk([](GroupOp group) {
      if (group.getDistributed() || group.getSize() == 1)
        return;
      // A guard of the whole block may need a barrier inside, which only a branch can hold.
      IRRewriter rewriter(group);
      group.walk([&](GuardOp guard) {
        if (!guard->getParentOfType<ParallelOp>() && Footprint::of(guard).writes() &&
            collectAccesses(guard).size() > 1)
          lowerGuard(rewriter, guard);
      });
      fenceOperands(group);
      placeBarriers(group.getRegion(), {});
    });
  }
};

} // namespace
} // namespace mlir::tilec
