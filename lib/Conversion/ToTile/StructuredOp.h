#ifndef TILE_LIB_CONVERSION_TOTILE_STRUCTUREDOP_H
#define TILE_LIB_CONVERSION_TOTILE_STRUCTUREDOP_H

#include "Tiling.h"

namespace mlir::tilec::upstream {

/// A memref or a scalar that a structured op takes.
struct Operand {
  Value value;
  /// From a point to the element's indices.
  AffineMap map;
  /// The element in the op's body. Null if the body has none.
  Value element;

  bool isMemory() const { return isa<MemRefType>(value.getType()); }
  /// The dimensions that its axes walk, in their order.
  Dims getDims() const;
};

/// The part of a body that some of its values need.
struct Slice {
  SmallVector<Operation *> ops;
  SmallVector<const Operand *> operands;
  /// The dimensions along which the values may vary.
  llvm::SmallDenseSet<unsigned> dims;
};

/// A linalg op in its generic form, or a `memref.copy`.
struct StructuredOp {
  Operation *op = nullptr;
  SmallVector<Operand> inputs, outputs;
  /// Null for a copy, whose one result is its input.
  Block *body = nullptr;
  /// The new element of each output.
  SmallVector<Value> results;
  Dims parallel, reduced;
  /// Each `linalg.index`, with its dimension.
  DenseMap<Value, unsigned> indices;
  /// The memrefs that the body loads from or measures by itself.
  SmallVector<Value> captured;

  /// Whether `op` is of a kind to be converted, or else remarked on.
  static bool isCandidate(Operation *op);
  /// Nothing, and a fault, if no kernel can do what the candidate does.
  static std::optional<StructuredOp> read(Operation *op, Fault &fault);

  auto getOperands() const { return llvm::concat<const Operand>(inputs, outputs); }
  bool isOutput(const Operand &operand) const {
    return &operand >= outputs.begin() && &operand < outputs.end();
  }
  /// Whether the op needs the elements that the operand had before.
  bool reads(const Operand &operand) const;
  /// Gives dimension `d` the number `numbers[d]`, in a space of `count`.
  void renumber(ArrayRef<unsigned> numbers, unsigned count);

  Slice slice(ValueRange wanted) const;
  /// Builds values of the body at a point. `held` has elements that stand in for those in memory.
  SmallVector<Value> compute(KernelBuilder &builder, ValueRange wanted, ValueRange point,
                             const DenseMap<Value, Value> &held = DenseMap<Value, Value>()) const;
};

} // namespace mlir::tilec::upstream

#endif
