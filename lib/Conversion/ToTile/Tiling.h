#ifndef TILE_LIB_CONVERSION_TOTILE_TILING_H
#define TILE_LIB_CONVERSION_TOTILE_TILING_H

#include "KernelBuilder.h"

namespace mlir::tilec::upstream {

/// Some dimensions of an iteration space. The last varies fastest.
using Dims = SmallVector<unsigned>;

/// A constant that an index of a kernel never exceeds, as where a tile's size is a minimum.
std::optional<int64_t> findBound(Value index);

/// Whether `index < limit`, for an index that is known to be below `known`. Null if that is
/// certain.
Value isBelow(KernelBuilder &builder, Value index, Value limit, int64_t known);

/// Cuts an iteration space into tiles. Each `enter` moves the builder into what it makes.
class Tiling {
public:
  struct Point {
    /// Its place in a buffer that `allocate` made for the same dimensions.
    SmallVector<Value> local;
    /// Its index along every dimension of the space.
    SmallVector<Value> indices;
    /// Null if every point of the tile is within the space.
    Value inside;
  };

  /// Tiles start as single points.
  Tiling(KernelBuilder &builder, ArrayRef<Value> extents);

  int64_t getSize(unsigned dim) const { return sizes[dim]; }
  void setSize(unsigned dim, int64_t size) { sizes[dim] = size; }
  /// The most that the extent can be, or INT64_MAX.
  int64_t getBound(unsigned dim) const { return findBound(extents[dim]).value_or(INT64_MAX); }
  /// Shares about `elements` among dimensions, from the last. One that is too long to take whole
  /// gets at most `cut`, unless it is the first.
  void share(ArrayRef<unsigned> dims, int64_t elements, int64_t cut);
  /// The sizes for points that are independent, and that each run a loop if `areLong`.
  void shareForPoints(ArrayRef<unsigned> dims, bool areLong);

  /// Each tile gets a block, or a trip of serial loops.
  void enterGrid(ArrayRef<unsigned> dims, int64_t threads = kDefaultThreads);
  void enterLoops(ArrayRef<unsigned> dims);
  /// A parallel loop over the current tile's points.
  Point enterTile(ArrayRef<unsigned> dims);

  /// The dimensions along which a tile has more than one point. Only they are axes of its buffers.
  Dims getAxes(ArrayRef<unsigned> dims) const;
  Value allocate(ArrayRef<unsigned> dims, Type element, Space space, StringRef label);

private:
  SmallVector<int64_t> getShape(ArrayRef<unsigned> dims) const;
  Value countTiles(unsigned dim);

  KernelBuilder &builder;
  SmallVector<Value> extents, origins;
  SmallVector<int64_t> sizes;
};

} // namespace mlir::tilec::upstream

#endif
