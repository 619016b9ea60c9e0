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

/// A CPU's.
constexpr int64_t kCacheLineBytes = 64;

/// Has each loop that only computes on long rows fetch those that the loops around it will touch.
/// `prefetch` is given an address as an index, which may be outside every array.
void prefetchRows(GridOp grid, function_ref<void(OpBuilder &, Value)> prefetch);

} // namespace mlir::tilec

#endif
