// Recognises an access in a block-wide loop of two axes as a rectangle of a tensor that the launch
// can describe, so that a copy engine can move it.

#ifndef TILE_ANALYSIS_RECTANGLES_H
#define TILE_ANALYSIS_RECTANGLES_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Analysis/Accesses.h"

#include <memory>

namespace mlir::tilec {

/// Whether a value is the constant that the hardware fills with, which a negative zero is not.
bool isZeroBits(Value value);

/// The operands of a `tile.tensor_map`. Axes go from the innermost, which is contiguous.
struct TensorDescription {
  /// An array argument of the kernel.
  Value source;
  SmallVector<Value> extents;
  /// In elements, for each axis but the first.
  SmallVector<Value> strides;
  /// Only patches have these.
  SmallVector<Value> corners;
  SmallVector<int64_t> steps;

  TensorMapOp buildMap(ImplicitLocOpBuilder &builder, int64_t columns, int64_t rows,
                       int64_t swizzleBytes) const;
};

/// Where its condition holds, the access touches the elements of the tensor from `buildStart` on,
/// and is masked exactly where they lie outside it. The loop spans the tensor's axes 0 and 1.
/// A copy may instead be a rectangle of the tensor's matrix of patches, as in a convolution. Its
/// rows then go through the axes 1 to 3, and must all be in one box.
///
/// It refers to the values that the loops use, so build all that is needed before erasing any.
class Rectangle {
public:
  /// For a loop that only fills the last two axes of a buffer from global memory, with zeros where
  /// it is masked. The buffer's last axis is the tensor's axis 0. `serial` is the loop around it
  /// whose trips are to be told apart, or null. On failure, `obstacle` says why, for a remark.
  static std::optional<Rectangle> ofCopy(ParallelOp copy, scf::ForOp serial, StringRef &obstacle);

  /// For a store or an atomic in global memory, whatever else its loop does.
  static std::optional<Rectangle> ofStore(ParallelOp loop, const Access &store,
                                          StringRef &obstacle);

  /// From 2 to 5.
  unsigned getRank() const;
  /// The loop's axis that goes along the tensor's axis 0.
  unsigned getContiguousLoopAxis() const;
  /// The loop's extents, in the tensor's order, and then ones. A map may take smaller boxes.
  SmallVector<int64_t> getShape() const;

  /// Whether its rows may be unaligned, so that the map must be of a copy. Never for a store.
  bool needsRepacking() const;
  /// The builder must be in the kernel's prologue. If the kernel has a guess, this also has the
  /// launch check what would have been the condition, where it can.
  TensorDescription buildTensor(OpBuilder &builder) const;

  /// The coordinates of the first element, as `index` values that fit 32 bits with the shape added.
  /// `trip` is an `index` that counts the trips of the serial loop from 0, or null if there is no
  /// such loop. Only values from before that loop are used. For patches, the tap follows.
  SmallVector<Value> buildStart(OpBuilder &builder, Value trip) const;

  bool hasCondition() const;
  /// One `i1` for all trips, which is the same in all of a block's threads; null if there is none.
  /// Only values from before the serial loop are used.
  Value buildCondition(OpBuilder &builder) const;

  struct Parts;

private:
  explicit Rectangle(std::shared_ptr<const Parts> parts) : parts(std::move(parts)) {}

  std::shared_ptr<const Parts> parts;
};

/// Marks the fact that the argument of this number is within the limits below if it is a memref. No
/// rectangle is found in an array until a launch, which can pass maps, has bound it.
constexpr StringLiteral kMappableAttr = "tile.mappable";
/// Marks such a fact if it also says that unaligned rows are worth repacking.
constexpr StringLiteral kRepackableAttr = "tile.repackable";
constexpr int64_t kMaxMappedExtent = int64_t{1} << 30;
constexpr int64_t kMaxMappedStride = int64_t{1} << 36;

/// A copy may wrap round to the first rows or columns where the stores of its results are masked.
/// This notes that on the loop, for `ofCopy`, before the stores take a form that hides it.
void markUnusedWraps(ParallelOp copy);

/// The arguments that should be multiples of 16 bytes' worth of elements, for the rows that a
/// pointer goes through to be aligned.
SmallVector<Quantity> findUnalignedFactors(ParallelOp loop, const Access &access);

/// What a load in a serial loop reads, as `index` values. The axes are in no order.
struct TensorReads {
  SmallVector<Value> extents;
  /// One for each axis.
  SmallVector<Value> strides;
  /// Null if the launch does not know them.
  Value trips;
};

/// Builds them in the prologue. Nothing if the launch does not know a bound for each axis.
std::optional<TensorReads> buildTensorReads(OpBuilder &builder, ParallelOp loop,
                                            const Access &load);

} // namespace mlir::tilec

#endif
