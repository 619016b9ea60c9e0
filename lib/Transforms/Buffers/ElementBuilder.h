// Computes the elements of tiles, one coordinate at a time.
//
// Most tiles are never stored: an elementwise op is redone on its operands' elements, and a
// broadcast, reshape or permute only changes the coordinates. The others are given a buffer.

#ifndef TILE_LIB_TRANSFORMS_BUFFERS_ELEMENTBUILDER_H
#define TILE_LIB_TRANSFORMS_BUFFERS_ELEMENTBUILDER_H

#include "../IndexBuilder.h"
#include "tile/Dialect/TileOps.h"

#include <map>

namespace mlir::tilec {

inline bool isTile(Value value) { return isa<RankedTensorType>(value.getType()); }

class ElementBuilder {
public:
  using Coordinates = ArrayRef<Value>;

  explicit ElementBuilder(IndexBuilder &builder) : builder(builder) {}

  /// A new fragment for a tile. Its shape leaves out axes of extent 1.
  Value allocate(Value tile);

  /// From here on, the elements of `tile` are read from `buffer`.
  void bind(Value tile, Value buffer) { buffers[tile] = buffer; }
  Value getBuffer(Value tile) const { return buffers.lookup(tile); }

  /// Builds a parallel loop over a tile's coordinates.
  void forEach(Value tile, function_ref<void(Coordinates)> buildBody);

  /// Within `forEach`: one element of a tile. A scalar is its own element everywhere.
  Value get(Value tile, Coordinates at);
  void store(Value element, Value buffer, Value tile, Coordinates at);

  /// Builds a loop that writes a tile to a buffer.
  void fill(Value buffer, Value tile);

  /// Outside `forEach`: the element of a tile that has only one.
  Value getOnly(Value tile);

private:
  Value compute(Operation *op, Value tile, Coordinates at);
  Value computeReshape(ReshapeOp reshape, Coordinates at);
  SmallVector<Value> getBufferIndices(Value tile, Coordinates at);

  IndexBuilder &builder;
  DenseMap<Value, Value> buffers;
  Value zero;
  /// The elements in the loop being built, by tile and coordinates.
  std::map<SmallVector<const void *, 4>, Value> elements;
};

} // namespace mlir::tilec

#endif
