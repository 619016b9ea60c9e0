// How values change across the lanes of a vector.
//
// A vector is `width` iterations of a parallel loop that differ only in one index, which takes
// the values from a multiple of `width` on. The reasoning is modulo powers of two, so it also
// holds for integers that wrap: an aligned run never straddles the place where they do.

#ifndef TILE_ANALYSIS_LANES_H
#define TILE_ANALYSIS_LANES_H

#include "tile/Analysis/IndexFacts.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

struct LanePattern {
  /// What each lane adds to the one before, if that is one known number. A pointer counts elements.
  std::optional<int64_t> step;
  /// A power of two that divides the first lane. A pointer counts bytes.
  int64_t divisor = 1;
  /// The step holds unless a narrower integer, or a `tile.rotate`, wrapped between two lanes.
  bool mayWrap = false;

  bool isUniform() const { return step == 0 && !mayWrap; }
};

class LaneAnalysis {
public:
  /// `facts` hold at `loop`. `width` is a power of two.
  LaneAnalysis(ParallelOp loop, IndexFacts &facts, unsigned axis, int64_t width)
      : loop(loop), facts(facts), axis(axis), width(width) {}

  LanePattern get(Value value);

  /// A power of two that divides a number in a memref's description.
  int64_t getDivisor(Quantity quantity);

  ParallelOp getLoop() const { return loop; }
  IndexFacts &getFacts() const { return facts; }
  int64_t getWidth() const { return width; }

private:
  LanePattern describeArgument(BlockArgument argument);
  LanePattern describeResult(OpResult result);
  std::optional<LanePattern> describeArithmetic(Operation *op);
  std::optional<LanePattern> describeDivision(Operation *op);
  std::optional<LanePattern> describePointer(Operation *op);
  LanePattern describeInduction(Value value, Induction induction);
  LanePattern widen(Value narrow);
  bool isUniformComparison(Value condition);
  bool isAlignedRun(LanePattern pattern) const;
  bool isAlignedBound(LanePattern pattern) const;

  ParallelOp loop;
  IndexFacts &facts;
  unsigned axis;
  int64_t width;
  DenseMap<Value, LanePattern> patterns;
  unsigned depth = 0;
};

} // namespace mlir::tilec

#endif
