// Removes from each branch the parts of its condition that the index analysis decides. The
// canonicalizer then folds the branches that have become constant.

#include "../IndexBuilder.h"
#include "tile/Analysis/IndexFacts.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Transforms/Passes.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_DROPGUARDSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// The condition ops may be shared with places where less is known, so they are never changed.
void simplifyBranch(Operation *branch, Value condition) {
  IndexBuilder builder(branch);
  IndexFacts facts(branch);
  SmallVector<Claim> conjuncts = getConjuncts({condition}), open;
  for (Claim claim : conjuncts) {
    if (facts.proves({claim.condition, !claim.truth}))
      return branch->setOperand(0, builder.truth(false));
    if (!facts.proves(claim))
      open.push_back(claim);
    facts.assume(claim);
  }
  if (open.size() == conjuncts.size())
    return;
  Value rest;
  for (Claim claim : open)
    rest = builder.both(rest, claim.truth ? claim.condition : builder.negate(claim.condition));
  branch->setOperand(0, rest ? rest : builder.truth(true));
}

/// Unsigned division is cheaper, and the lane analysis sees through it.
void dropSign(Operation *op, Value divisor, Value (IndexBuilder::*divide)(Value, Value)) {
  Value dividend = op->getOperand(0);
  if (!dividend.getType().isIntOrIndex())
    return;
  IndexFacts facts(op);
  if (!facts.provesAtLeast(Quantity::of(dividend), 0) ||
      !facts.provesAtLeast(Quantity::of(divisor), 1))
    return;
  IndexBuilder builder(op);
  op->getResult(0).replaceAllUsesWith((builder.*divide)(dividend, divisor));
  op->erase();
}

/// A GPU converts 32 bits several times faster than 64.
void narrow(arith::SIToFPOp conversion) {
  auto cast = conversion.getIn().getDefiningOp<arith::IndexCastOp>();
  if (!cast || !cast.getType().isInteger(64))
    return;
  IndexFacts facts(conversion);
  IndexBuilder builder(conversion);
  if (Quantity index = Quantity::of(cast.getIn());
      facts.provesAtLeast(index, INT32_MIN) && facts.provesAtMost(index, INT32_MAX))
    conversion.getInMutable().assign(
        arith::IndexCastOp::create(builder, builder.getI32Type(), cast.getIn()));
}

struct DropGuardsPass : impl::DropGuardsPassBase<DropGuardsPass> {
  void runOnOperation() override {
    getOperation().walk([](KernelOp kernel) {
      // A floor modulus is recognized by its signed division, so it goes first.
      kernel.walk([](arith::SubIOp op) {
        if (Value modulus = matchFloorModulus(op))
          dropSign(op, modulus, &IndexBuilder::rem);
      });
      kernel.walk([](Operation *op) {
        if (Value condition = getBranchCondition(op))
          simplifyBranch(op, condition);
        else if (isa<arith::FloorDivSIOp, arith::DivSIOp>(op))
          dropSign(op, op->getOperand(1), &IndexBuilder::div);
        else if (auto conversion = dyn_cast<arith::SIToFPOp>(op))
          narrow(conversion);
        else if (isa<arith::RemSIOp>(op))
          dropSign(op, op->getOperand(1), &IndexBuilder::rem);
        else if (isa<arith::CeilDivSIOp>(op) && op->getResult(0).getType().isIndex() &&
                 getConstantIntValue(op->getOperand(1)).value_or(INT64_MAX) <= INT32_MAX)
          dropSign(op, op->getOperand(1), &IndexBuilder::ceilDiv);
      });
    });
  }
};

} // namespace
} // namespace mlir::tilec
