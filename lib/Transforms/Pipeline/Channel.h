// Rings that the copy engine fills together, and the signals at which the producer and the group
// meet for them. Each side keeps its own place, also from one run of a loop to the next.

#ifndef TILE_LIB_TRANSFORMS_PIPELINE_CHANNEL_H
#define TILE_LIB_TRANSFORMS_PIPELINE_CHANNEL_H

#include "Pipeline.h"

namespace mlir::tilec {

/// Whether the copy engine can write the buffer's swizzle.
bool fitsBoxes(AllocOp buffer);

class Channel {
public:
  /// Makes rings of the copies' buffers. Its signals are those of the producer from `firstSignal`
  /// on.
  Channel(ArrayRef<StagedCopy> copies, int64_t stages, ProducerOp producer, int64_t firstSignal);

  // The producer's side.
  /// `trip` is null for copies outside the loop.
  void fill(IndexBuilder &builder, Value trip) const;
  /// Hands the group a stage as it is.
  void skip(IndexBuilder &builder) const { claim(builder, 0); }

  // The group's side.
  /// Returns the stage.
  Value await(IndexBuilder &builder) const;
  /// Frees the stage and moves on.
  ReleaseOp release(IndexBuilder &builder, bool fenced) const;
  ReleaseOp releasePrevious(IndexBuilder &builder) const;

  SmallVector<StagedCopy, 2> copies;
  Cursor filling, reading;

private:
  /// Returns the stage.
  Value claim(IndexBuilder &builder, int64_t bytes) const;
  void loadBoxes(IndexBuilder &builder, const StagedCopy &copy, ArrayRef<Value> start,
                 Value stage) const;

  Value full, empty;
  int64_t stages, firstSignal;
};

} // namespace mlir::tilec

#endif
