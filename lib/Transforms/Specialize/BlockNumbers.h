// Numbers the blocks of a grid along one axis, the first of its own axes fastest.

#ifndef TILE_LIB_TRANSFORMS_SPECIALIZE_BLOCKNUMBERS_H
#define TILE_LIB_TRANSFORMS_SPECIALIZE_BLOCKNUMBERS_H

#include "../IndexBuilder.h"

namespace mlir::tilec {

/// Builds the number of blocks, in a kernel's prologue. It is not positive if the grid is empty.
inline Value countBlocks(IndexBuilder &builder, ValueRange extents) {
  // One negative extent empties the grid, and so must two.
  Value total = extents.back();
  for (Value extent : extents.drop_back()) {
    Value blocks = builder.createOrFold<arith::MaxSIOp>(extent, builder.constant(0));
    Value room = builder.div(builder.constant(INT64_MAX / 2),
                             builder.createOrFold<arith::MaxSIOp>(extent, builder.constant(1)));
    RequireOp::create(builder, builder.less(total, room),
                      "the grid has too many blocks: {} times {}", ValueRange{total, blocks});
    total = builder.mul(blocks, total);
  }
  return total;
}

/// Builds the indices of a block from its number, and returns whether the grid has that block.
inline Value locateBlock(IndexBuilder &builder, Value number, ValueRange extents,
                         SmallVectorImpl<Value> &indices) {
  // The inner extents are positive wherever a block runs. Saying so lets the analysis bound
  // each remainder.
  Value exists;
  for (Value extent : extents.drop_back()) {
    exists = builder.both(exists, builder.less(builder.constant(0), extent));
    indices.push_back(builder.rem(number, extent));
    number = builder.div(number, extent);
  }
  indices.push_back(number);
  return builder.both(exists, builder.less(number, extents.back()));
}

} // namespace mlir::tilec

#endif
