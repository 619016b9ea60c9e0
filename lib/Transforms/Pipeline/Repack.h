#ifndef TILE_LIB_TRANSFORMS_PIPELINE_REPACK_H
#define TILE_LIB_TRANSFORMS_PIPELINE_REPACK_H

#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// Names a kernel that copies the map's tensor to aligned rows, and adds it if the module lacks it.
void addRepacking(TensorMapOp map);

} // namespace mlir::tilec

#endif
