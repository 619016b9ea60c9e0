// Which way round a product's operands lie in shared memory.

#ifndef TILE_LIB_TRANSFORMS_GEMM_ORIENTATION_H
#define TILE_LIB_TRANSFORMS_GEMM_ORIENTATION_H

#include "Operand.h"

namespace mlir::tilec {

/// Whether the product's unit can read the operand if its rows run across the depth.
bool mayLieAcross(Operand operand);

/// Swaps the last two axes of a buffer, in all its accesses and in these uses by products.
void swapAxes(AllocOp buffer, ArrayRef<Operand> uses);

/// Does that if a unit needs it, or else if the buffer's rows then run as the global memory does
/// that fills it. It has no other users.
void orient(AllocOp buffer, ArrayRef<Operand> uses);

} // namespace mlir::tilec

#endif
