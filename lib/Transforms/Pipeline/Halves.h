#ifndef TILE_LIB_TRANSFORMS_PIPELINE_HALVES_H
#define TILE_LIB_TRANSFORMS_PIPELINE_HALVES_H

#include "Pipeline.h"

namespace mlir::tilec {

/// If a trip's one product has its first operand unpacked in registers, cuts both along the depth,
/// so that each half is unpacked while the product of the other runs. The buffers must be
/// rings by now, and the copies gone.
///
/// Returns the first half's product, or null. The caller must keep that in flight, and follow it
/// with a wait for the one before.
GemmOp splitUnpackedProduct(const Pipeline &pipeline, int64_t stages);

} // namespace mlir::tilec

#endif
