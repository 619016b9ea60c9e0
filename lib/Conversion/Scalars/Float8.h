// The 8-bit floats. LLVM has no type for them and holds each as an i8, so whatever reads one as a
// number is spelled out first.

#ifndef TILE_CONVERSION_SCALARS_FLOAT8_H
#define TILE_CONVERSION_SCALARS_FLOAT8_H

#include "mlir/IR/Operation.h"

namespace mlir::tilec {

/// Makes each op on 8-bit floats compute in f32 and round once, which leaves only conversions.
void widenFloat8Arithmetic(Operation *root);

/// Turns those conversions into integer arithmetic or, with `hasInstructions`, into the GPU's own,
/// which take two elements at a time.
void lowerFloat8Conversions(Operation *root, bool hasInstructions);

} // namespace mlir::tilec

#endif
