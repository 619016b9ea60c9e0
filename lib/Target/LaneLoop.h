// Scalar code for the lanes of a vector that its mask selects.

#ifndef TILE_LIB_TARGET_LANELOOP_H
#define TILE_LIB_TARGET_LANELOOP_H

#include "llvm/IR/IRBuilder.h"

namespace tile {

/// An integer with a bit for each lane of a mask.
llvm::Value *emitLaneBits(llvm::IRBuilder<> &builder, llvm::Value *mask);

/// Stack memory for a vector, so that a loop can index its lanes.
llvm::Value *allocateLanes(llvm::Function &function, llvm::Type *vector);

/// A loop over the set bits, of which there may be none. `emitBody` gets a bit's number as an i64.
/// The builder must be at an instruction, and stays at it.
void emitLaneLoop(llvm::IRBuilder<> &builder, llvm::Value *bits,
                  llvm::function_ref<void(llvm::Value *lane)> emitBody);

} // namespace tile

#endif
