#include "tile/Analysis/Conditions.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

using Predicate = arith::CmpIPredicate;

/// The claims that `claim` is the conjunction of; none if it does not come apart.
static SmallVector<Claim, 2> takeApart(Claim claim) {
  auto [condition, truth] = claim;
  if (auto both = condition.getDefiningOp<arith::AndIOp>(); both && truth)
    return {{both.getLhs(), true}, {both.getRhs(), true}};
  if (auto either = condition.getDefiningOp<arith::OrIOp>(); either && !truth)
    return {{either.getLhs(), false}, {either.getRhs(), false}};
  if (auto flip = condition.getDefiningOp<arith::XOrIOp>();
      flip && matchPattern(flip.getRhs(), m_One()))
    return {{flip.getLhs(), !truth}};
  // The lazy `and` and `or`: one arm is the constant that would refute the claim.
  if (auto select = condition.getDefiningOp<arith::SelectOp>()) {
    auto refutes = [&](Value arm) {
      return truth ? matchPattern(arm, m_Zero()) : matchPattern(arm, m_One());
    };
    if (refutes(select.getFalseValue()))
      return {{select.getCondition(), true}, {select.getTrueValue(), truth}};
    if (refutes(select.getTrueValue()))
      return {{select.getCondition(), false}, {select.getFalseValue(), truth}};
  }
  return {};
}

SmallVector<Claim> getConjuncts(Claim claim) {
  SmallVector<Claim> conjuncts, pending = {claim};
  llvm::SmallDenseSet<std::pair<Value, int>> seen;
  while (!pending.empty()) {
    Claim next = pending.pop_back_val();
    if (!seen.insert({next.condition, next.truth}).second)
      continue;
    SmallVector<Claim, 2> parts = takeApart(next);
    if (parts.empty())
      conjuncts.push_back(next);
    llvm::append_range(pending, llvm::reverse(parts));
  }
  return conjuncts;
}

bool Comparison::isUnsigned() const {
  return predicate == Predicate::ult || predicate == Predicate::ule;
}

bool Comparison::isStrict() const {
  return predicate == Predicate::ult || predicate == Predicate::slt;
}

std::optional<Comparison> getComparison(Claim claim) {
  auto compare = claim.condition.getDefiningOp<arith::CmpIOp>();
  if (!compare)
    return std::nullopt;
  Value lhs = compare.getLhs(), rhs = compare.getRhs();
  Predicate predicate =
      claim.truth ? compare.getPredicate() : arith::invertPredicate(compare.getPredicate());
  switch (predicate) {
  case Predicate::sgt:
    return Comparison{Predicate::slt, rhs, lhs};
  case Predicate::sge:
    return Comparison{Predicate::sle, rhs, lhs};
  case Predicate::ugt:
    return Comparison{Predicate::ult, rhs, lhs};
  case Predicate::uge:
    return Comparison{Predicate::ule, rhs, lhs};
  default:
    return Comparison{predicate, lhs, rhs};
  }
}

Value getBranchCondition(Operation *op) {
  return isa<GuardOp, scf::IfOp>(op) ? op->getOperand(0) : Value();
}

Value matchFloorModulus(Value value) {
  auto difference = value.getDefiningOp<arith::SubIOp>();
  auto product = difference ? difference.getRhs().getDefiningOp<arith::MulIOp>() : nullptr;
  auto quotient = product ? product.getLhs().getDefiningOp<arith::FloorDivSIOp>() : nullptr;
  if (quotient && quotient.getLhs() == difference.getLhs() && quotient.getRhs() == product.getRhs())
    return quotient.getRhs();
  return nullptr;
}

std::optional<Induction> matchInduction(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto loop =
      dyn_cast<scf::ForOp>(argument ? argument.getOwner()->getParentOp() : value.getDefiningOp());
  if (!loop || value == loop.getInductionVar())
    return std::nullopt;
  unsigned number =
      argument ? argument.getArgNumber() - 1 : cast<OpResult>(value).getResultNumber();
  Operation *next = loop.getYieldedValues()[number].getDefiningOp();
  if (!isa_and_nonnull<arith::AddIOp, OffsetOp>(next) ||
      next->getOperand(0) != loop.getRegionIterArg(number))
    return std::nullopt;
  return Induction{loop, loop.getInitArgs()[number], next->getOperand(1)};
}

unsigned getIntegerWidth(Type type) {
  return type.isIndex() ? IndexType::kInternalStorageBitWidth : type.getIntOrFloatBitWidth();
}

bool isDefinedOutside(Value value, Operation *op) {
  return !op->isAncestor(value.getParentRegion()->getParentOp());
}

} // namespace mlir::tilec
