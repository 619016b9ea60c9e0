#include "RangeBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::tilec {

using Predicate = arith::CmpIPredicate;

/// Keeps a very long chain of ops from exhausting the stack.
constexpr unsigned kMaxDepth = 128;

Value RangeBuilder::hoist(Value value) {
  if (isDefinedOutside(value, loop))
    return value;
  if (auto known = hoisted.find(value); known != hoisted.end())
    return known->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() != 0 || !isMemoryEffectFree(op) || depth > kMaxDepth)
    return nullptr;
  IRMapping operands;
  for (Value operand : op->getOperands()) {
    Value outside = hoist(operand);
    if (!outside)
      return hoisted[value] = nullptr;
    operands.map(operand, outside);
  }
  builder.clone(*op, operands);
  return hoisted[value] = operands.lookup(value);
}

Value RangeBuilder::buildAlways(Claim claim) {
  if (Value outside = hoist(claim.condition))
    return claim.truth ? outside : builder.negate(outside);
  std::optional<Comparison> comparison = getComparison(claim);
  if (!comparison || comparison->predicate == Predicate::eq)
    return nullptr;
  std::optional<Range> lhs = getRange(comparison->lhs), rhs = getRange(comparison->rhs);
  if (!lhs || !rhs)
    return nullptr;
  if (comparison->isUnsigned())
    lhs = requireAtLeast(*lhs, 0);
  Value holds =
      comparison->predicate == Predicate::ne
          ? builder.either(builder.less(lhs->high, rhs->low), builder.less(rhs->high, lhs->low))
          : builder.compare(comparison->isStrict() ? Predicate::slt : Predicate::sle, lhs->high,
                            rhs->low);
  return builder.both(builder.both(lhs->valid, rhs->valid), holds);
}

std::optional<RangeBuilder::Range> RangeBuilder::getRange(Value value) {
  if (auto known = ranges.find(value); known != ranges.end())
    return known->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  if (depth > kMaxDepth || !value.getType().isIntOrIndex() || value.getType().isInteger(1))
    return std::nullopt;
  std::optional<Range> range;
  if (Value outside = hoist(value)) {
    if (!outside.getType().isIndex())
      outside = builder.createOrFold<arith::IndexCastOp>(builder.getIndexType(), outside);
    range = {outside, outside};
  } else if (auto argument = dyn_cast<BlockArgument>(value)) {
    range = buildArgumentRange(argument);
  } else {
    range = buildResultRange(value.getDefiningOp());
  }
  return ranges[value] = range;
}

std::optional<RangeBuilder::Range> RangeBuilder::buildArgumentRange(BlockArgument argument) {
  Operation *owner = argument.getOwner()->getParentOp();
  std::optional<Range> first, end;
  if (isa<ParallelOp>(owner)) {
    first = {builder.constant(0)};
    end = getRange(owner->getOperand(argument.getArgNumber()));
  } else if (auto serial = dyn_cast<scf::ForOp>(owner);
             serial && argument == serial.getInductionVar() && !serial.getUnsignedCmp()) {
    first = getRange(serial.getLowerBound());
    end = getRange(serial.getUpperBound());
    std::optional<Range> step = getRange(serial.getStep());
    if (!first || !end || !step)
      return std::nullopt;
    // The counter stays above its start only if it goes up and never wraps.
    Range last = {end->low, builder.add(end->high, step->high), requireAtLeast(*step, 1).valid};
    end->valid = builder.both(end->valid, requireNoWrap(last, argument.getType()).valid);
  }
  if (!first || !end)
    return std::nullopt;
  return Range{first->low, builder.add(end->high, -1), builder.both(first->valid, end->valid)};
}

std::optional<RangeBuilder::Range> RangeBuilder::buildResultRange(Operation *op) {
  Value result = op->getResult(0);
  Value modulus = isa<arith::RemUIOp>(op) ? op->getOperand(1) : matchFloorModulus(result);
  if (modulus) {
    std::optional<Range> range = getRange(modulus);
    if (!range)
      return std::nullopt;
    return Range{builder.constant(0), builder.add(range->high, -1),
                 requireAtLeast(*range, 1).valid};
  }

  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp,
          arith::TruncIOp>(op)) {
    std::optional<Range> source = getRange(op->getOperand(0));
    if (source && isa<arith::IndexCastUIOp, arith::ExtUIOp>(op))
      source = requireAtLeast(*source, 0);
    return source ? std::optional(requireNoWrap(*source, result.getType())) : std::nullopt;
  }

  if (op->getNumOperands() != 2 || op->getName().getDialectNamespace() != "arith")
    return std::nullopt;
  std::optional<Range> lhs = getRange(op->getOperand(0)), rhs = getRange(op->getOperand(1));
  std::optional<Range> range = lhs && rhs ? buildBinaryRange(op, *lhs, *rhs) : std::nullopt;
  return range ? std::optional(requireNoWrap(*range, result.getType())) : std::nullopt;
}

std::optional<RangeBuilder::Range> RangeBuilder::buildBinaryRange(Operation *op, Range lhs,
                                                                  Range rhs) {
  // Where an op only grows or only shrinks with each operand, it maps bounds to bounds.
  auto map = [&]<typename Op>(bool rhsGrows) {
    return Range{builder.createOrFold<Op>(lhs.low, rhsGrows ? rhs.low : rhs.high),
                 builder.createOrFold<Op>(lhs.high, rhsGrows ? rhs.high : rhs.low),
                 builder.both(lhs.valid, rhs.valid)};
  };
  // The bounds are `index` values themselves, and must not overflow either.
  bool isExact = op->getResult(0).getType().isIndex();
  if (isa<arith::AddIOp, arith::SubIOp>(op) && op->getResult(0).getType().isInteger(64)) {
    lhs = requireFits(lhs, 63);
    rhs = requireFits(rhs, 63);
  }
  if (isa<arith::AddIOp>(op))
    return map.operator()<arith::AddIOp>(true);
  if (isa<arith::SubIOp>(op))
    return map.operator()<arith::SubIOp>(false);
  if (isa<arith::MinSIOp>(op))
    return map.operator()<arith::MinSIOp>(true);
  if (isa<arith::MaxSIOp>(op))
    return map.operator()<arith::MaxSIOp>(true);
  if (isa<arith::MulIOp>(op)) {
    if (std::optional<int64_t> factor = getConstantIntValue(op->getOperand(1))) {
      unsigned bits = APInt(64, *factor, /*isSigned=*/true).getSignificantBits();
      if (bits > 32)
        return std::nullopt;
      if (!isExact || bits > 24)
        lhs = requireFits(lhs, 64 - bits);
      if (*factor < 0)
        std::swap(lhs.low, lhs.high);
    } else {
      lhs = requireFits(requireAtLeast(lhs, 0), 32);
      rhs = requireFits(requireAtLeast(rhs, 0), 32);
    }
    return map.operator()<arith::MulIOp>(true);
  }
  if (isa<arith::FloorDivSIOp, arith::DivSIOp, arith::DivUIOp>(op)) {
    lhs = requireAtLeast(lhs, 0);
    rhs = requireAtLeast(rhs, 1);
    return map.operator()<arith::DivUIOp>(false);
  }
  std::optional<int64_t> shift = getConstantIntValue(op->getOperand(1));
  if (isa<arith::ShRSIOp>(op) && shift && *shift >= 0 && *shift < 64)
    return map.operator()<arith::ShRSIOp>(true);
  return std::nullopt;
}

RangeBuilder::Range RangeBuilder::requireAtLeast(Range range, int64_t bound) {
  range.valid = builder.both(range.valid,
                             builder.compare(Predicate::sge, range.low, builder.constant(bound)));
  return range;
}

/// The bounds are computed in 64 bits, so they bound a narrower value only if it never wrapped.
RangeBuilder::Range RangeBuilder::requireNoWrap(Range range, Type type) {
  unsigned width = getIntegerWidth(type);
  return width < 64 ? requireFits(range, width) : range;
}

RangeBuilder::Range RangeBuilder::requireFits(Range range, unsigned width) {
  range = requireAtLeast(range, llvm::minIntN(width));
  range.valid = builder.both(range.valid, builder.compare(Predicate::sle, range.high,
                                                          builder.constant(llvm::maxIntN(width))));
  return range;
}

} // namespace mlir::tilec
