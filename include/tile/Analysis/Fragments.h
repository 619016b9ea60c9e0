// When a buffer can live in registers: if each thread touches only elements that it holds.

#ifndef TILE_ANALYSIS_FRAGMENTS_H
#define TILE_ANALYSIS_FRAGMENTS_H

#include "tile/Analysis/Accesses.h"

#include "llvm/ADT/SetVector.h"

namespace mlir::tilec {

/// The block-wide loop around `op`, or null.
ParallelOp getBlockWideLoop(Operation *op);

/// That loop, or else `op` itself: what the block does as one step.
Operation *getBlockStep(Operation *op);

/// A `tile.gemm`, an op that takes its result away, or a wait for either. These work on whole
/// fragments, in the layouts that they have been given.
inline bool isProductStep(Operation *op) {
  return isa<GemmOp, WaitGemmsOp, StoreFragmentOp, SendFragmentOp, WaitBoxesOp>(op);
}

/// Whether a user of a buffer touches it then and there, and gives it no other name.
inline bool isDirectUse(Operation *user) {
  return Access::of(user) || Collective::of(user) || isProductStep(user);
}

/// Whether the access is to a buffer with the shape of its loop, at the iteration's coordinates.
/// Axes of extent 1 do not count.
bool isOwnElement(const Access &access);

/// Whether a step, or each arm of a branch, writes every element of a buffer before it reads any.
bool overwrites(Operation *op, AllocOp buffer);

/// The fragments that a loop touches.
SmallVector<AllocOp> collectFragments(ParallelOp loop);

/// The fragments of which a step, under its layout, would not find each element in its own thread,
/// or would not update every copy.
llvm::SetVector<AllocOp> findOutOfReach(Operation *step);

} // namespace mlir::tilec

#endif
