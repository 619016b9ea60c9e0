// The two ways in which a block's threads share a reduction.

#ifndef TILE_LIB_CONVERSION_TOTILE_REDUCTIONS_H
#define TILE_LIB_CONVERSION_TOTILE_REDUCTIONS_H

#include "StructuredOp.h"

namespace mlir::tilec::upstream {

/// An output that is updated as `output = combine(output, term)`, in any order.
struct Accumulation {
  Operation *combiner;
  Value term;
  /// In the type that the terms are combined in, which may be wider than the output's.
  TypedAttr identity;

  Value combine(KernelBuilder &builder, Value a, Value b) const;
  /// The output's new element, from its old one and the combination of all terms.
  Value finish(KernelBuilder &builder, Value initial, Value total) const;
};

/// One for each output, or none if some output is updated in another way.
SmallVector<Accumulation> matchAccumulations(const StructuredOp &op);

/// Chooses the tile of a reduction, and gives all its dimensions in the order of a tile's axes.
Dims tileReduction(const StructuredOp &op, Tiling &tiling);

/// Reduces the current tile of parallel dimensions. Gives a fragment of totals for each output.
SmallVector<Value> emitReduction(KernelBuilder &builder, const StructuredOp &op,
                                 ArrayRef<Accumulation> accumulations, Tiling &tiling,
                                 ArrayRef<unsigned> order);

/// A sum of products that `tile.gemm` can do.
struct Product {
  /// The first does not vary along the columns, nor the second along the rows.
  std::array<Value, 2> factors;
  unsigned row, column, depth;
  Type sumType;

  static std::optional<Product> match(const StructuredOp &op, const Accumulation &sum);

  /// Chooses the tile unless it is `given`. Gives the number of threads that suits it.
  int64_t chooseTile(const StructuredOp &op, Tiling &tiling, ArrayRef<int64_t> given) const;
  /// Gives a fragment of the current tile's sums.
  Value emit(KernelBuilder &builder, const StructuredOp &op, Tiling &tiling) const;
};

} // namespace mlir::tilec::upstream

#endif
