// Passing a fragment's elements between threads, through shared memory.

#ifndef TILE_LIB_TRANSFORMS_LAYOUTS_STAGING_H
#define TILE_LIB_TRANSFORMS_LAYOUTS_STAGING_H

#include "../IndexBuilder.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::tilec {

/// Builds a loop that copies one buffer to another whose shape is the same, give or take axes of
/// extent 1. It takes the layout of whichever has one.
void copyBuffer(IndexBuilder &builder, AllocOp from, AllocOp to);

/// For each fragment, the steps that need elements of it which other threads hold.
using Conflicts = llvm::MapVector<AllocOp, llvm::SetVector<Operation *>>;

/// Lets each of those steps work on a copy of the fragment.
void stage(GroupOp group, const Conflicts &conflicts);

} // namespace mlir::tilec

#endif
