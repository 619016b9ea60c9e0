// Integer division and shifts, with NumPy's results where arith has none.

#include "DefineArithmetic.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tilec {
namespace {

using Predicate = arith::CmpIPredicate;

enum class Sign { Unsigned, Signed };
enum class Wanted { Remainder, Quotient, Floor, Ceiling };

bool isConstantWhere(Value value, function_ref<bool(const APInt &)> holds) {
  Attribute constant;
  if (!matchPattern(value, m_Constant(&constant)))
    return false;
  if (auto scalar = dyn_cast<IntegerAttr>(constant))
    return holds(scalar.getValue());
  auto elements = dyn_cast<DenseIntElementsAttr>(constant);
  return elements && llvm::all_of(elements, holds);
}

bool isSafeDivisor(Value divisor, Sign sign) {
  return isConstantWhere(divisor, [&](const APInt &value) {
    return !value.isZero() && (sign == Sign::Unsigned || !value.isAllOnes());
  });
}

/// Division by a divisor that cannot trap.
Value divide(ScalarBuilder &b, Value lhs, Value rhs, Sign sign, Wanted wanted) {
  bool isSigned = sign == Sign::Signed;
  if (wanted == Wanted::Remainder)
    return markDefined(isSigned ? b.emit<arith::RemSIOp>(lhs, rhs)
                                : b.emit<arith::RemUIOp>(lhs, rhs));
  Value quotient =
      markDefined(isSigned ? b.emit<arith::DivSIOp>(lhs, rhs) : b.emit<arith::DivUIOp>(lhs, rhs));
  if (wanted == Wanted::Quotient)
    return quotient;

  // The quotient was rounded toward zero. It moves by one if that was the wrong way.
  bool isFloor = wanted == Wanted::Floor;
  Type type = lhs.getType();
  Value moves = b.compare(Predicate::ne, b.emit<arith::MulIOp>(quotient, rhs), lhs);
  if (isSigned) {
    Value signs = b.emit<arith::XOrIOp>(lhs, rhs);
    Value wrongWay =
        b.compare(isFloor ? Predicate::slt : Predicate::sge, signs, b.integer(type, 0));
    moves = b.emit<arith::AndIOp>(moves, wrongWay);
  }
  Value moved = b.emit<arith::AddIOp>(quotient, b.integer(type, isFloor ? -1 : 1));
  return b.select(moves, moved, quotient);
}

Value defineDivision(Operation *op, Sign sign, Wanted wanted) {
  ScalarBuilder b(op);
  Value lhs = op->getOperand(0);
  Value rhs = op->getOperand(1);
  Type type = lhs.getType();
  // One bit cannot hold a safe signed divisor.
  if (getElementWidth(type) == 1)
    return wanted == Wanted::Remainder ? b.integer(type, 0) : b.emit<arith::AndIOp>(lhs, rhs);
  if (isSafeDivisor(rhs, sign))
    return wanted == Wanted::Floor || wanted == Wanted::Ceiling ? divide(b, lhs, rhs, sign, wanted)
                                                                : Value();

  // Divide by 1 in place of 0 and -1. That leaves the right remainder, and the right quotient is
  // the product.
  Value zero = b.integer(type, 0);
  Value one = b.integer(type, 1);
  Value special = sign == Sign::Signed
                      ? b.compare(Predicate::ule, b.emit<arith::AddIOp>(rhs, one), one)
                      : b.compare(Predicate::eq, rhs, zero);
  Value result = divide(b, lhs, b.select(special, one, rhs), sign, wanted);
  if (wanted == Wanted::Remainder)
    return result;
  return b.select(special, sign == Sign::Signed ? b.emit<arith::MulIOp>(lhs, rhs) : zero, result);
}

/// The count is unsigned, so a negative one is too large as well.
Value defineShift(Operation *op) {
  Value count = op->getOperand(1);
  Type type = count.getType();
  unsigned width = getElementWidth(type);
  if (isConstantWhere(count, [&](const APInt &value) { return value.ult(width); }))
    return {};
  ScalarBuilder b(op);
  Value largest = b.integer(type, width - 1);
  if (isa<arith::ShRSIOp>(op))
    return markDefined(
        b.emit<arith::ShRSIOp>(op->getOperand(0), b.emit<arith::MinUIOp>(count, largest)));
  // Poison does not pass through the side of a select that is not chosen.
  Value inRange = b.compare(Predicate::ule, count, largest);
  Value shifted = markDefined(b.clone(*op)->getResult(0));
  return b.select(inRange, shifted, b.integer(type, 0));
}

} // namespace

Value defineIntegerOp(Operation *op) {
  auto division = [](Sign sign, Wanted wanted) {
    return [=](Operation *op) { return defineDivision(op, sign, wanted); };
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case<arith::DivSIOp>(division(Sign::Signed, Wanted::Quotient))
      .Case<arith::DivUIOp>(division(Sign::Unsigned, Wanted::Quotient))
      .Case<arith::RemSIOp>(division(Sign::Signed, Wanted::Remainder))
      .Case<arith::RemUIOp>(division(Sign::Unsigned, Wanted::Remainder))
      .Case<arith::FloorDivSIOp>(division(Sign::Signed, Wanted::Floor))
      .Case<arith::CeilDivSIOp>(division(Sign::Signed, Wanted::Ceiling))
      .Case<arith::CeilDivUIOp>(division(Sign::Unsigned, Wanted::Ceiling))
      .Case<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(defineShift)
      .Default(Value());
}

} // namespace mlir::tilec
