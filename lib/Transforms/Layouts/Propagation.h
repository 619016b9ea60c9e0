#ifndef TILE_LIB_TRANSFORMS_LAYOUTS_PROPAGATION_H
#define TILE_LIB_TRANSFORMS_LAYOUTS_PROPAGATION_H

#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// Spreads the layouts that are fixed already, from loop to fragment and from fragment to loop.
/// Then the largest loop that has none takes the one that suits its memory, and so on. Nothing is
/// ever changed once set, so conflicts may remain. Each collective must have fragments of its own.
void propagateLayouts(GroupOp group);

} // namespace mlir::tilec

#endif
