// Turns a group's code into each thread's. LoopWidener.h does the parallel loops, and
// Collectives.h the reductions and scans.

#include "../Gemm/Emit.h"
#include "Collectives.h"
#include "DeferredSums.h"
#include "LoopWidener.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Transforms/Lowering.h"
#include "tile/Transforms/Passes.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// A layout is unrolled, and LLVM's time grows with the square of its masked accesses. This many
/// take seconds.
constexpr int64_t kMaxRegisters = kMaxThreadElements / 2;

LogicalResult checkLayout(Operation *op, LayoutAttr layout, GroupOp group) {
  if (!layout)
    return op->emitOpError("has no layout; run tile-infer-layouts and tile-assign-layouts first");
  if (layout.getValue().getNumThreads() > group.getThreads())
    return op->emitOpError("has a layout for more threads than its group has");
  if (int64_t registers = layout.getValue().getNumRegisters(); registers > kMaxRegisters)
    return emitError(op->getLoc()) << "this tile gives each of " << group.getSize() << " threads "
                                   << registers << " elements, and the limit is " << kMaxRegisters;
  return success();
}

LogicalResult check(Operation *op, GroupOp group) {
  auto loop = dyn_cast<ParallelOp>(op);
  if (loop && failed(checkLayout(op, loop.getLayoutAttr(), group)))
    return failure();
  if (auto buffer = dyn_cast<AllocOp>(op);
      buffer && buffer.getSpace() == Space::Fragment && !buffer->use_empty()) {
    if (!llvm::all_of(op->getUsers(), isDirectUse))
      return op->emitOpError(
          "is a fragment that goes by another name; run tile-infer-layouts first");
    return checkLayout(op, buffer.getLayoutAttr(), group);
  }
  if (isProductStep(op))
    return checkProductStep(op);
  std::optional<Collective> collective = Collective::of(op);
  bool sharesResult = isa<AtomicOp>(op) && !op->use_empty() && group.getThreads() > 1;
  if (sharesResult || (collective && !isReadyToEmit(*collective)) ||
      ((loop || Access::of(op)) && !findOutOfReach(op).empty()))
    return op->emitOpError("needs values that other threads hold; run tile-infer-layouts first");
  return success();
}

/// Whether the first step that touches a fragment is sure to write all of it.
bool isWrittenFirst(AllocOp fragment) {
  Operation *first = nullptr;
  for (Operation *user : fragment->getUsers())
    if (Operation *step = fragment->getBlock()->findAncestorOpInBlock(*user);
        !first || step->isBeforeInBlock(first))
      first = step;
  return overwrites(first, fragment);
}

/// Those that may be copied before they are written start as zeros, so that they are never
/// undefined.
Value allocateRegisters(AllocOp fragment) {
  IndexBuilder builder(fragment);
  Type element = fragment.getType().getElementType();
  int64_t count = fragment.getLayoutAttr().getValue().getNumRegisters();
  Value registers = AllocOp::create(builder, MemRefType::get(count, element), Space::Local,
                                    fragment.getLabelAttr());
  if (!isWrittenFirst(fragment)) {
    Value zero = builder.zero(element);
    for (int64_t number = 0; number < count; ++number)
      memref::StoreOp::create(builder, zero, registers, builder.constant(number));
  }
  return registers;
}

/// Every thread runs what is outside the loops, so each keeps its own buffers up to date. What
/// others would see is left to the first.
void emitScalarOp(Operation *op, const ThisThread &thread) {
  IndexBuilder builder(op);
  std::optional<Access> access = Access::of(op);
  if (access && access->isToFragment()) {
    redirectToRegister(builder, op, thread.registers.at(access->memory), 0);
  } else if (hasVisibleEffect(op) && thread.groupSize > 1) {
    auto once = GuardOp::create(builder, builder.equal(thread.index, 0), ValueRange());
    op->moveBefore(once.getBody()->getTerminator());
  }
}

LogicalResult distribute(GroupOp group) {
  SmallVector<Operation *> steps;
  SmallVector<AllocOp> fragments;
  WalkResult walked = group.getRegion().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (failed(check(op, group)))
      return WalkResult::interrupt();
    if (auto buffer = dyn_cast<AllocOp>(op); buffer && buffer.getSpace() == Space::Fragment)
      fragments.push_back(buffer);
    if (!isa<ParallelOp, ReduceOp, ScanOp, PrintOp, AssertOp>(op) && !Access::of(op) &&
        !isProductStep(op))
      return WalkResult::advance();
    steps.push_back(op);
    return WalkResult::skip();
  });
  if (walked.wasInterrupted())
    return failure();

  group.setDistributed(true);
  IndexBuilder builder(&group.getBody()->front());
  ThisThread thread = {ThreadIdOp::create(builder, builder.getIndexType()), group.getThreads(),
                       DenseMap<Value, Value>()};
  for (AllocOp fragment : fragments)
    if (!fragment->use_empty())
      thread.registers[fragment] = allocateRegisters(fragment);

  DenseSet<Operation *> deferred;
  for (const DeferredSums &sums : DeferredSums::find(group)) {
    sums.emitAround(thread);
    deferred.insert_range(sums.reductions);
  }

  IRRewriter rewriter(group);
  for (Operation *op : steps) {
    if (auto loop = dyn_cast<ParallelOp>(op)) {
      loop.getRegion().walk([&](ParallelOp inner) { serialize(rewriter, inner); });
      LoopWidener(loop, thread).emit();
      op->erase();
    } else if (std::optional<Collective> collective = Collective::of(op)) {
      emitCollective(*collective, thread, /*joinsLanes=*/!deferred.contains(op));
      op->erase();
    } else if (isProductStep(op)) {
      emitProductStep(op, thread);
    } else {
      emitScalarOp(op, thread);
    }
  }
  for (AllocOp fragment : fragments)
    fragment.erase();
  return success();
}

struct VectorizePass : impl::VectorizePassBase<VectorizePass> {
  void runOnOperation() override {
    getOperation().walk([&](GroupOp group) {
      if (!group.getDistributed() && failed(distribute(group)))
        signalPassFailure();
    });
  }
};

} // namespace
} // namespace mlir::tilec
