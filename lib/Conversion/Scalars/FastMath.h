#ifndef TILE_CONVERSION_SCALARS_FASTMATH_H
#define TILE_CONVERSION_SCALARS_FASTMATH_H

#include "ScalarBuilder.h"

namespace mlir::tile {

/// Whether an op is on a GPU that can approximate it, and its flags allow that.
bool mayApproximate(Operation *op);

/// The GPU's approximation of such an op, on one f32 element of each operand.
Value approximate(ScalarBuilder &b, Operation *op, ValueRange operands);

} // namespace mlir::tile

#endif
