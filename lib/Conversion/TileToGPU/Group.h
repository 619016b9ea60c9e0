// The parts of a distributed group that need the hardware.

#ifndef TILE_LIB_CONVERSION_TILETOGPU_GROUP_H
#define TILE_LIB_CONVERSION_TILETOGPU_GROUP_H

#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// Fragments and local buffers become stack slots, which LLVM turns into registers. Shared buffers
/// become views of the group's part of the block's memory.
LogicalResult lowerBuffers(RewriterBase &rewriter, GroupOp group);

/// Lowers asynchronous copies, signals and the producer, and the barriers of a group that has one.
void lowerPipelines(GroupOp group);

/// Lowers barriers and shuffles.
LogicalResult lowerCooperation(RewriterBase &rewriter, GroupOp group);

} // namespace mlir::tilec

#endif
