// Turns the steps of a product into one thread's code. Each emits before the op and leaves it.

#ifndef TILE_LIB_TRANSFORMS_GEMM_EMIT_H
#define TILE_LIB_TRANSFORMS_GEMM_EMIT_H

#include "../Distribute/ThisThread.h"
#include "Units.h"

namespace mlir::tilec {

/// Checks that an op that `isProductStep` has been laid out.
LogicalResult checkProductStep(Operation *op);

/// Replaces such an op.
void emitProductStep(Operation *op, const ThisThread &thread);

void emitOnThreads(GemmOp gemm, const ThisThread &thread);
void emitOnWarps(GemmOp gemm, const Tiling &tiling, const ThisThread &thread);
void emitOnWarpgroups(GemmOp gemm, const Tiling &tiling, const ThisThread &thread);

void emitStore(StoreFragmentOp store, const ThisThread &thread);
void emitSend(SendFragmentOp send, const ThisThread &thread);

/// Loads `count` registers from `first` on.
SmallVector<Value> loadRegisters(IndexBuilder &builder, Value registers, int64_t first,
                                 int64_t count);
void storeRegisters(IndexBuilder &builder, Value registers, ValueRange values);

/// Loads `count` words from `first` on, each made of two 16-bit registers.
SmallVector<Value> loadWords(IndexBuilder &builder, Value registers, int64_t first, int64_t count);

/// The coordinates of the first element of this thread's warp.
SmallVector<Value> locateWarp(IndexBuilder &builder, const ::tile::Layout &layout,
                              const ThisThread &thread);

} // namespace mlir::tilec

#endif
