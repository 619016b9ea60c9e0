#ifndef TILE_LIB_CONVERSION_TOTILE_FUSION_H
#define TILE_LIB_CONVERSION_TOTILE_FUSION_H

#include "StructuredOp.h"

namespace mlir::tilec::upstream {

/// Neighbouring structured ops over the same parallel dimensions, which pass each other only the
/// elements of one point. At most one of them reduces. All number their dimensions alike.
class FusedOps {
public:
  explicit FusedOps(StructuredOp first);

  /// Takes in the ops that follow, for as long as that keeps the result.
  void grow();

  ArrayRef<StructuredOp> getOps() const { return ops; }
  Operation *getLast() const { return ops.back().op; }
  unsigned countDims() const { return dimCount; }
  /// Null if no op reduces.
  const StructuredOp *getReduction() const;

  /// Whether a buffer is made only to pass elements between these ops, so that it needs no memory.
  bool isTemporary(Value memory) const;
  /// The outputs whose order against other accesses changes, and which may overlap those.
  SmallVector<Value> findSuspectOutputs() const;

private:
  bool add(StructuredOp next);
  bool align(StructuredOp &next) const;
  bool keepsDependences(const StructuredOp &next) const;

  SmallVector<StructuredOp, 2> ops;
  unsigned dimCount;
};

} // namespace mlir::tilec::upstream

#endif
