// The unknowns of the polynomials that describe one parallel loop: its two indices, the number of
// the serial loop's trip, and whatever else is the same in all its iterations.

#ifndef TILE_LIB_ANALYSIS_RECTANGLES_SYMBOLS_H
#define TILE_LIB_ANALYSIS_RECTANGLES_SYMBOLS_H

#include "Polynomial.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "tile/Analysis/Lanes.h"

namespace mlir::tilec {

/// What a value is the same throughout, from the widest.
enum class Scope : uint8_t { Launch, Block, Trip, Iteration };

/// Both ends belong to it.
struct Interval {
  Polynomial::Number low, high;

  Polynomial::Number getMagnitude() const { return std::max(abs(low), abs(high)); }
};

/// A quotient or a remainder that the loop need not compute itself.
struct Derivation {
  Polynomial dividend, divisor;
  bool isRemainder;

  bool operator==(const Derivation &) const = default;
};

class SymbolList {
public:
  /// The loop's indices are the symbols 0 and 1.
  static constexpr unsigned kTrip = 2;
  static constexpr int64_t kMaxDivided = (int64_t{1} << 30) - 1;

  /// `serial` may be null.
  SymbolList(ParallelOp loop, scf::ForOp serial);

  ParallelOp getLoop() const { return loop; }
  scf::ForOp getSerialLoop() const { return serial; }
  IndexFacts &getFacts() { return facts; }

  /// `Launch` is what the prologue can compute, and `Block` what can be computed before the serial
  /// loop. `Trip` takes the trip's number too.
  Scope findScope(Value value, unsigned depth = 0);
  /// How the serial loop advances a value by a step that stays the same, if it does.
  std::optional<Induction> findInduction(Value value, unsigned depth = 0);

  /// A symbol for the quantity, or its value if that is known. It must not vary by iteration.
  Polynomial get(Quantity quantity);

  /// A symbol with no quantity, which no test may hold. The caller answers for both operands being
  /// at most `kMaxDivided`, the dividend at least 0 and the divisor at least 1.
  unsigned derive(const Derivation &derivation);

  size_t size() const { return symbols.size(); }
  const std::optional<Derivation> &getDerivation(unsigned symbol) const {
    return symbols[symbol].derivation;
  }
  Quantity getQuantity(unsigned symbol) const { return symbols[symbol].quantity; }
  Scope getScope(unsigned symbol) const { return symbols[symbol].scope; }
  bool isWithin(const Polynomial &polynomial, Scope scope) const;
  Polynomial keepOnly(const Polynomial &polynomial, Scope scope) const;

  Interval getRange(unsigned symbol);
  Interval getRange(const Polynomial &polynomial);
  /// The caller answers for the symbol staying in this range.
  void setRange(unsigned symbol, const Interval &range) { symbols[symbol].range = range; }

  /// Whether it is proved to be a multiple. Of its symbols, only powers of two are known.
  bool isMultiple(const Polynomial::Term &term, int64_t divisor);
  bool isMultiple(const Polynomial &polynomial, int64_t divisor);

private:
  struct Symbol {
    Quantity quantity;
    Scope scope;
    std::optional<Interval> range;
    std::optional<Derivation> derivation;
  };

  Scope classify(Value value, unsigned depth);
  Interval measure(Quantity quantity);

  ParallelOp loop;
  scf::ForOp serial;
  IndexFacts facts;
  LaneAnalysis lanes;
  SmallVector<Symbol, 0> symbols;
  DenseMap<Value, Scope> scopes;
};

/// Builds polynomials as `i64` arithmetic, which wraps.
class PolynomialBuilder {
public:
  /// With the scope `Launch`, it builds in the prologue. `trip` is an `index`, or null.
  PolynomialBuilder(OpBuilder &builder, const SymbolList &symbols, Scope scope, Value trip = {});

  Value build(const Polynomial &polynomial);
  Value constant(const Polynomial::Number &number);
  Value toIndex(Value value);
  /// From now on the trip is the serial loop's last, or 0 if it has none.
  void useLastTrip();

private:
  Value buildSymbol(unsigned symbol);
  Value buildDerived(const Derivation &derivation);
  Value recompute(Value value);
  Value convert(Value value, Type type);

  OpBuilder &builder;
  const SymbolList &symbols;
  Location loc;
  Scope scope;
  Value trip;
  IRMapping copies;
};

} // namespace mlir::tilec

#endif
