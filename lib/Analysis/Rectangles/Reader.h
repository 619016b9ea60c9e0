// Reads a loop's integers and pointers as polynomials.
//
// Sums and products that wrap still agree with their polynomial in all the bits they have. So a
// wrap matters only where a value is widened, compared or divided, and each such place adds a
// *demand*: a polynomial that must not be negative.

#ifndef TILE_LIB_ANALYSIS_RECTANGLES_READER_H
#define TILE_LIB_ANALYSIS_RECTANGLES_READER_H

#include "Symbols.h"

namespace mlir::tilec {

/// `position % bound`, read as `position`. The reader's caller must demand `position < bound`.
struct Wrap {
  Polynomial position, bound;
};

class PolynomialReader {
public:
  /// `indices`, which may be null or of another loop than the list's, are the symbols 0 and 1.
  PolynomialReader(SymbolList &symbols, ArrayRef<Value> indices);
  virtual ~PolynomialReader() = default;

  /// Equal to the value, as signed or as unsigned, where the demands are met.
  std::optional<Polynomial> readExact(Value value, bool isUnsigned = false);
  /// How many elements a pointer is past `source`, which it sets to an argument of the kernel.
  std::optional<Polynomial> readPointer(Value pointer, Value &source);

  /// Whether a block's own integer stays one symbol where it is cast. That spares the demand that
  /// it has not wrapped, but hides its terms from a mask that has them too.
  bool keepsCasts = false;
  SmallVector<Polynomial, 0> demands;
  SmallVector<Wrap, 0> wraps;

protected:
  struct Division {
    Value dividend, divisor;
    bool isRemainder;
  };

  /// For one that changes within the loop. This reads only remainders, as `wraps`.
  virtual std::optional<Polynomial> readDivision(const Division &division);

  SymbolList &symbols;

private:
  /// Agrees with the value in all its bits.
  std::optional<Polynomial> read(Value value);
  bool isIrregular(Value value);
  std::optional<Polynomial> expand(Value value);
  /// Only of a division by a constant that divides every term.
  std::optional<Polynomial> readQuotient(Operation *division);

  DenseMap<Value, std::optional<Polynomial>> known;
  unsigned depth = 0;
};

/// A slope of unknown sign is nearly always a stride, which is positive.
bool seemsNegative(SymbolList &symbols, const Polynomial &slope);

/// Demands, as tests that a block can make before its serial loop.
class UniformTests {
public:
  /// Fails unless each demand is proved, or linear in the loop's indices and the trip's number.
  LogicalResult add(SymbolList &symbols, ArrayRef<Polynomial> demands);

  bool empty() const { return tests.empty(); }
  ArrayRef<Polynomial> get() const { return tests; }
  /// Null if there is none.
  Value build(OpBuilder &builder, const SymbolList &symbols) const;

private:
  LogicalResult addAtWorst(SymbolList &symbols, Polynomial demand);
  void narrow(SymbolList &symbols, unsigned symbol, const Interval &range);
  LogicalResult preventOverflow(SymbolList &symbols, const Polynomial &test);
  void addTest(const Polynomial &test);

  /// None may be negative. In them, the trip is the last.
  SmallVector<Polynomial, 0> tests;
};

} // namespace mlir::tilec

#endif
