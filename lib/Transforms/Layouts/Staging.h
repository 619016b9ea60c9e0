// Passing a fragment's elements between threads, through shared memory.

#ifndef TILE_LIB_TRANSFORMS_LAYOUTS_STAGING_H
#define TILE_LIB_TRANSFORMS_LAYOUTS_STAGING_H

#include "../IndexBuilder.h"

#include "llvm/ADT/SetVector.h"

namespace mlir::tile {

/// Builds a loop that copies one buffer to another whose shape is the same, give or take axes of
/// extent 1. It takes the layout of whichever has one.
void copyBuffer(IndexBuilder &builder, AllocOp from, AllocOp to);

/// Lets each of `steps` work on a copy of the fragment, since it needs elements that other threads
/// hold.
void stage(AllocOp fragment, const llvm::SetVector<Operation *> &steps);

} // namespace mlir::tile

#endif
