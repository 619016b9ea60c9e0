// Interval arithmetic, done at run time: builds, ahead of a parallel loop, the least and greatest
// values that an integer takes over all of its iterations.

#ifndef TILE_LIB_TRANSFORMS_MASKTAILS_RANGEBUILDER_H
#define TILE_LIB_TRANSFORMS_MASKTAILS_RANGEBUILDER_H

#include "../IndexBuilder.h"
#include "tile/Analysis/Conditions.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

class RangeBuilder {
public:
  explicit RangeBuilder(ParallelOp loop) : loop(loop), builder(loop) {}

  /// A test, made before the loop, that implies the claim in every iteration; null if none is
  /// found.
  Value buildAlways(Claim claim);

  /// The value as computed before the loop; null if it depends on the iteration or on memory.
  Value hoist(Value value);

private:
  /// Bounds, as signed `index` values, that are right wherever `valid` is true or null.
  struct Range {
    Value low, high, valid;
  };

  std::optional<Range> getRange(Value value);
  std::optional<Range> buildArgumentRange(BlockArgument argument);
  std::optional<Range> buildResultRange(Operation *op);
  std::optional<Range> buildBinaryRange(Operation *op, Range lhs, Range rhs);
  Range requireAtLeast(Range range, int64_t bound);
  Range requireFits(Range range, unsigned width);
  Range requireNoWrap(Range range, Type type);

  ParallelOp loop;
  IndexBuilder builder;
  DenseMap<Value, Value> hoisted;
  DenseMap<Value, std::optional<Range>> ranges;
  unsigned depth = 0;
};

} // namespace mlir::tilec

#endif
