// Each rule below holds under conditions, such as that a sum does not wrap or that a divisor is
// positive. Those become part of the test.

#include "LaunchRanges.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::tilec {
namespace {

constexpr size_t kMaxValues = 96;

/// The values whose ranges give that of `value`. Nothing if there is no rule for it.
std::optional<SmallVector<Value, 3>> getInputs(Value value) {
  if (!value.getType().isIntOrIndex() || getIntegerWidth(value.getType()) < 8)
    return std::nullopt;
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Operation *owner = argument.getOwner()->getParentOp();
    if (isa<GridOp>(owner))
      return {{owner->getOperand(argument.getArgNumber())}};
    auto loop = dyn_cast<scf::ForOp>(owner);
    if (loop && value == loop.getInductionVar() && !loop.getUnsignedCmp())
      return {{loop.getLowerBound(), loop.getUpperBound(), loop.getStep()}};
    return std::nullopt;
  }
  Operation *op = value.getDefiningOp();
  if (isa<arith::SelectOp>(op))
    return {{op->getOperand(1), op->getOperand(2)}};
  if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::MinSIOp, arith::MaxSIOp,
          arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp, arith::CeilDivSIOp, arith::RemSIOp,
          arith::RemUIOp, arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp,
          arith::TruncIOp>(op))
    return SmallVector<Value, 3>(op->getOperands());
  return std::nullopt;
}

bool isExact(SymbolList &symbols, Value value) {
  return value.getType().isIntOrIndex() && getIntegerWidth(value.getType()) >= 8 &&
         symbols.findScope(value) == Scope::Launch;
}

class RangeBuilder {
public:
  RangeBuilder(OpBuilder &builder, SymbolList &symbols)
      : builder(builder), symbols(symbols), exact(builder, symbols, Scope::Launch),
        loc(symbols.getLoop().getLoc()) {}

  Value build(ArrayRef<Polynomial> tests) {
    all = arith::ConstantIntOp::create(builder, loc, 1, 1);
    for (const Polynomial &test : tests) {
      Value least = constant(0);
      for (const auto &[factors, scale] : test.getTerms()) {
        if (factors.empty())
          continue;
        Range product = only(constant(static_cast<int64_t>(scale)));
        for (unsigned symbol : factors)
          product = multiply(product, getOfSymbol(symbol));
        least = apply<arith::AddIOp>(least, product.low);
      }
      Polynomial::Number bound = std::clamp(-test.getConstantTerm(), Polynomial::Number(INT64_MIN),
                                            Polynomial::Number(INT64_MAX));
      demandAtMost(constant(static_cast<int64_t>(bound)), least);
    }
    return all;
  }

private:
  /// As `index` values. Both ends belong to it.
  struct Range {
    Value low, high;
  };

  static Range only(Value value) { return {value, value}; }
  Value constant(int64_t number) { return arith::ConstantIndexOp::create(builder, loc, number); }
  template <typename Op>
  Value apply(Value a, Value b) {
    return builder.createOrFold<Op>(loc, a, b);
  }
  Value decrement(Value value) { return apply<arith::SubIOp>(value, constant(1)); }

  void demandAtMost(Value a, Value b) {
    all = apply<arith::AndIOp>(
        builder.createOrFold<arith::CmpIOp>(loc, arith::CmpIPredicate::sle, a, b), all);
  }
  void demandAtLeast(const Range &range, int64_t least) {
    demandAtMost(constant(least), range.low);
  }
  void demandFits(const Range &range, Type type) {
    if (unsigned width = getIntegerWidth(type); width < 64) {
      demandAtLeast(range, llvm::minIntN(width));
      demandAtMost(range.high, constant(llvm::maxIntN(width)));
    }
  }

  Range getExact(Quantity quantity) {
    return only(exact.toIndex(exact.build(symbols.get(quantity))));
  }

  Range getOfSymbol(unsigned symbol) {
    if (symbol != SymbolList::kTrip) {
      Quantity quantity = symbols.getQuantity(symbol);
      return quantity.kind == Quantity::Itself ? get(quantity.value) : getExact(quantity);
    }
    scf::ForOp serial = symbols.getSerialLoop();
    Range counter = get(serial.getInductionVar());
    return {constant(0), apply<arith::DivSIOp>(apply<arith::SubIOp>(counter.high, counter.low),
                                               get(serial.getStep()).low)};
  }

  Range get(Value value) {
    if (auto known = ranges.find(value); known != ranges.end())
      return known->second;
    Range range;
    if (isExact(symbols, value)) {
      range = getExact(Quantity::of(value));
    } else {
      auto inputs = llvm::map_to_vector(getInputs(value).value_or(SmallVector<Value, 3>()),
                                        [&](Value input) { return get(input); });
      range = isa<BlockArgument>(value) ? count(inputs, value.getType()) : compute(value, inputs);
    }
    return ranges[value] = range;
  }

  /// A block's index, given the extent, or a loop's counter. Neither range is ever empty.
  Range count(ArrayRef<Range> inputs, Type type) {
    if (inputs.size() == 1)
      return {constant(0), apply<arith::MaxSIOp>(decrement(inputs[0].high), constant(0))};
    Range counter = {inputs[0].low,
                     apply<arith::MaxSIOp>(decrement(inputs[1].high), inputs[0].low)};
    demandAtLeast(inputs[2], 1);
    demandFits({counter.low, apply<arith::AddIOp>(counter.high, inputs[2].high)}, type);
    return counter;
  }

  Range compute(Value value, ArrayRef<Range> inputs) {
    Operation *op = value.getDefiningOp();
    Range a = inputs.front(), b = inputs.back();
    if (Value modulus = matchFloorModulus(value)) {
      demandAtLeast(get(modulus), 1);
      return {constant(0), decrement(get(modulus).high)};
    }
    if (isa<arith::SelectOp>(op))
      return {apply<arith::MinSIOp>(a.low, b.low), apply<arith::MaxSIOp>(a.high, b.high)};
    if (isa<arith::MinSIOp>(op))
      return {apply<arith::MinSIOp>(a.low, b.low), apply<arith::MinSIOp>(a.high, b.high)};
    if (isa<arith::MaxSIOp>(op))
      return {apply<arith::MaxSIOp>(a.low, b.low), apply<arith::MaxSIOp>(a.high, b.high)};

    Range result = a;
    if (isa<arith::AddIOp>(op))
      result = {apply<arith::AddIOp>(a.low, b.low), apply<arith::AddIOp>(a.high, b.high)};
    else if (isa<arith::SubIOp>(op))
      result = {apply<arith::SubIOp>(a.low, b.high), apply<arith::SubIOp>(a.high, b.low)};
    else if (isa<arith::MulIOp>(op))
      result = multiply(a, b);
    else if (isa<arith::IndexCastUIOp, arith::ExtUIOp>(op))
      demandAtLeast(a, 0);
    else if (inputs.size() == 2)
      return divide(op, a, b);
    demandFits(result, value.getType());
    return result;
  }

  Range multiply(Range a, Range b) {
    auto isConstant = [](const Range &range) {
      return range.low == range.high && getConstantIntValue(range.low);
    };
    if (isConstant(b))
      std::swap(a, b);
    if (!isConstant(a) && a.low != a.high && b.low == b.high)
      std::swap(a, b);
    if (a.low == a.high) {
      Value x = apply<arith::MulIOp>(b.low, a.low), y = apply<arith::MulIOp>(b.high, a.low);
      if (b.low == b.high)
        return only(x);
      if (std::optional<int64_t> factor = getConstantIntValue(a.low))
        return *factor < 0 ? Range{y, x} : Range{x, y};
      return {apply<arith::MinSIOp>(x, y), apply<arith::MaxSIOp>(x, y)};
    }
    Range byLow = multiply(only(a.low), b), byHigh = multiply(only(a.high), b);
    return {apply<arith::MinSIOp>(byLow.low, byHigh.low),
            apply<arith::MaxSIOp>(byLow.high, byHigh.high)};
  }

  /// For these operands, signed and unsigned division agree.
  Range divide(Operation *op, const Range &a, const Range &b) {
    demandAtLeast(a, 0);
    demandAtLeast(b, 1);
    if (isa<arith::RemSIOp, arith::RemUIOp>(op))
      return {constant(0), apply<arith::MinSIOp>(a.high, decrement(b.high))};
    if (isa<arith::CeilDivSIOp>(op))
      return {apply<arith::CeilDivSIOp>(a.low, b.high), apply<arith::CeilDivSIOp>(a.high, b.low)};
    return {apply<arith::DivSIOp>(a.low, b.high), apply<arith::DivSIOp>(a.high, b.low)};
  }

  OpBuilder &builder;
  SymbolList &symbols;
  PolynomialBuilder exact;
  Location loc;
  DenseMap<Value, Range> ranges;
  Value all;
};

} // namespace

bool canTestAtLaunch(SymbolList &symbols, ArrayRef<Polynomial> tests) {
  SetVector<Value> needed;
  for (const Polynomial &test : tests)
    for (const auto &[factors, scale] : test.getTerms()) {
      if (!factors.empty() && abs(scale) > INT64_MAX)
        return false;
      for (unsigned symbol : factors) {
        if (symbol == SymbolList::kTrip)
          needed.insert(symbols.getSerialLoop().getInductionVar());
        else if (symbols.getQuantity(symbol).kind == Quantity::Itself)
          needed.insert(symbols.getQuantity(symbol).value);
        else if (symbols.getScope(symbol) != Scope::Launch)
          return false;
      }
    }
  for (size_t next = 0; next < needed.size(); ++next) {
    if (isExact(symbols, needed[next]))
      continue;
    std::optional<SmallVector<Value, 3>> inputs = getInputs(needed[next]);
    if (!inputs || next > kMaxValues)
      return false;
    needed.insert_range(*inputs);
  }
  return true;
}

Value buildLaunchTest(OpBuilder &builder, SymbolList &symbols, ArrayRef<Polynomial> tests) {
  return RangeBuilder(builder, symbols).build(tests);
}

} // namespace mlir::tilec
