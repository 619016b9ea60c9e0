// Loops that read a slice of a product's result.

#ifndef TILE_LIB_TRANSFORMS_GEMM_SLICES_H
#define TILE_LIB_TRANSFORMS_GEMM_SLICES_H

#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// Lets such a loop run over the whole result, so that each element is read by the thread that
/// holds it, and no copy in shared memory is needed.
///
///     tile.parallel (%i) in (16) { body(%i, %c[%i + %start]) }
///
/// becomes
///
///     tile.parallel (%j) in (32) { if 0 <= %j - %start < 16: body(%j - %start, %c[%j]) }
void widenToAccumulator(ParallelOp loop);

} // namespace mlir::tilec

#endif
