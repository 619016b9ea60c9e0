// When the contents of a block's buffers matter.

#ifndef TILE_ANALYSIS_LIFETIMES_H
#define TILE_ANALYSIS_LIFETIMES_H

#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// The block's steps are numbered in the order of the text. A parallel loop is one step.
struct Lifetime {
  AllocOp buffer;
  int64_t first, last;

  bool overlaps(const Lifetime &other) const { return first <= other.last && other.first <= last; }
};

/// A buffer lives from its first use to its last, and through any loop that comes back to it.
SmallVector<Lifetime> findLifetimes(Operation *root, Space space);

/// The most bytes that fragments keep from one step of the block to the next.
int64_t countLiveBytes(Operation *root);

} // namespace mlir::tilec

#endif
