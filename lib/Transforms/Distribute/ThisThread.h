#ifndef TILE_LIB_TRANSFORMS_DISTRIBUTE_THISTHREAD_H
#define TILE_LIB_TRANSFORMS_DISTRIBUTE_THISTHREAD_H

#include "../IndexBuilder.h"

namespace mlir::tilec {

/// The thread whose code is being emitted.
struct ThisThread {
  Value index;
  int64_t groupSize;
  /// For each fragment, the buffer of the registers that this thread holds.
  DenseMap<Value, Value> registers;

  /// The digit of the index that takes `size` values, each for `place` threads.
  Value getDigit(IndexBuilder &builder, int64_t place, int64_t size) const {
    Value above = builder.div(index, builder.constant(place));
    return place * size >= groupSize ? above : builder.rem(above, builder.constant(size));
  }

  /// The coordinates of the first register.
  SmallVector<Value> locate(IndexBuilder &builder, const ::tile::Layout &layout,
                            size_t rank) const {
    SmallVector<Value> origin(rank, builder.constant(0));
    int64_t place = 1;
    for (const ::tile::Digit &digit : layout.getThreadDigits()) {
      if (!digit.isCopies())
        origin[digit.axis] = builder.add(
            builder.mul(getDigit(builder, place, digit.size), digit.stride), origin[digit.axis]);
      place *= digit.size;
    }
    return origin;
  }

  /// Null if every thread is an owner.
  Value isOwner(IndexBuilder &builder, const ::tile::Layout &layout) const {
    Value owns;
    int64_t place = 1;
    for (const ::tile::Digit &digit : layout.getThreadDigits()) {
      if (digit.isCopies())
        owns = builder.both(owns, builder.equal(getDigit(builder, place, digit.size), 0));
      place *= digit.size;
    }
    return place < groupSize ? builder.both(owns, builder.less(index, builder.constant(place)))
                             : owns;
  }
};

} // namespace mlir::tilec

#endif
