// Wraps each access that may be out of range:
//
//     %inside = arith.cmpi ult, %i, %extent
//     %x = tile.guard %inside else %zero : f16 { memref.load %a[%i] }

#include "../IndexBuilder.h"
#include "tile/Analysis/Accesses.h"
#include "tile/Transforms/Passes.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_INSERTGUARDSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

void guard(const Access &access, bool prove) {
  IndexBuilder builder(access.op);
  IndexFacts facts(access.op);
  Value inside;
  for (auto [axis, index] : llvm::enumerate(access.indices)) {
    Quantity position = Quantity::of(index);
    Quantity extent = {access.memory, Quantity::Extent, static_cast<unsigned>(axis)};
    if (prove && facts.provesAtLeast(position, 0) && facts.provesLess(position, extent))
      continue;
    inside = builder.both(inside, builder.isInside(access.memory, axis, index));
  }
  if (!inside)
    return;

  SmallVector<Value> fills;
  if (access.op->getNumResults() != 0)
    fills.push_back(builder.zero(access.getElementType()));
  auto guard = GuardOp::create(builder, inside, fills, [&] {
    return SmallVector<Value>(builder.clone(*access.op)->getResults());
  });
  access.op->replaceAllUsesWith(guard);
  access.op->erase();
}

struct InsertGuardsPass : impl::InsertGuardsPassBase<InsertGuardsPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](KernelOp kernel) {
      // A thread's own code was guarded before it was distributed.
      if (GroupOp group = getGroup(kernel); group && group.getDistributed())
        return;
      for (const Access &access : collectAccesses(kernel))
        // A fragment has a layout only if all its accesses are in range.
        if (!access.isRaw() && !(access.isToFragment() && access.getBuffer().getLayout()))
          guard(access, prove);
    });
  }
};

} // namespace
} // namespace mlir::tilec
