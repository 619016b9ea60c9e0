// Rewrites of tile ops into upstream ones, which every target uses.

#ifndef TILE_TRANSFORMS_LOWERING_H
#define TILE_TRANSFORMS_LOWERING_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// Moves the body of an op that has no results to before `place`, and erases the op.
void dissolve(RewriterBase &rewriter, Operation *op, Operation *place, ValueRange arguments);

/// Replaces a `tile.guard` by an `scf.if`.
void lowerGuard(RewriterBase &rewriter, GuardOp guard);

/// Replaces a `tile.parallel` by a nest of `scf.for`. Returns the innermost, which is the last
/// axis.
scf::ForOp serialize(RewriterBase &rewriter, ParallelOp loop);

} // namespace mlir::tilec

#endif
