// Turns products of tiles into products of buffers.

#ifndef TILE_LIB_TRANSFORMS_BUFFERS_DOTSTOGEMMS_H
#define TILE_LIB_TRANSFORMS_BUFFERS_DOTSTOGEMMS_H

#include "ElementBuilder.h"

namespace mlir::tilec {

/// Rewrites `sum + dot(a, b, 0)` as `dot(a, b, sum)`.
void absorbAddition(DotOp dot);

/// Builds the `tile.gemm` for a dot at the builder's place, and binds the result to its buffer.
/// That is the buffer of a tile which only the addend reads, if there is one.
void convertDot(DotOp dot, IndexBuilder &builder, ElementBuilder &elements);

} // namespace mlir::tilec

#endif
