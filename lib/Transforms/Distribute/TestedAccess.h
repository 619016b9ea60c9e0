// Contiguous accesses that are not proved whole or aligned, as at the ends of a row. Each pack
// tests itself at run time, and takes one of these forms:
//
//     whole and aligned    one vector
//     whole                a load for each lane, with no mask and one address
//     empty                nothing
//     any other            an access for each lane, as if there were no test
//
// Most of the test is made once for a *span*: the packs that lie along one row.

#ifndef TILE_LIB_TRANSFORMS_DISTRIBUTE_TESTEDACCESS_H
#define TILE_LIB_TRANSFORMS_DISTRIBUTE_TESTEDACCESS_H

#include "LoopWidener.h"

namespace mlir::tilec {

class LoopWidener::TestedAccess {
public:
  TestedAccess(LoopWidener &widener, const Access &access);

  /// Each pack is tested before its value is computed, since LLVM sinks that work into the branch.
  /// Empty packs then cost nothing, and a pack's registers are free once it is stored.
  void emitStore(const Packs &mask);

  /// Each form is emitted for all packs in turn, so all wide loads are in flight together.
  void emitLoad(const Packs &mask);

private:
  struct Span {
    int64_t first, last;
  };

  /// A pack that may be rotated round the end of its row is a span of its own.
  void findSpans();

  int64_t getOffset(int64_t pack) const { return widener.locate(pack)[axis]; }
  Value getLane(Value original, int64_t pack, int64_t lane) {
    return widener.getLane(widener.lookup(original, pack), lane);
  }
  LanePattern getPattern(Value original, Span span) {
    return (span.first == span.last ? widener.lanes : rows).get(original);
  }
  /// The pointer, or the memref and its indices.
  ValueRange getPlace() const {
    return access.op->getOperands().take_back(access.indices.size() + 1);
  }

  /// A value that steps evenly, modulo the range of its type, has not wrapped if its ends are in
  /// order.
  Value testRising(Value original, bool isUnsigned, Span span);

  /// Whether a value whose step is only a hint does step evenly. Null if it always does.
  Value testNoWrap(Value original, Span span);

  /// Of two values that step evenly, one gains on the other. So a comparison of them holds in all
  /// lanes if it does in the `hardest`, and in none unless it does at the other end.
  struct Slope {
    Value isEven;
    int64_t hardest;
  };

  std::optional<Slope> findSlope(Claim claim, int64_t pack);
  Value getTruth(Claim claim, int64_t pack, int64_t lane);

  /// Whether all lanes run, and are neighbours in memory.
  Value testWhole(int64_t pack);

  /// True only if no lane runs.
  Value testEmpty(int64_t pack);
  Value testAligned(int64_t pack);
  Value testVector(int64_t pack);

  /// `testVector` of each pack, and whether any other may have a lane that runs. It takes one
  /// comparison for each pack, and leaves no condition that must be kept for the other forms.
  struct Summary {
    SmallVector<Value> isVector;
    Value hasOthers;
  };

  /// How far the lanes that run reach into a span, as an i32, if the span is regular.
  struct Reach {
    Value isRegular, length;
  };

  /// Nothing unless each condition is the same all along the span, or cuts off its end.
  std::optional<Reach> findReach(Span span);

  /// Windows follow the start of each row, so they seldom suit what all rows share, such as
  /// weights. Beside such a load, a summary made a norm a tenth slower on an H200.
  bool meetsMisalignedLoads();
  std::optional<Summary> summarize();
  SmallVector<Pack> getOperands(int64_t pack);

  /// The operands of a whole pack's first lanes, at constant distances from the start of its span.
  SmallVector<Pack> getLinearOperands(int64_t pack, int64_t count);
  SmallVector<Value> emitVector(int64_t pack);
  SmallVector<Value> loadMisaligned(ArrayRef<Value> whole, ArrayRef<Value> vectors);

  /// The lanes' masks and addresses are computed again here, so that no other path pays for them.
  SmallVector<Value> emitEachLane(int64_t pack, const Packs &mask, const Pack &fill);

  LoopWidener &widener;
  IndexBuilder &builder;
  const Access &access;
  int axis;
  /// How values change along a whole row.
  LaneAnalysis rows;
  /// Whether only the mask is in doubt.
  bool isProved;
  /// All that must hold for the access to run.
  SmallVector<Claim> conditions;
  SmallVector<Span> spans;
};

} // namespace mlir::tilec

#endif
