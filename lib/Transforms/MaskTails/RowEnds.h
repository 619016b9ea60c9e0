// Where the data along a tile's axis ends, when the tile is longer than its row.

#ifndef TILE_LIB_TRANSFORMS_MASKTAILS_ROWENDS_H
#define TILE_LIB_TRANSFORMS_MASKTAILS_ROWENDS_H

#include "tile/Analysis/TileAxes.h"

namespace mlir::tilec {

/// The bounds of the masks and arrays that cut off the axis itself. None if a shorter axis could
/// not be made, or would save little.
SmallVector<Quantity> findRowEnds(const TileAxis &axis);

/// The lengths that an axis may be cut to, rising. Each can cost a variant.
SmallVector<int64_t> listTrimmedExtents(int64_t extent);

} // namespace mlir::tilec

#endif
