// Operands that a loop makes from narrow codes, such as quantized weights.

#ifndef TILE_LIB_TRANSFORMS_GEMM_UNPACKING_H
#define TILE_LIB_TRANSFORMS_GEMM_UNPACKING_H

#include "Operand.h"
#include "Units.h"
#include "tile/Analysis/Accesses.h"

namespace mlir::tilec {

/// A loop whose only effect is to fill one operand of one product. It reads a matrix of integers or
/// 8-bit floats, and no other matrix.
struct Unpacking {
  ParallelOp loop;
  memref::StoreOp store;
  Operand operand;

  static std::optional<Unpacking> of(Operand operand);

  /// The loop's axis that goes along the product's depth.
  unsigned getDepthAxis() const;

  /// Has the loop find its codes in shared memory, where a pipeline can put them, and its scales
  /// too. Then any layout suits it.
  void readFromShared() const;

  /// Makes the operand `a`, with its rows along the depth, if each warp then has whole rows of it,
  /// and the registers for them. `b` gets there by transposing the product. Returns whether it is
  /// so now.
  bool makeFirstOperand(int64_t threads);

  /// Has each thread unpack the elements that it gives the tensor cores.
  void keepInRegisters(const Tiling &tiling) const;
};

/// Whether a value in a loop is computed from one of its indices.
bool followsAxis(Value value, ParallelOp loop, unsigned axis);

// StageLoads.cpp
/// Moves the loop's loads from global memory to loops of their own, which fill shared buffers.
void stageLoads(const Unpacking &unpacking);

} // namespace mlir::tilec

#endif
