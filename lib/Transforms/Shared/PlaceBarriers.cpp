// Puts a barrier between two ops of a group where one writes memory that the other may touch.

#include "tile/Analysis/Accesses.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Transforms/Lowering.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tile {
#define GEN_PASS_DEF_PLACEBARRIERSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// What other threads can see of an op. A fragment's elements are each one thread's own.
Footprint getSharedFootprint(Operation *op) {
  Footprint footprint;
  op->walk([&](Operation *inner) {
    if (std::optional<Access> access = Access::of(inner); access && access->isVisible())
      footprint.add(*access);
    if (std::optional<Collective> collective = Collective::of(inner))
      for (Value scratch : collective->scratch)
        footprint.add(scratch, /*isWrite=*/true);
  });
  return footprint;
}

/// A collective that goes through memory holds a barrier between its stores and its loads.
bool waitsForAll(Operation *op) {
  std::optional<Collective> collective = Collective::of(op);
  return isa<BarrierOp>(op) || (collective && !collective->scratch.empty());
}

/// What may be unfinished when a loop comes round, wherever more barriers are put.
Footprint getCarriedFootprint(Operation *loop) {
  Footprint footprint;
  for (Region &region : loop->getRegions())
    for (Operation &op : region.getOps()) {
      if (waitsForAll(&op))
        footprint = {};
      footprint.add(getSharedFootprint(&op));
    }
  return footprint;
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
      // The loop may leave after any region.
      Footprint carried = getCarriedFootprint(&op);
      carried.add(pending);
      for (Region &part : op.getRegions()) {
        carried = placeBarriers(part, carried);
        pending.add(carried);
      }
    } else {
      Footprint footprint = getSharedFootprint(&op);
      if (footprint.conflictsWith(pending)) {
        OpBuilder builder(&op);
        BarrierOp::create(builder, op.getLoc());
        pending = {};
      }
      if (waitsForAll(&op))
        pending = {};
      pending.add(footprint);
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
      placeBarriers(group.getRegion(), {});
    });
  }
};

} // namespace
} // namespace mlir::tile
