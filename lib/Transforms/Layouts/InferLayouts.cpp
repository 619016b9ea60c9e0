// Leaves a group in which each thread touches only the elements of fragments that it holds.

#include "../Distribute/Collectives.h"
#include "Propagation.h"
#include "Staging.h"
#include "tile/Analysis/ElementMap.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Layout/Exchange.h"
#include "tile/Transforms/Lowering.h"
#include "tile/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_INFERLAYOUTSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// Copies that stay in their threads cost nothing, and any others are conflicts like all the rest.
void giveOwnFragments(const Collective &collective) {
  Operation *op = collective.op;
  auto kept = llvm::map_to_vector(collective.getKeptAxes(),
                                  [&](int axis) { return collective.getShape()[axis]; });
  for (OpOperand &operand : op->getOpOperands().drop_back(collective.scratch.size())) {
    auto given = operand.get().getDefiningOp<AllocOp>();
    bool isSource = operand.getOperandNumber() < collective.sources.size();
    IndexBuilder builder(op);
    auto own = AllocOp::create(
        builder, isSource || kept.empty() ? given.getType() : given.getType().clone(kept),
        Space::Fragment);
    operand.set(own);
    if (!isSource)
      builder.setInsertionPointAfter(op);
    copyBuffer(builder, isSource ? given : own, isSource ? own : given);
  }
}

/// One thread runs it, and the others read what it got.
void shareResult(AtomicOp atomic) {
  IndexBuilder builder(atomic);
  Value old = AllocOp::create(builder, MemRefType::get(1, atomic.getType()), Space::Shared,
                              builder.getStringAttr("an atomic's result"));
  Value zero = builder.constant(0);
  auto shared = memref::LoadOp::create(builder, old, zero);
  atomic.replaceAllUsesWith(shared.getResult());
  builder.setInsertionPoint(shared);
  builder.enterLoop(1);
  atomic->moveBefore(memref::StoreOp::create(builder, atomic, old, zero));
}

/// A fragment of one element is in every thread, so it need not tie a loop to a layout.
void hoistScalarLoads(ParallelOp loop) {
  SmallVector<Access> accesses = collectAccesses(loop);
  llvm::SmallDenseSet<Value> written;
  for (const Access &access : accesses)
    if (access.isStore())
      written.insert(access.memory);
  IndexBuilder builder(loop);
  for (const Access &access : accesses)
    if (access.isToFragment() && access.getBuffer().getType().getNumElements() == 1 &&
        !written.contains(access.memory) && ElementMap::of(access)) {
      access.op->replaceAllUsesWith(
          memref::LoadOp::create(builder, access.memory, builder.unsqueeze(access.memory, {})));
      access.op->erase();
    }
}

/// Makes room for block-wide ops wherever they may be needed.
void prepare(GroupOp group) {
  IRRewriter rewriter(group);
  group.walk([&](GuardOp guard) {
    if (!getBlockWideLoop(guard) && llvm::any_of(collectAccesses(guard), [](const Access &access) {
          return access.isAtomic() || access.isToFragment();
        }))
      lowerGuard(rewriter, guard);
  });
  for (const Access &access : collectAccesses(group))
    if (access.isAtomic() && !access.op->use_empty() && !getBlockWideLoop(access.op) &&
        group.getThreads() > 1)
      shareResult(cast<AtomicOp>(access.op));
  llvm::for_each(collectBlockWideLoops(group), hoistScalarLoads);
}

void resolveConflicts(GroupOp group) {
  Conflicts conflicts;
  group.walk([&](AllocOp buffer) {
    // What goes by another name may be touched in any way.
    if (buffer.getSpace() == Space::Fragment && !llvm::all_of(buffer->getUsers(), isDirectUse)) {
      buffer.removeLayoutAttr();
      buffer.setSpace(Space::Shared);
    }
  });
  llvm::SetVector<Operation *> steps;
  for (const Access &access : collectAccesses(group))
    if (access.isToFragment())
      steps.insert(getBlockStep(access.op));
  for (Operation *step : steps)
    for (AllocOp fragment : findOutOfReach(step))
      conflicts[fragment].insert(step);
  stage(group, conflicts);
  // A loop that is left with no fragment is free to be cut into chunks.
  for (Operation *step : steps)
    if (auto loop = dyn_cast<ParallelOp>(step); loop && collectFragments(loop).empty())
      loop.removeLayoutAttr();
}

void addScratch(const Collective &collective, GroupOp group) {
  auto source = collective.sources.front().getDefiningOp<AllocOp>();
  ::tile::Exchange exchange =
      ::tile::Exchange::plan(source.getLayoutAttr().getValue(), collective.axes,
                             collective.isCommutative(), group.getLanes());
  auto count = [&](::tile::ExchangeStep::Medium medium) {
    return llvm::count_if(exchange.steps,
                          [&](const ::tile::ExchangeStep &step) { return step.medium == medium; });
  };
  Operation *op = collective.op;
  StringRef kind = collective.isScan() ? "scan" : "reduction";
  remark::passed(op->getLoc(), remark::RemarkOpts::name("collective").category("tile"))
      << remark::add("this {0} takes {1} rounds of shuffles and {2} through shared memory", kind,
                     count(::tile::ExchangeStep::Lanes), count(::tile::ExchangeStep::Memory));
  if (exchange.scratchElements == 0)
    return;
  IndexBuilder builder(op);
  auto scratch = llvm::map_to_vector(collective.sources, [&](Value buffer) -> Value {
    return AllocOp::create(
        builder, MemRefType::get(exchange.scratchElements, getElementTypeOrSelf(buffer)),
        Space::Shared, builder.getStringAttr("a " + kind + "'s partial results"));
  });
  (collective.isScan() ? cast<ScanOp>(op).getScratchMutable()
                       : cast<ReduceOp>(op).getScratchMutable())
      .assign(scratch);
}

LogicalResult infer(GroupOp group) {
  SmallVector<Operation *> unsettled;
  WalkResult walked = group.walk([&](Operation *op) -> WalkResult {
    std::optional<Collective> collective = Collective::of(op);
    if (isa<CopyOp>(op) || (collective && collective->targets.empty()))
      return op->emitOpError("needs tile-values-to-buffers and tile-expand-copies to run first");
    // To have layouts is not enough: a product gives one to its accumulator, for its own needs.
    if (collective && !isReadyToEmit(*collective))
      unsettled.push_back(op);
    return WalkResult::advance();
  });
  if (walked.wasInterrupted())
    return failure();

  prepare(group);
  for (Operation *op : unsettled)
    if (std::optional<Collective> collective = Collective::of(op))
      giveOwnFragments(*collective);
  propagateLayouts(group);
  resolveConflicts(group);
  for (Operation *op : unsettled)
    if (std::optional<Collective> collective = Collective::of(op))
      addScratch(*collective, group);
  return success();
}

struct InferLayoutsPass : impl::InferLayoutsPassBase<InferLayoutsPass> {
  void runOnOperation() override {
    getOperation().walk([&](GroupOp group) {
      if (!group.getDistributed() && failed(infer(group)))
        signalPassFailure();
    });
  }
};

} // namespace
} // namespace mlir::tilec
