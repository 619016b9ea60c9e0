// An axis of a tile, followed through all the loops, fragments and collectives that share it.

#ifndef TILE_ANALYSIS_TILEAXES_H
#define TILE_ANALYSIS_TILEAXES_H

#include "tile/Analysis/Accesses.h"

namespace mlir::tilec {

/// Nothing else touches its fragments, and each loop touches them only at its own index along the
/// axis. So the axis can be shortened or permuted, if that is done in all of them.
struct TileAxis {
  int64_t extent;
  /// Each with the number that the axis has there. For a collective, that is in its sources.
  SmallVector<std::pair<ParallelOp, unsigned>> loops;
  SmallVector<std::pair<AllocOp, unsigned>> fragments;
  SmallVector<std::pair<Operation *, unsigned>> collectives;

  /// The number of the axis in a buffer, if that is one of its fragments.
  std::optional<unsigned> findIn(Value buffer) const;
  /// Whether a use of a loop's index picks an element of one of the fragments.
  bool picksElement(OpOperand &use) const;
};

/// The axes that have at least one fragment. Those with layouts are left out.
SmallVector<TileAxis, 0> findTileAxes(Operation *root);

} // namespace mlir::tilec

#endif
