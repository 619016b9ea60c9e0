// Keeps the tensor cores busy while a loop of several products works on their results.

#ifndef TILE_LIB_TRANSFORMS_PIPELINE_OVERLAP_H
#define TILE_LIB_TRANSFORMS_PIPELINE_OVERLAP_H

#include "Pipeline.h"

namespace mlir::tilec {

class Channel;

/// The products on warpgroups that are steps of the block itself.
SmallVector<GemmOp> collectWarpgroupProducts(Block *block);

/// Lets each product on warpgroups in a loop take the place of the zeros that it is added to.
void absorbZeros(scf::ForOp serial);

/// Makes a block's products async, and waits for each only where a step needs it to be over.
void deferWaits(Block *block);

/// A trip of two products, whose second can wait until the next trip has started its first.
struct Rotation {
  GemmOp first, last;
  /// The other steps: those before `first`, those that may run while the last product of the trip
  /// before does, and those that must follow it.
  SmallVector<Operation *> before, during, after;

  /// If the loop has several products and this fails, `obstacle` says why.
  static std::optional<Rotation> find(const Pipeline &pipeline, StringRef &obstacle);

  /// Where a step rounds the last product's operand as it computes it, moves the rounding to
  /// `after`. Otherwise only moves would be left there, which ptxas removes, and then it runs the
  /// products one by one. Call this before the loop is copied.
  void roundLate() const;

  /// `ofLast` fills the second operand of the last product, and `ofOthers` all the rest. The copies
  /// must be gone from the loop.
  void apply(const Pipeline &pipeline, const Channel &ofOthers, const Channel &ofLast) const;
};

} // namespace mlir::tilec

#endif
