// Float conversions, minimum and maximum.
//
// Back ends reach a 16-bit float through f32, and two roundings to nearest can differ from one. So
// the first step here rounds to odd: toward zero, with the last bit set if anything was lost. The
// second step then sees on which side of a tie the exact value lay.

#include "DefineArithmetic.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace mlir::tilec {
namespace {

using Predicate = arith::CmpFPredicate;
using arith::RoundingMode;

constexpr unsigned kF32Precision = 24;

Value getBits(ScalarBuilder &b, Value value) {
  Type type = value.getType();
  return b.emit<arith::BitcastOp>(withElement(type, b.getIntegerType(getElementWidth(type))),
                                  value);
}

/// The float that is `steps` places further from zero.
Value step(ScalarBuilder &b, Value value, int steps) {
  Value bits = getBits(b, value);
  Value moved = b.emit<arith::AddIOp>(bits, b.integer(bits.getType(), steps));
  return b.emit<arith::BitcastOp>(value.getType(), moved);
}

/// Rounds `exact` in a mode other than to nearest even, given `nearest`, its result in that one.
Value correctRounding(ScalarBuilder &b, Value exact, Value nearest, RoundingMode mode) {
  Type source = getElementTypeOrSelf(exact);
  auto magnitude = [&](Value value) { return b.emit<math::AbsFOp>(b.convertFloat(value, source)); };
  Value wanted = magnitude(exact);
  Value found = magnitude(nearest);
  auto towardZero = [&] {
    Value overshot = b.compare(Predicate::OGT, found, wanted);
    return b.select(overshot, step(b, nearest, -1), nearest);
  };
  if (mode == RoundingMode::toward_zero)
    return towardZero();

  Value next = step(b, nearest, 1);
  Value fellShort = b.compare(Predicate::OLT, found, wanted);
  if (mode == RoundingMode::to_nearest_away) {
    Value below = b.emit<arith::SubFOp>(wanted, found);
    Value above = b.emit<arith::SubFOp>(magnitude(next), wanted);
    Value tie = b.emit<arith::AndIOp>(fellShort, b.compare(Predicate::OEQ, below, above));
    return b.select(tie, next, nearest);
  }
  Value outward = b.compare(mode == RoundingMode::upward ? Predicate::OGT : Predicate::OLT, exact,
                            b.real(exact.getType(), 0));
  Value awayFromZero = b.select(fellShort, next, nearest);
  return b.select(outward, awayFromZero, towardZero());
}

Value roundFloatToOdd(ScalarBuilder &b, Value exact) {
  Value nearest = b.convertFloat(exact, b.getF32Type());
  Value inexact =
      b.compare(Predicate::ONE, b.convertFloat(nearest, getElementTypeOrSelf(exact)), exact);
  Value bits = getBits(b, correctRounding(b, exact, nearest, RoundingMode::toward_zero));
  Value odd = b.emit<arith::OrIOp>(bits, b.emit<arith::ExtUIOp>(bits.getType(), inexact));
  return b.emit<arith::BitcastOp>(nearest.getType(), odd);
}

Value defineTruncation(arith::TruncFOp op) {
  Value exact = op.getIn();
  bool skipsF32 = getElementWidth(exact.getType()) > 32 && getElementWidth(op.getType()) < 32;
  if (!skipsF32 && !op.getRoundingmode())
    return {};
  ScalarBuilder b(op);
  Value nearest =
      b.convertFloat(skipsF32 ? roundFloatToOdd(b, exact) : exact, getElementTypeOrSelf(op));
  RoundingMode mode = op.getRoundingmode().value_or(RoundingMode::to_nearest_even);
  return mode == RoundingMode::to_nearest_even ? nearest : correctRounding(b, exact, nearest, mode);
}

/// Rounds an integer to odd at the last place that f32 keeps. Two's complement needs no other care.
Value roundIntegerToOdd(ScalarBuilder &b, Value value, bool isSigned) {
  Type type = value.getType();
  unsigned width = getElementWidth(type);
  Value magnitude = value;
  if (isSigned)
    magnitude =
        b.emit<arith::XOrIOp>(value, b.emit<arith::ShRSIOp>(value, b.integer(type, width - 1)));
  Value zeros =
      b.emit<math::CountLeadingZerosOp>(b.emit<arith::OrIOp>(magnitude, b.integer(type, 1)));
  Value lostMask = markDefined(b.emit<arith::ShRUIOp>(
      b.integer(type, APInt::getLowBitsSet(width, width - kF32Precision)), zeros));
  // Adding the mask carries into the last kept place if any lost bit is set.
  Value carry = b.emit<arith::AddIOp>(b.emit<arith::AndIOp>(value, lostMask), lostMask);
  Value keptMask = b.emit<arith::XOrIOp>(lostMask, b.integer(type, -1));
  return b.emit<arith::AndIOp>(b.emit<arith::OrIOp>(value, carry), keptMask);
}

/// So many bits hold a signed integer, as far as the ops that unpack codes tell.
unsigned countSignedBits(Value value, unsigned depth = 6) {
  unsigned width = getElementWidth(value.getType());
  Operation *op = value.getDefiningOp();
  APInt number;
  if (matchPattern(value, m_ConstantInt(&number)))
    return number.getSignificantBits();
  if (!op || depth == 0)
    return width;
  auto countWidest = [&] {
    unsigned widest = 0;
    for (Value operand : op->getOperands())
      widest = std::max(widest, countSignedBits(operand, depth - 1));
    return widest;
  };
  if (isa<arith::ExtUIOp>(op))
    return getElementWidth(op->getOperand(0).getType()) + 1;
  if (isa<arith::ExtSIOp, vector::BroadcastOp, vector::FromElementsOp>(op))
    return countWidest();
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return std::min(countWidest() + 1, width);
  if (!isa<arith::AndIOp, arith::ShRSIOp>(op))
    return width;
  bool isByConstant = matchPattern(op->getOperand(1), m_ConstantInt(&number));
  if (isa<arith::AndIOp>(op))
    return isByConstant && number.isNonNegative() ? number.getSignificantBits() : width;
  unsigned dropped = isByConstant ? number.getLimitedValue(width - 1) : 0;
  return std::min(countSignedBits(op->getOperand(0), depth - 1), width - dropped);
}

template <typename Op>
Value defineIntegerToFloat(Op op) {
  if (getElementWidth(op.getType()) >= 32)
    return {};
  ScalarBuilder b(op);
  Type element = getElementTypeOrSelf(op.getType());
  Value value = op.getIn();
  // An integer that f32 cannot hold overflows f16 either way.
  constexpr bool kIsSigned = std::is_same_v<Op, arith::SIToFPOp>;
  unsigned bits = kIsSigned ? countSignedBits(value) : getElementWidth(value.getType());
  if (!element.isF16() && bits > kF32Precision)
    value = roundIntegerToOdd(b, value, kIsSigned);
  return b.convertFloat(b.emit<Op>(withElement(op.getType(), b.getF32Type()), value), element);
}

template <typename Op>
Value defineFloatToInteger(Op op) {
  constexpr bool kIsSigned = std::is_same_v<Op, arith::FPToSIOp>;
  ScalarBuilder b(op);
  Type type = op.getType();
  unsigned width = getElementWidth(type);
  Value value = b.widenFloat(op.getIn());
  auto choose = [&](Predicate predicate, double limit, const APInt &ifTrue, Value ifFalse) {
    Value holds = b.compare(predicate, value, b.real(value.getType(), limit));
    return b.select(holds, b.integer(type, ifTrue), ifFalse);
  };

  // Poison does not pass through the side of a select that is not chosen.
  Value result = markDefined(b.emit<Op>(type, value));
  APInt zero = APInt::getZero(width);
  double end = std::ldexp(1.0, kIsSigned ? width - 1 : width);
  if (!kIsSigned)
    return choose(Predicate::OGE, end, APInt::getMaxValue(width),
                  choose(Predicate::ULT, 0, zero, result));
  result = choose(Predicate::OGE, end, APInt::getSignedMaxValue(width), result);
  result = choose(Predicate::OLT, -end, APInt::getSignedMinValue(width), result);
  return choose(Predicate::UNO, 0, zero, result);
}

/// LLVM's maxnum and minnum leave signed zeros and signaling NaNs to the target. IEEE 754's
/// maximumNumber and minimumNumber do not, and are one instruction on a GPU all the same.
template <typename Op>
Value defineExtremum(Op op) {
  if (bitEnumContainsAll(op.getFastmath(),
                         arith::FastMathFlags::nnan | arith::FastMathFlags::nsz) ||
      !LLVM::isCompatibleType(op.getType()))
    return {};
  ScalarBuilder b(op);
  StringRef name = std::is_same_v<Op, arith::MaxNumFOp> ? "llvm.maximumnum" : "llvm.minimumnum";
  return LLVM::CallIntrinsicOp::create(b, op.getLoc(), op.getType(), b.getStringAttr(name),
                                       op->getOperands())
      .getResult(0);
}

} // namespace

Value defineFloatOp(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case<arith::TruncFOp>(defineTruncation)
      .Case<arith::SIToFPOp, arith::UIToFPOp>([](auto op) { return defineIntegerToFloat(op); })
      .Case<arith::FPToSIOp, arith::FPToUIOp>([](auto op) { return defineFloatToInteger(op); })
      .Case<arith::MaxNumFOp, arith::MinNumFOp>([](auto op) { return defineExtremum(op); })
      .Default(Value());
}

} // namespace mlir::tilec
