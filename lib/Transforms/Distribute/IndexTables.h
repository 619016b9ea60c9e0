// The integers of a loop that follow from its indices alone, worked out for every iteration.
//
// A kernel finds a code by divisions, remainders and selects, such as `j / 2` and `j % 2 * 4`.
// Under a layout, most of those are constants, or a thread's own number plus a constant. Trying
// every register of every thread proves that, whichever way they are written.

#ifndef TILE_LIB_TRANSFORMS_DISTRIBUTE_INDEXTABLES_H
#define TILE_LIB_TRANSFORMS_DISTRIBUTE_INDEXTABLES_H

#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// A value that is `ofThread[thread] + ofRegister[register]`. `ofRegister[0]` is 0.
struct SplitIndex {
  SmallVector<int64_t> ofThread, ofRegister;

  bool isSameInAllThreads() const { return llvm::all_equal(ofThread); }
};

/// Those results of the loop's ops that split so. None unless the loop, which has a layout, reads a
/// shared buffer at a quotient of an index.
DenseMap<Value, SplitIndex> splitIndices(ParallelOp loop);

} // namespace mlir::tilec

#endif
