#ifndef TILE_CONVERSION_SCALARS_FASTMATH_H
#define TILE_CONVERSION_SCALARS_FASTMATH_H

#include "ScalarBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::tilec {

/// Whether an op is on a GPU that can approximate it, and its flags allow that.
bool mayApproximate(Operation *op);

/// The GPU's approximation of such an op, on one f32 element of each operand.
Value approximate(ScalarBuilder &b, Operation *op, ValueRange operands);

/// For one that will be approximated. With the flag `contract`, an argument of `a * b + c` or
/// `a * b - c` is rounded only once. The instruction flushes subnormals, so nothing else needs to.
void simplifyAround(math::Exp2Op op);

} // namespace mlir::tilec

#endif
