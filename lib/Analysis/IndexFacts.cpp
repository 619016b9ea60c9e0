// Assuming and proving. IndexForms.cpp says what each op means.

#include "tile/Analysis/IndexFacts.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "tile/Analysis/Guesses.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

using Number = LinearForm::Number;
using Predicate = arith::CmpIPredicate;

IndexFacts::IndexFacts(Operation *place, Expectations expectations) {
  SmallVector<Region *> enclosing;
  for (Region *region = place->getParentRegion(); region; region = region->getParentRegion())
    enclosing.push_back(region);

  // The prologue decides the requirements, so only the blocks may rely on them. Those of a guess
  // are long, and speak of no block's values.
  if (auto grid = place->getParentOfType<GridOp>())
    for (Operation &op : *grid->getBlock())
      if ((isa<RequireOp>(op) || (isa<ExpectOp>(op) && expectations == Expectations::Assumed)) &&
          !op.hasAttr(kGuessAttr))
        assume({op.getOperand(0)});
  // A product's sign is settled when it is first met, so the signs of tile sizes come first.
  if (auto loop = place->getParentOfType<ParallelOp>())
    for (Value extent : loop.getExtents())
      if (extent.getDefiningOp<ParamOp>())
        assumeNonNegative(getForm(extent) - 1);
  for (Region *region : llvm::reverse(enclosing))
    if (Value condition = getBranchCondition(region->getParentOp()))
      assume({condition, region->getRegionNumber() == 0});
}

void IndexFacts::assume(Claim claim) {
  for (Claim conjunct : getConjuncts(claim)) {
    assumed.push_back(conjunct);
    if (std::optional<Comparison> comparison = getComparison(conjunct))
      assumeComparison(*comparison);
  }
}

void IndexFacts::assumeComparison(const Comparison &comparison) {
  auto [predicate, lhs, rhs] = comparison;
  Operation *remainder = lhs.getDefiningOp();
  if (predicate == Predicate::eq && isZeroInteger(rhs) &&
      isa_and_nonnull<arith::RemUIOp, arith::RemSIOp>(remainder)) {
    std::optional<int64_t> modulus = getConstantIntValue(remainder->getOperand(1));
    if (modulus && *modulus > 0) {
      multiples.push_back({getForm(remainder->getOperand(0)), *modulus & -*modulus});
      return;
    }
  }

  LinearForm left = getForm(lhs), right = getForm(rhs), gap = right - left;
  if (predicate == Predicate::eq) {
    assumeNonNegative(gap);
    assumeNonNegative(-gap);
  } else if (predicate == Predicate::ne) {
    if (isNonNegative(gap))
      assumeNonNegative(gap - 1);
    else if (isNonNegative(-gap))
      assumeNonNegative(-gap - 1);
  } else if (!comparison.isUnsigned() || isNonNegative(right)) {
    assumeNonNegative(gap - comparison.isStrict());
    if (comparison.isUnsigned())
      assumeNonNegative(left);
  }
}

bool IndexFacts::proves(Claim claim) {
  return llvm::all_of(getConjuncts(claim), [&](Claim conjunct) {
    if (std::optional<int64_t> constant = getConstantIntValue(conjunct.condition))
      return (*constant != 0) == conjunct.truth;
    for (Claim known : assumed)
      if (known.condition == conjunct.condition && known.truth == conjunct.truth)
        return true;
    std::optional<Comparison> comparison = getComparison(conjunct);
    return comparison && provesComparison(*comparison);
  });
}

bool IndexFacts::provesComparison(const Comparison &comparison) {
  LinearForm left = getForm(comparison.lhs);
  LinearForm gap = getForm(comparison.rhs) - left;
  if (comparison.predicate == Predicate::eq)
    return isZero(gap);
  if (comparison.predicate == Predicate::ne)
    return isNonNegative(gap - 1) || isNonNegative(-gap - 1);
  return isNonNegative(gap - comparison.isStrict()) &&
         (!comparison.isUnsigned() || isNonNegative(left));
}

bool IndexFacts::provesAtLeast(Quantity quantity, int64_t bound) {
  return isNonNegative(getForm(quantity) - bound);
}

bool IndexFacts::provesAtMost(Quantity quantity, int64_t bound) {
  return isNonNegative(-getForm(quantity) + bound);
}

bool IndexFacts::provesEqual(Quantity quantity, int64_t number) {
  return isZero(getForm(quantity) - number);
}

bool IndexFacts::provesLess(Quantity lhs, Quantity rhs) {
  LinearForm left = getForm(lhs);
  return isNonNegative(getForm(rhs) - left - 1);
}

int64_t IndexFacts::getAssumedDivisor(Quantity quantity) {
  int64_t divisor = 1;
  for (const Multiple &multiple : multiples)
    if (multiple.divisor > divisor && isZero(getForm(quantity) - multiple.form))
      divisor = multiple.divisor;
  return divisor;
}

LinearForm IndexFacts::addVariable() {
  system.appendVariable();
  return LinearForm::variable(system.getNumVariables() - 1);
}

LinearForm IndexFacts::addVariableBetween(const LinearForm &low, const LinearForm &high) {
  LinearForm variable = addVariable();
  assumeNonNegative(variable - low);
  assumeNonNegative(high - variable);
  return variable;
}

void IndexFacts::assumeNonNegative(const LinearForm &form) {
  SmallVector<Number> row = form.getRow(system.getNumVariables());
  // Over the integers, 4x >= 1 means x >= 1. The rationals would not see that.
  Number common = presburger::gcdRange(ArrayRef(row).drop_back());
  if (common > 1)
    for (Number &entry : row)
      entry = floorDiv(entry, common);
  if (!system.isEmpty())
    system.addInequality(row);
}

std::optional<Number> IndexFacts::getMinimum(const LinearForm &form) {
  if (form.isConstant())
    return form.getConstant();
  presburger::MaybeOptimum<presburger::Fraction> minimum = system.computeOptimum(
      presburger::Simplex::Direction::Down, form.getRow(system.getNumVariables()));
  return minimum.isBounded() ? std::optional(ceil(*minimum)) : std::nullopt;
}

bool IndexFacts::isNonNegative(const LinearForm &form) {
  std::optional<Number> minimum = getMinimum(form);
  return minimum && *minimum >= 0;
}

bool IndexFacts::isZero(const LinearForm &form) {
  return isNonNegative(form) && isNonNegative(-form);
}

} // namespace mlir::tilec
