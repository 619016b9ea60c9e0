// Sums that a serial loop adds up, and whose lanes can meet once, after it.
//
//     scf.for { total = total * decay + sum(tile) }
//
// The lanes that would hold copies of `total` each keep their own part of it instead. That is right
// as long as the loop only scales such values and adds them to each other.

#ifndef TILE_LIB_TRANSFORMS_DISTRIBUTE_DEFERREDSUMS_H
#define TILE_LIB_TRANSFORMS_DISTRIBUTE_DEFERREDSUMS_H

#include "ThisThread.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {

struct DeferredSums {
  scf::ForOp serial;
  /// Each is to fold only a thread's own registers.
  SmallVector<Operation *> reductions;
  /// The fragments from outside the loop that hold parts inside it.
  SmallVector<AllocOp> carried;
  /// The bits of a thread's index that tell the parts apart.
  int64_t laneBits = 0;

  /// For a group that is ready to be distributed.
  static std::vector<DeferredSums> find(GroupOp group);

  /// Leaves each carried value to one lane before the loop, and adds the parts up after it.
  void emitAround(const ThisThread &thread) const;
};

} // namespace mlir::tilec

#endif
