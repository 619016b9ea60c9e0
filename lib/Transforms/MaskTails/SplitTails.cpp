// Gives full tiles a loop with no masks.
//
//     tile.parallel (%i) in (1024) { tile.guard (%base + %i < %n) { body } }
//
// becomes
//
//     scf.if %base + 1023 < %n {
//       tile.parallel (%i) in (1024) { body }
//     } else {
//       tile.parallel (%i) in (1024) tail { tile.guard (%base + %i < %n) { body } }
//     }
//
// Each loop is split by itself, so code at most doubles.

#include "RangeBuilder.h"
#include "tile/Analysis/Accesses.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_SPLITTAILSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// Which way a branch goes in a full tile: to the arm that does more of the memory work.
bool guessUsualTruth(Operation *branch) {
  auto countAccesses = [](Region &region) {
    size_t count = 0;
    for (Operation &op : region.getOps())
      count += collectAccesses(&op).size();
    return count;
  };
  return branch->getNumRegions() == 1 ||
         countAccesses(branch->getRegion(0)) >= countAccesses(branch->getRegion(1));
}

/// The claim under which an op does its usual work, if it is a mask. In a serial loop, that may be
/// a choice between a value and a constant, as in the scores of causal attention.
std::optional<Claim> findMask(Operation *op, ParallelOp loop) {
  if (Value condition = getBranchCondition(op))
    return Claim{condition, guessUsualTruth(op)};
  auto choice = dyn_cast<arith::SelectOp>(op);
  if (!choice || !isa<FloatType>(choice.getType()) || !loop->getParentOfType<scf::ForOp>())
    return std::nullopt;
  bool fillsIfTrue = matchPattern(choice.getTrueValue(), m_Constant());
  if (fillsIfTrue == matchPattern(choice.getFalseValue(), m_Constant()))
    return std::nullopt;
  return Claim{choice.getCondition(), !fillsIfTrue};
}

void split(ParallelOp loop, ArrayRef<ExpectOp> expectations) {
  IndexBuilder builder(loop);
  RangeBuilder ranges(loop);
  IndexFacts facts(loop);
  Value full;
  DenseMap<Value, bool> decided;
  loop.walk<WalkOrder::PreOrder>([&](Operation *op) {
    std::optional<Claim> mask = findMask(op, loop);
    if (!mask)
      return;
    for (Claim claim : getConjuncts(*mask)) {
      // A branch that the whole block takes alike is a choice between equals, not a mask.
      if (decided.contains(claim.condition) || (!isa<GuardOp>(op) && ranges.hoist(claim.condition)))
        continue;
      Value always = ranges.buildAlways(claim);
      auto isRefuted = [&](Claim part) { return facts.proves({part.condition, !part.truth}); };
      if (!always || llvm::any_of(getConjuncts({always}), isRefuted))
        continue;
      facts.assume({always});
      full = builder.both(full, always);
      decided[claim.condition] = claim.truth;
    }
  });

  if (!expectations.empty() && LoopProfile::of(loop, Masks::Ignored).width > 1)
    for (ExpectOp expectation : expectations)
      if (!expectation.getLaunchOnly() && !facts.proves({expectation.getCondition()}))
        full = builder.both(full, expectation.getCondition());
  if (!full)
    return;

  Value truths[] = {builder.truth(false), builder.truth(true)};
  auto branch = scf::IfOp::create(builder, full, /*withElseRegion=*/true);
  IRMapping copies;
  Operation *unmasked = branch.getThenBodyBuilder().clone(*loop, copies);
  for (auto [condition, truth] : decided)
    copies.lookupOrDefault(condition).replaceUsesWithIf(
        truths[truth], [&](OpOperand &use) { return unmasked->isAncestor(use.getOwner()); });
  loop->moveBefore(branch.elseYield());
  loop.setTail(true);
}

struct SplitTailsPass : impl::SplitTailsPassBase<SplitTailsPass> {
  void runOnOperation() override {
    getOperation().walk([](KernelOp kernel) {
      auto expectations = llvm::to_vector(kernel.getBody().getOps<ExpectOp>());
      for (ParallelOp loop : collectBlockWideLoops(kernel))
        if (!loop.getTail())
          split(loop, expectations);
      for (ExpectOp expectation : expectations)
        expectation.erase();
    });
  }
};

} // namespace
} // namespace mlir::tilec
