// Reading conditions and other small shapes of scalar IR.

#ifndef TILE_ANALYSIS_CONDITIONS_H
#define TILE_ANALYSIS_CONDITIONS_H

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <optional>

namespace mlir::tilec {

/// The claim that an `i1` has the given truth.
struct Claim {
  Value condition;
  bool truth = true;
};

/// Takes a claim apart through `and`, `or` and `not`, into claims that together equal it.
SmallVector<Claim> getConjuncts(Claim claim);

/// The comparison that a claim makes, with a false claim's predicate inverted, and turned so that
/// it is never a `gt` or `ge`.
struct Comparison {
  arith::CmpIPredicate predicate;
  Value lhs, rhs;

  bool isUnsigned() const;
  bool isStrict() const;
};
std::optional<Comparison> getComparison(Claim claim);

/// The condition of a `tile.guard` or an `scf.if`; null for any other op.
Value getBranchCondition(Operation *op);

/// The divisor, if `value` is `x - floordivsi(x, divisor) * divisor`; else null.
Value matchFloorModulus(Value value);

/// A value that an `scf.for` carries, inside the loop or after it, by adding a step each trip.
struct Induction {
  Operation *loop;
  Value start, step;
};
std::optional<Induction> matchInduction(Value value);

/// The bits of an integer type, with 64 for `index`.
unsigned getIntegerWidth(Type type);

/// Whether `value` is computed outside `op`.
bool isDefinedOutside(Value value, Operation *op);

} // namespace mlir::tilec

#endif
