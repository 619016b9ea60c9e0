// Which element of a buffer each iteration of a loop touches, where that is regular enough for a
// layout to pass from the one to the other.

#ifndef TILE_ANALYSIS_ELEMENTMAP_H
#define TILE_ANALYSIS_ELEMENTMAP_H

#include "tile/Analysis/Accesses.h"

namespace mlir::tilec {

/// The buffer's row-major order is that of some of the loop's axes. This covers own elements,
/// broadcasts, transposes and reshapes. An access outside any loop is in one of no axes.
class ElementMap {
public:
  /// Nothing for any other access, such as an atomic, or one that may be out of range.
  static std::optional<ElementMap> of(const Access &access);

  /// Whether no two iterations touch one element.
  bool isOneToOne() const { return countElements(loopShape) == countElements(bufferShape); }
  bool isReshape() const { return squeeze(getKeptShape()) != squeeze(bufferShape); }
  /// Unless it is a reshape: the loop's axis for each of the buffer's, or none if that has
  /// extent 1.
  SmallVector<int> getLoopAxes() const;

  std::vector<int64_t> apply(ArrayRef<int64_t> iteration) const;

  /// The layout that puts each element in the threads that touch it, if there is one.
  std::optional<::tile::Layout> toBuffer(const ::tile::Layout &ofLoop) const;
  /// The reverse, for a map that is one to one.
  std::optional<::tile::Layout> toLoop(const ::tile::Layout &ofBuffer) const;

  bool operator==(const ElementMap &) const = default;

private:
  bool matchIndices(const Access &access, ParallelOp loop);
  bool matchRowMajor(const Access &access, ParallelOp loop);
  SmallVector<int64_t> getKeptShape() const;

  /// Slowest first, and none of extent 1.
  SmallVector<int> axes;
  SmallVector<int64_t> loopShape, bufferShape;
};

} // namespace mlir::tilec

#endif
