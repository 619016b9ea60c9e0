#include "Reader.h"

#include "llvm/Support/SaveAndRestore.h"

namespace mlir::tilec {

using Number = Polynomial::Number;

/// Past these limits a value is not looked into.
constexpr unsigned kMaxDepth = 64;
constexpr size_t kMaxTerms = 24, kMaxDegree = 5;

static bool isSmall(const Polynomial &polynomial) {
  return polynomial.getTerms().size() <= kMaxTerms &&
         llvm::all_of(polynomial.getTerms(), [](const Polynomial::Term &term) {
           return term.first.size() <= kMaxDegree && abs(term.second) < int64_t{1} << 48;
         });
}

PolynomialReader::PolynomialReader(SymbolList &symbols, ArrayRef<Value> indices)
    : symbols(symbols) {
  for (auto [symbol, index] : llvm::enumerate(indices))
    if (index)
      known[index] = Polynomial::symbol(symbol);
}

std::optional<Polynomial> PolynomialReader::readExact(Value value, bool isUnsigned) {
  unsigned width = getIntegerWidth(value.getType());
  std::optional<Polynomial> polynomial = width < 8 || width > 64 ? std::nullopt : read(value);
  if (!polynomial)
    return std::nullopt;
  if (isUnsigned)
    demands.push_back(*polynomial);
  if (value.getType().isIndex())
    return polynomial;
  if (!isUnsigned)
    demands.push_back(*polynomial - llvm::minIntN(width));
  demands.push_back(-*polynomial + llvm::maxIntN(width));
  return polynomial;
}

std::optional<Polynomial> PolynomialReader::read(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  std::optional<Polynomial> polynomial = depth < kMaxDepth ? expand(value) : std::nullopt;
  if (polynomial && !isSmall(*polynomial))
    polynomial.reset();
  if (!polynomial && symbols.findScope(value) != Scope::Iteration) {
    Quantity quantity = Quantity::of(value);
    polynomial = symbols.get(quantity.kind == Quantity::Address ? Quantity{value} : quantity);
  }
  return known[value] = polynomial;
}

/// Whether it changes from trip to trip in no steady way, as what is loaded does. No test before
/// the loop could tell that such a value does not wrap.
bool PolynomialReader::isIrregular(Value value) {
  std::optional<Polynomial> polynomial =
      symbols.findScope(value) == Scope::Trip ? read(value) : std::nullopt;
  return polynomial && polynomial->anySymbol([&](unsigned symbol) {
    return symbol > SymbolList::kTrip && symbols.getScope(symbol) == Scope::Trip;
  });
}

std::optional<Polynomial> PolynomialReader::expand(Value value) {
  std::optional<Induction> induction = symbols.findInduction(value);
  if (scf::ForOp serial = symbols.getSerialLoop(); serial && value == serial.getInductionVar())
    induction = {serial, serial.getLowerBound(), serial.getStep()};
  if (induction) {
    std::optional<Polynomial> start = read(induction->start), step = read(induction->step);
    if (!start || !step)
      return std::nullopt;
    return *start + *step * Polynomial::symbol(SymbolList::kTrip);
  }

  Operation *op = value.getDefiningOp();
  if (!op)
    return std::nullopt;
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp,
          arith::TruncIOp>(op)) {
    Value source = op->getOperand(0);
    if (keepsCasts && (symbols.findScope(value) == Scope::Block || isIrregular(source)))
      return std::nullopt;
    if (!value.getType().isIndex() &&
        getIntegerWidth(value.getType()) <= getIntegerWidth(source.getType()))
      return read(source);
    return readExact(source, isa<arith::IndexCastUIOp, arith::ExtUIOp>(op));
  }

  bool isQuotient = isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(op);
  if (isQuotient && symbols.findScope(value) >= Scope::Trip)
    if (std::optional<Polynomial> quotient = readQuotient(op))
      return quotient;
  Value divisor = isQuotient || isa<arith::RemSIOp, arith::RemUIOp>(op) ? op->getOperand(1)
                                                                        : matchFloorModulus(value);
  // A block's own remainders are meant to wrap.
  if (divisor)
    return symbols.findScope(value) == Scope::Iteration
               ? readDivision({op->getOperand(0), divisor, !isQuotient})
               : std::nullopt;

  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp>(op))
    return std::nullopt;
  std::optional<Polynomial> lhs = read(op->getOperand(0)), rhs = read(op->getOperand(1));
  if (!lhs || !rhs)
    return std::nullopt;
  if (isa<arith::MulIOp>(op))
    return *lhs * *rhs;
  if (!isa<arith::ShLIOp>(op))
    return isa<arith::AddIOp>(op) ? *lhs + *rhs : *lhs - *rhs;
  // Bits shifted out are lost, even from an `index`.
  int64_t shift = getConstantIntValue(op->getOperand(1)).value_or(-1);
  if (value.getType().isIndex() || shift < 0 ||
      shift >= std::min(getIntegerWidth(value.getType()), 32U))
    return std::nullopt;
  return *lhs * (int64_t{1} << shift);
}

std::optional<Polynomial> PolynomialReader::readQuotient(Operation *division) {
  int64_t divisor = getConstantIntValue(division->getOperand(1)).value_or(0);
  std::optional<Polynomial> dividend = divisor > 0 ? read(division->getOperand(0)) : std::nullopt;
  Polynomial quotient = dividend ? dividend->divideTerms({{}, Number(divisor)}) : 0;
  if (!dividend || quotient * divisor != *dividend ||
      !readExact(division->getOperand(0), isa<arith::DivUIOp>(division)))
    return std::nullopt;
  return quotient;
}

std::optional<Polynomial> PolynomialReader::readDivision(const Division &division) {
  if (!division.isRemainder)
    return std::nullopt;
  std::optional<Polynomial> position = readExact(division.dividend, /*isUnsigned=*/true);
  std::optional<Polynomial> bound = readExact(division.divisor);
  if (!position || !bound)
    return std::nullopt;
  wraps.push_back({*position, *bound});
  return position;
}

std::optional<Polynomial> PolynomialReader::readPointer(Value pointer, Value &source) {
  Polynomial distance;
  while (!Quantity{pointer}.isKnownAtLaunch()) {
    std::optional<Induction> induction = symbols.findInduction(pointer);
    auto offset = pointer.getDefiningOp<OffsetOp>();
    if (!induction && !offset)
      return std::nullopt;
    Value amount = offset ? offset.getOffset() : induction->step;
    // Addresses have 64 bits too.
    std::optional<Polynomial> step =
        amount.getType().isInteger(64) ? read(amount) : readExact(amount);
    if (!step)
      return std::nullopt;
    distance = distance + (offset ? *step : *step * Polynomial::symbol(SymbolList::kTrip));
    pointer = offset ? offset.getPointer() : induction->start;
  }
  source = pointer;
  return distance;
}

/// The symbol of `symbol + constant` or `constant - symbol`.
static std::optional<unsigned> matchLoneSymbol(const Polynomial &polynomial) {
  const auto &terms = polynomial.getTerms();
  if (terms.size() != 1 + terms.count({}))
    return std::nullopt;
  const auto &[symbols, factor] = *terms.rbegin();
  return symbols.size() == 1 ? std::optional(symbols.front()) : std::nullopt;
}

bool seemsNegative(SymbolList &symbols, const Polynomial &slope) {
  Interval range = symbols.getRange(slope);
  return range.low < 0 && (range.high <= 0 || slope.getTerms().rbegin()->second < 0);
}

LogicalResult UniformTests::add(SymbolList &symbols, ArrayRef<Polynomial> demands) {
  // A test of one symbol narrows its range, which may prove the others.
  SmallVector<Polynomial, 0> ordered(demands);
  llvm::sort(ordered, [](const Polynomial &a, const Polynomial &b) {
    auto weigh = [](const Polynomial &p) { return p.getTerms().size() - p.getTerms().count({}); };
    return std::pair(weigh(a), a.getConstantTerm()) < std::pair(weigh(b), b.getConstantTerm());
  });
  return success(llvm::all_of(
      ordered, [&](const Polynomial &demand) { return succeeded(addAtWorst(symbols, demand)); }));
}

/// Tests a demand at the corner of the iterations and trips where it is least.
LogicalResult UniformTests::addAtWorst(SymbolList &symbols, Polynomial demand) {
  if (symbols.getRange(demand).low >= 0)
    return success();
  Polynomial worst = symbols.keepOnly(demand, Scope::Block);
  demand = demand - worst;
  for (unsigned symbol = 0; symbol <= SymbolList::kTrip; ++symbol) {
    Polynomial slope = demand.getFactorOf(symbol);
    if (!symbols.isWithin(slope, Scope::Block))
      return failure();
    demand = demand - slope * Polynomial::symbol(symbol);
    if (slope == 0 || symbols.getRange(slope).low >= 0)
      continue;
    bool falls = seemsNegative(symbols, slope);
    if (failed(addAtWorst(symbols, falls ? -slope : slope)))
      return failure();
    if (falls)
      worst = worst + slope * (symbol == SymbolList::kTrip
                                   ? Polynomial::symbol(symbol)
                                   : Polynomial({}, symbols.getRange(symbol).high));
  }
  Interval range = symbols.getRange(worst);
  if (demand != 0 || range.high < 0)
    return failure();
  if (range.low >= 0)
    return success();

  if (std::optional<unsigned> symbol = matchLoneSymbol(worst)) {
    Interval own = symbols.getRange(*symbol);
    Number factor = worst.getTerms().rbegin()->second, constant = worst.getConstantTerm();
    narrow(symbols, *symbol,
           factor > 0 ? Interval{ceilDiv(-constant, factor), own.high}
                      : Interval{own.low, floorDiv(constant, -factor)});
    return success();
  }
  if (failed(preventOverflow(symbols, worst)))
    return failure();
  if (symbols.getRange(worst).low < 0)
    addTest(worst);
  return success();
}

void UniformTests::narrow(SymbolList &symbols, unsigned symbol, const Interval &range) {
  Interval old = symbols.getRange(symbol);
  if (range.low > old.low)
    addTest(Polynomial::symbol(symbol) - Polynomial({}, range.low));
  if (range.high < old.high)
    addTest(Polynomial({}, range.high) - Polynomial::symbol(symbol));
  symbols.setRange(symbol, {std::max(range.low, old.low), std::min(range.high, old.high)});
}

/// A test is computed in 64 bits, so its symbols are tested to be small enough for that.
LogicalResult UniformTests::preventOverflow(SymbolList &symbols, const Polynomial &test) {
  Polynomial variable = test - Polynomial({}, test.getConstantTerm());
  auto getMagnitude = [&](const Polynomial::Term &term) {
    return symbols.getRange(Polynomial(term.first, term.second)).getMagnitude();
  };
  // Sizes and strides are larger than block indices and trips.
  auto getExcess = [&](unsigned symbol) {
    return symbols.getRange(symbol).getMagnitude() *
           (symbols.getScope(symbol) == Scope::Launch ? 1 : 1024);
  };
  while (symbols.getRange(variable).getMagnitude() >= INT64_MAX) {
    const Polynomial::Term &largest =
        *std::ranges::max_element(variable.getTerms(), {}, getMagnitude);
    unsigned widest = *std::ranges::max_element(largest.first, {}, getExcess);
    Interval range = symbols.getRange(widest);
    Number limit = range.getMagnitude() / 2;
    if (limit < 64 || limit < range.low || -limit > range.high)
      return failure();
    narrow(symbols, widest, {-limit, limit});
  }
  return success();
}

void UniformTests::addTest(const Polynomial &test) {
  auto *alike =
      llvm::find_if(tests, [&](const Polynomial &old) { return (old - test).isConstant(); });
  if (alike == tests.end())
    tests.push_back(test);
  else if (test.getConstantTerm() < alike->getConstantTerm())
    *alike = test;
}

Value UniformTests::build(OpBuilder &builder, const SymbolList &symbols) const {
  PolynomialBuilder polynomials(builder, symbols, Scope::Block);
  if (symbols.getSerialLoop())
    polynomials.useLastTrip();
  Location loc = symbols.getLoop().getLoc();
  Value all;
  for (const Polynomial &test : tests) {
    // With the constant on its own side, neither side overflows.
    Polynomial variable = test - Polynomial({}, test.getConstantTerm());
    bool isUpperBound = variable.getTerms().rbegin()->second < 0;
    Number bound = isUpperBound ? test.getConstantTerm() : -test.getConstantTerm();
    Value value = polynomials.build(isUpperBound ? -variable : variable);
    Value holds = builder.createOrFold<arith::CmpIOp>(
        loc, isUpperBound ? arith::CmpIPredicate::sle : arith::CmpIPredicate::sge, value,
        polynomials.constant(std::clamp(bound, Number(INT64_MIN), Number(INT64_MAX))));
    all = all ? builder.createOrFold<arith::AndIOp>(loc, all, holds) : holds;
  }
  return all;
}

} // namespace mlir::tilec
