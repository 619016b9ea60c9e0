#include "Symbols.h"

#include "tile/Analysis/Accesses.h"
#include "tile/Analysis/Aliasing.h"

namespace mlir::tilec {

using Number = Polynomial::Number;

constexpr unsigned kMaxDepth = 64;

/// Whether a launch plan gives the same result as a kernel, for all operands.
static bool suitsLaunch(Operation *op) {
  if (!llvm::all_of(op->getOperandTypes(), [](Type type) { return type.isIntOrIndex(); }))
    return false;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp, arith::CeilDivSIOp, arith::RemSIOp,
          arith::RemUIOp>(op))
    return getConstantIntValue(op->getOperand(1)).value_or(0) > 0;
  return isa<arith::ConstantOp, arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::MinSIOp,
             arith::MaxSIOp, arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::CmpIOp,
             arith::SelectOp, arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::IndexCastOp,
             arith::IndexCastUIOp>(op);
}

SymbolList::SymbolList(ParallelOp loop, scf::ForOp serial)
    : loop(loop), serial(serial), facts(loop), lanes(loop, facts, /*axis=*/0, kVectorBytes) {
  for (auto [index, extent] : llvm::zip(loop.getIndices(), loop.getShape()))
    symbols.push_back({{index}, Scope::Iteration, Interval{Number(0), Number(extent - 1)}});
  symbols.push_back({{}, Scope::Trip});
}

Scope SymbolList::findScope(Value value, unsigned depth) {
  if (auto known = scopes.find(value); known != scopes.end())
    return known->second;
  // A step that depends on the value it advances meets this entry.
  scopes[value] = Scope::Iteration;
  Scope scope = classify(value, depth);
  if (scope > Scope::Block && isDefinedOutside(value, serial ? serial.getOperation() : loop))
    scope = Scope::Block;
  return scopes[value] = scope;
}

Scope SymbolList::classify(Value value, unsigned depth) {
  Quantity quantity = Quantity::of(value);
  if (quantity.isKnownAtLaunch() && quantity.kind != Quantity::Address)
    return Scope::Launch;
  if (depth > kMaxDepth)
    return Scope::Iteration;
  if (serial && (value == serial.getInductionVar() || findInduction(value, depth)))
    return Scope::Trip;
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() != 0 || isa<AllocOp>(op))
    return Scope::Iteration;
  Scope scope = suitsLaunch(op) ? Scope::Launch : Scope::Block;
  // A load may be repeated, but only for a trip that runs.
  if (serial && serial->isAncestor(op) && readsConstant(op))
    scope = Scope::Trip;
  else if (!isMemoryEffectFree(op))
    return Scope::Iteration;
  for (Value operand : op->getOperands())
    scope = std::max(scope, findScope(operand, depth + 1));
  return scope;
}

std::optional<Induction> SymbolList::findInduction(Value value, unsigned depth) {
  std::optional<Induction> induction = matchInduction(value);
  if (induction && induction->loop == serial && isa<BlockArgument>(value) &&
      findScope(induction->step, depth + 1) <= Scope::Block)
    return induction;
  return std::nullopt;
}

Polynomial SymbolList::get(Quantity quantity) {
  if (std::optional<int64_t> constant = quantity.getConstant())
    return *constant;
  auto *known = llvm::find_if(symbols, [&](const Symbol &s) { return s.quantity == quantity; });
  if (known != symbols.end())
    return Polynomial::symbol(known - symbols.begin());
  Scope scope = findScope(quantity.value);
  if (scope == Scope::Launch && facts.provesEqual(quantity, 1))
    return 1;
  symbols.push_back({quantity, scope});
  return Polynomial::symbol(symbols.size() - 1);
}

unsigned SymbolList::derive(const Derivation &derivation) {
  auto *known = llvm::find_if(symbols, [&](const Symbol &s) { return s.derivation == derivation; });
  if (known != symbols.end())
    return known - symbols.begin();
  auto limit = [&](const Polynomial &operand, int64_t least) {
    auto clamp = [&](const Number &end) {
      return std::clamp(end, Number(least), Number(kMaxDivided));
    };
    Interval range = getRange(operand);
    return Interval{clamp(range.low), clamp(range.high)};
  };
  Interval dividend = limit(derivation.dividend, 0), divisor = limit(derivation.divisor, 1);
  symbols.push_back({{},
                     isWithin(derivation.dividend, Scope::Trip) ? Scope::Trip : Scope::Iteration,
                     derivation.isRemainder
                         ? Interval{Number(0), std::min(dividend.high, divisor.high - 1)}
                         : Interval{dividend.low / divisor.high, dividend.high / divisor.low},
                     derivation});
  return symbols.size() - 1;
}

bool SymbolList::isWithin(const Polynomial &polynomial, Scope scope) const {
  return !polynomial.anySymbol([&](unsigned symbol) { return getScope(symbol) > scope; });
}

Polynomial SymbolList::keepOnly(const Polynomial &polynomial, Scope scope) const {
  return polynomial.keepOnly([&](unsigned symbol) { return getScope(symbol) <= scope; });
}

Interval SymbolList::measure(Quantity quantity) {
  if (std::optional<int64_t> constant = quantity.getConstant())
    return {Number(*constant), Number(*constant)};
  unsigned width =
      quantity.kind == Quantity::Itself ? getIntegerWidth(quantity.value.getType()) : 64;
  auto largest = [](unsigned bits) { return static_cast<int64_t>((uint64_t{1} << bits) - 1); };
  unsigned bits = *llvm::partition_point(llvm::seq(width - 1), [&](unsigned tried) {
    return !facts.provesAtMost(quantity, largest(tried));
  });
  int64_t low = llvm::minIntN(width);
  if (facts.provesAtLeast(quantity, 0))
    low = facts.provesAtLeast(quantity, 1) ? 1 : 0;
  return {Number(low), Number(largest(bits))};
}

Interval SymbolList::getRange(unsigned symbol) {
  std::optional<Interval> &range = symbols[symbol].range;
  if (!range && symbol != kTrip)
    range = measure(getQuantity(symbol));
  if (!range) {
    Number distance = measure(Quantity::of(serial.getUpperBound())).high -
                      measure(Quantity::of(serial.getLowerBound())).low;
    Number step(std::max<int64_t>(getConstantIntValue(serial.getStep()).value_or(1), 1));
    range = {Number(0), std::max((distance - 1) / step, Number(0))};
  }
  return *range;
}

Interval SymbolList::getRange(const Polynomial &polynomial) {
  Interval sum;
  for (const auto &[factors, scale] : polynomial.getTerms()) {
    Interval product = {scale, scale};
    for (unsigned symbol : factors) {
      auto [low, high] = getRange(symbol);
      auto [least, most] = std::minmax(
          {product.low * low, product.low * high, product.high * low, product.high * high});
      product = {least, most};
    }
    sum = {sum.low + product.low, sum.high + product.high};
  }
  return sum;
}

bool SymbolList::isMultiple(const Polynomial::Term &term, int64_t divisor) {
  Number known = term.second;
  for (unsigned symbol : term.first) {
    if (symbol <= kTrip || getDerivation(symbol))
      continue;
    Quantity quantity = getQuantity(symbol);
    known *= quantity.kind == Quantity::Itself ? lanes.get(quantity.value).divisor
                                               : lanes.getDivisor(quantity);
  }
  return known % divisor == 0;
}

bool SymbolList::isMultiple(const Polynomial &polynomial, int64_t divisor) {
  return llvm::all_of(polynomial.getTerms(),
                      [&](const Polynomial::Term &term) { return isMultiple(term, divisor); });
}

PolynomialBuilder::PolynomialBuilder(OpBuilder &builder, const SymbolList &symbols, Scope scope,
                                     Value trip)
    : builder(builder), symbols(symbols), loc(symbols.getLoop().getLoc()), scope(scope),
      trip(trip) {}

Value PolynomialBuilder::constant(const Number &number) {
  return arith::ConstantIntOp::create(builder, loc, static_cast<int64_t>(number), 64);
}

Value PolynomialBuilder::convert(Value value, Type type) {
  Type from = value.getType();
  if (from == type)
    return value;
  if (from.isIndex() || type.isIndex())
    return builder.createOrFold<arith::IndexCastOp>(loc, type, value);
  if (getIntegerWidth(from) < getIntegerWidth(type))
    return builder.createOrFold<arith::ExtSIOp>(loc, type, value);
  return builder.createOrFold<arith::TruncIOp>(loc, type, value);
}

Value PolynomialBuilder::toIndex(Value value) { return convert(value, builder.getIndexType()); }

void PolynomialBuilder::useLastTrip() {
  scf::ForOp serial = symbols.getSerialLoop();
  auto widen = [&](Value value) { return convert(value, builder.getI64Type()); };
  Value distance = builder.createOrFold<arith::SubIOp>(loc, widen(serial.getUpperBound()),
                                                       widen(serial.getLowerBound()));
  distance = builder.createOrFold<arith::MaxSIOp>(loc, distance, constant(Number(1)));
  distance = builder.createOrFold<arith::SubIOp>(loc, distance, constant(Number(1)));
  trip = builder.createOrFold<arith::DivUIOp>(loc, distance, widen(serial.getStep()));
}

Value PolynomialBuilder::recompute(Value value) {
  scf::ForOp serial = symbols.getSerialLoop();
  if (scope == Scope::Launch
          ? isa<BlockArgument>(value)
          : isDefinedOutside(value, serial ? serial.getOperation() : symbols.getLoop()))
    return value;
  if (Value copy = copies.lookupOrNull(value))
    return copy;
  if (Operation *op = value.getDefiningOp()) {
    for (Value operand : op->getOperands())
      copies.map(operand, recompute(operand));
    builder.clone(*op, copies);
    return copies.lookup(value);
  }

  Induction induction = value == serial.getInductionVar()
                            ? Induction{serial, serial.getLowerBound(), serial.getStep()}
                            : *matchInduction(value);
  bool isPointer = isa<PointerType>(value.getType());
  Type type = isPointer ? builder.getI64Type() : value.getType();
  Value step = convert(recompute(induction.step), type);
  Value distance = builder.createOrFold<arith::MulIOp>(loc, convert(trip, type), step);
  Value copy = isPointer
                   ? OffsetOp::create(builder, loc, value.getType(), induction.start, distance)
                   : builder.createOrFold<arith::AddIOp>(loc, induction.start, distance);
  copies.map(value, copy);
  return copy;
}

/// In 32 bits, where dividing is several times cheaper.
Value PolynomialBuilder::buildDerived(const Derivation &derivation) {
  Value dividend = convert(build(derivation.dividend), builder.getI32Type());
  Value divisor = convert(build(derivation.divisor), builder.getI32Type());
  return derivation.isRemainder ? builder.createOrFold<arith::RemUIOp>(loc, dividend, divisor)
                                : builder.createOrFold<arith::DivUIOp>(loc, dividend, divisor);
}

Value PolynomialBuilder::buildSymbol(unsigned symbol) {
  Value value = trip;
  if (const std::optional<Derivation> &derivation = symbols.getDerivation(symbol)) {
    value = buildDerived(*derivation);
  } else if (symbol != SymbolList::kTrip) {
    Quantity quantity = symbols.getQuantity(symbol);
    value = quantity.kind == Quantity::Itself ? recompute(quantity.value)
                                              : quantity.materialize(builder, loc);
  }
  return convert(value, builder.getI64Type());
}

Value PolynomialBuilder::build(const Polynomial &polynomial) {
  Value sum = constant(Number(0));
  for (const auto &[factors, scale] : polynomial.getTerms()) {
    // Only a factor's low 64 bits count.
    Number half = Number(INT64_MAX) + 1;
    Value product = constant(mod(scale + half, half * 2) - half);
    for (unsigned symbol : factors)
      product = builder.createOrFold<arith::MulIOp>(loc, buildSymbol(symbol), product);
    sum = builder.createOrFold<arith::AddIOp>(loc, product, sum);
  }
  return sum;
}

} // namespace mlir::tilec
