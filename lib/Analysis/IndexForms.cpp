// What each integer op means, as a linear form and inequalities.

#include "tile/Analysis/IndexFacts.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/TileOps.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::tilec {

using Number = LinearForm::Number;

/// Past these limits a value is just unknown, which keeps the cost of each question bounded.
constexpr unsigned kMaxDepth = 48;
constexpr unsigned kMaxForms = 256;
/// A larger factor is no stride but part of a hash, which may well overflow.
constexpr int64_t kMaxIndexFactor = int64_t{1} << 40;

/// 2 to the power of at most 64.
static Number powerOfTwo(unsigned exponent) {
  return Number(int64_t{1} << (exponent / 2)) * Number(int64_t{1} << (exponent - exponent / 2));
}

/// The constant of a form, if that is all it is and it is a valid shift of `type`.
static std::optional<unsigned> getShift(const LinearForm &amount, Type type) {
  if (!amount.isConstant() || amount.getConstant() < 0 ||
      amount.getConstant() >= getIntegerWidth(type))
    return std::nullopt;
  return static_cast<int64_t>(amount.getConstant());
}

/// Whether a value is a size or a place in one, of which a product of two cannot overflow. Data and
/// hashes can, even as `index`.
static bool isPosition(Value value, unsigned depth = 0) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return llvm::isInt<24>(*constant);
  if (auto argument = dyn_cast<BlockArgument>(value))
    return isa<GridOp, GroupOp, ParallelOp>(argument.getOwner()->getParentOp());
  Operation *op = value.getDefiningOp();
  if (isa<ParamOp>(op) || Quantity::of(value).kind == Quantity::Extent)
    return true;
  bool keepsScale =
      isa<arith::AddIOp, arith::DivUIOp, arith::RemUIOp, arith::CeilDivSIOp, arith::FloorDivSIOp>(
          op) ||
      (isa<arith::MulIOp>(op) && getConstantIntValue(op->getOperand(1)));
  return keepsScale && depth < 8 &&
         llvm::all_of(op->getOperands(), [&](Value from) { return isPosition(from, depth + 1); });
}

LinearForm IndexFacts::getForm(Quantity quantity) {
  if (std::optional<int64_t> constant = quantity.getConstant())
    return *constant;
  std::pair<Value, unsigned> key = {quantity.value, quantity.axis * 8 + quantity.kind};
  if (auto known = forms.find(key); known != forms.end())
    return known->second;

  llvm::SaveAndRestore deeper(depth, depth + 1);
  LinearForm form;
  if (quantity.kind != Quantity::Itself) {
    form = addVariable();
    if (quantity.kind != Quantity::Address)
      assumeNonNegative(form);
  } else if (depth > kMaxDepth || forms.size() > kMaxForms) {
    form = addVariable(quantity.value.getType());
  } else if (auto argument = dyn_cast<BlockArgument>(quantity.value)) {
    form = describeArgument(argument);
  } else if (Operation *op = quantity.value.getDefiningOp(); op->getNumResults() == 1) {
    form = describeResult(op);
  } else {
    form = addVariable(quantity.value.getType());
  }
  return forms[key] = form;
}

LinearForm IndexFacts::addVariable(Type type) {
  // Bounds near 2^63 would prove little, and would push the solver into big numbers.
  unsigned width = getIntegerWidth(type);
  if (width >= 64)
    return addVariable();
  return addVariableBetween(-powerOfTwo(width - 1), powerOfTwo(width - 1) - 1);
}

LinearForm IndexFacts::addFloorQuotient(const LinearForm &dividend, const Number &divisor) {
  LinearForm quotient = addVariable();
  LinearForm remainder = dividend - quotient * divisor;
  assumeNonNegative(remainder);
  assumeNonNegative(-remainder + (divisor - 1));
  return quotient;
}

LinearForm IndexFacts::describeArgument(BlockArgument argument) {
  Operation *owner = argument.getOwner()->getParentOp();
  if (isa<GridOp, ParallelOp>(owner))
    return addVariableBetween(0, getForm(owner->getOperand(argument.getArgNumber())) - 1);
  if (auto group = dyn_cast<GroupOp>(owner))
    return addVariableBetween(0, static_cast<int64_t>(group.getCount()) - 1);

  auto loop = dyn_cast<scf::ForOp>(owner);
  if (!loop || argument != loop.getInductionVar() || loop.getUnsignedCmp())
    return addVariable(argument.getType());
  LinearForm first = getForm(loop.getLowerBound()), step = getForm(loop.getStep());
  LinearForm end = getForm(loop.getUpperBound());
  // The counter stays above its start only if it goes up and never wraps.
  Type type = argument.getType();
  if (!isNonNegative(step - 1) ||
      !(type.isIndex() || isNonNegative(-(end + step) + powerOfTwo(getIntegerWidth(type) - 1)))) {
    LinearForm index = addVariable(type);
    assumeNonNegative(end - 1 - index);
    return index;
  }
  if (!step.isConstant())
    return addVariableBetween(first, end - 1);
  LinearForm trips = addVariable();
  LinearForm index = first + trips * step.getConstant();
  assumeNonNegative(trips);
  assumeNonNegative(end - 1 - index);
  return index;
}

LinearForm IndexFacts::describeResult(Operation *op) {
  Type type = op->getResult(0).getType();
  auto operand = [&](unsigned number) { return getForm(op->getOperand(number)); };

  if (isa<arith::AddIOp, arith::SubIOp>(op)) {
    LinearForm lhs = operand(0), rhs = operand(1);
    LinearForm result = describeExact(op, isa<arith::AddIOp>(op) ? lhs + rhs : lhs - rhs);
    if (Value modulus = matchFloorModulus(op->getResult(0));
        modulus && isNonNegative(getForm(modulus) - 1)) {
      assumeNonNegative(result);
      assumeNonNegative(getForm(modulus) - 1 - result);
    }
    return result;
  }
  if (isa<arith::MulIOp, arith::ShLIOp>(op))
    return describeProduct(op);
  if (isa<arith::FloorDivSIOp, arith::CeilDivSIOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
          arith::RemUIOp, arith::ShRSIOp, arith::ShRUIOp>(op))
    return describeDivision(op);
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op))
    return describeChoice(op, op->getOperand(0), op->getOperand(1));
  if (isa<arith::SelectOp>(op))
    return describeChoice(op, op->getOperand(1), op->getOperand(2));
  if (isa<arith::AndIOp>(op))
    for (Value mask : llvm::reverse(op->getOperands()))
      if (isNonNegative(getForm(mask)))
        return addVariableBetween(0, getForm(mask));

  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp,
          arith::TruncIOp>(op)) {
    LinearForm source = operand(0);
    unsigned from = getIntegerWidth(op->getOperand(0).getType()), to = getIntegerWidth(type);
    if (to < from)
      return describeExact(op, source);
    if (to > from && isa<arith::IndexCastUIOp, arith::ExtUIOp>(op) && !isNonNegative(source))
      return addVariableBetween(0, powerOfTwo(from) - 1);
    return source;
  }
  if (auto rotation = dyn_cast<RotateOp>(op))
    return addVariableBetween(0, static_cast<int64_t>(rotation.getExtent()) - 1);
  if (isa<ThreadIdOp>(op))
    return addVariableBetween(0,
                              static_cast<int64_t>(op->getParentOfType<GroupOp>().getSize()) - 1);
  return addVariable(type);
}

/// `form` is what `op` would give if it never wrapped.
LinearForm IndexFacts::describeExact(Operation *op, const LinearForm &form) {
  Type type = op->getResult(0).getType();
  if (type.isIndex())
    return form.hasFactorBeyond(kMaxIndexFactor) ? addVariable() : form;
  Number limit = powerOfTwo(getIntegerWidth(type) - 1);
  return isNonNegative(form + limit) && isNonNegative(-form + (limit - 1)) ? form
                                                                           : addVariable(type);
}

LinearForm IndexFacts::describeProduct(Operation *op) {
  Type type = op->getResult(0).getType();
  LinearForm lhs = getForm(op->getOperand(0)), rhs = getForm(op->getOperand(1));
  if (isa<arith::ShLIOp>(op)) {
    // Bits shifted out are lost on purpose, even from an `index`.
    std::optional<unsigned> shift = getShift(rhs, type);
    return shift && *shift < 32 ? describeExact(op, lhs * powerOfTwo(*shift)) : addVariable(type);
  }
  if (lhs.isConstant())
    std::swap(lhs, rhs);
  if (rhs.isConstant())
    return describeExact(op, lhs * rhs.getConstant());
  LinearForm product = addVariable(type);
  if (type.isIndex() && isPosition(op->getOperand(0)) && isPosition(op->getOperand(1)) &&
      isNonNegative(lhs) && isNonNegative(rhs))
    assumeNonNegative(product);
  return product;
}

LinearForm IndexFacts::describeDivision(Operation *op) {
  Type type = op->getResult(0).getType();
  LinearForm dividend = getForm(op->getOperand(0)), divisor = getForm(op->getOperand(1));
  if (isa<arith::ShRSIOp, arith::ShRUIOp>(op)) {
    std::optional<unsigned> shift = getShift(divisor, type);
    if (!shift)
      return addVariable(type);
    divisor = powerOfTwo(*shift);
  }
  if (!isNonNegative(divisor - 1))
    return addVariable(type);

  bool positive = isNonNegative(dividend);
  bool floors = positive || isa<arith::FloorDivSIOp, arith::ShRSIOp>(op);
  if (isa<arith::RemSIOp, arith::RemUIOp>(op)) {
    if (positive && divisor.isConstant())
      return dividend - addFloorQuotient(dividend, divisor.getConstant()) * divisor.getConstant();
    bool signless = positive || isa<arith::RemUIOp>(op);
    return addVariableBetween(signless ? LinearForm(0) : -divisor + 1, divisor - 1);
  }
  if (divisor.isConstant() && isa<arith::CeilDivSIOp>(op))
    return addFloorQuotient(dividend + divisor - 1, divisor.getConstant());
  if (divisor.isConstant() && floors)
    return addFloorQuotient(dividend, divisor.getConstant());
  // Whatever its sign, `cdiv(k, 128)` is small enough to be multiplied by 128 again.
  if (unsigned width = getIntegerWidth(type);
      divisor.isConstant() && isa<arith::DivSIOp>(op) && width < 64)
    return addVariableBetween(-powerOfTwo(width - 1) / divisor.getConstant(),
                              (powerOfTwo(width - 1) - 1) / divisor.getConstant());
  return positive ? addVariableBetween(0, dividend) : addVariable(type);
}

/// A value that is one of two.
LinearForm IndexFacts::describeChoice(Operation *op, Value first, Value second) {
  LinearForm a = getForm(first), b = getForm(second), result = addVariable();
  // Once for the lower side and once, negated, for the upper.
  for (const Number &sign : {Number(1), Number(-1)}) {
    LinearForm x = a * sign, y = b * sign, chosen = result * sign;
    if (sign > 0 ? isa<arith::MaxSIOp>(op) : isa<arith::MinSIOp>(op)) {
      assumeNonNegative(chosen - x);
      assumeNonNegative(chosen - y);
      continue;
    }
    std::optional<Number> leastX = getMinimum(x), leastY = getMinimum(y);
    if (leastX && leastY)
      assumeNonNegative(chosen - std::min(*leastX, *leastY));
  }
  return result;
}

} // namespace mlir::tilec
