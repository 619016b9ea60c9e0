// The rewrites of tile-define-arithmetic. Each builds in front of the op and returns the value
// that replaces it, or null if the op is right as it stands.

#ifndef TILE_CONVERSION_SCALARS_DEFINEARITHMETIC_H
#define TILE_CONVERSION_SCALARS_DEFINEARITHMETIC_H

#include "ScalarBuilder.h"

namespace mlir::tilec {

inline constexpr StringLiteral kDefinedAttrName = "tile.defined";

/// Records that the code around the op that defines `value` has made it safe.
inline Value markDefined(Value value) {
  value.getDefiningOp()->setDiscardableAttr(kDefinedAttrName, UnitAttr::get(value.getContext()));
  return value;
}

/// Divisions, remainders and shifts.
Value defineIntegerOp(Operation *op);

/// Conversions from and to floats, and minimum and maximum.
Value defineFloatOp(Operation *op);

} // namespace mlir::tilec

#endif
