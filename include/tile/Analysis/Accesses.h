// How a parallel loop goes through memory, and so how wide its accesses can be.

#ifndef TILE_ANALYSIS_ACCESSES_H
#define TILE_ANALYSIS_ACCESSES_H

#include "tile/Analysis/Lanes.h"

namespace mlir::tilec {

/// The widest access that one thread can make.
constexpr int64_t kVectorBytes = 16;

/// A load, store or atomic on one element, of a memref or through a pointer.
struct Access {
  Operation *op;
  Value memory;
  /// Empty for a pointer.
  ValueRange indices;

  static std::optional<Access> of(Operation *op);
  bool isAtomic() const { return isa<AtomicOp>(op); }
  /// An atomic counts as a store.
  bool isStore() const { return op->getNumResults() == 0 || isAtomic(); }
  bool isRaw() const { return isa<PointerType>(memory.getType()); }
  /// Null for global memory.
  AllocOp getBuffer() const { return memory.getDefiningOp<AllocOp>(); }
  bool isToFragment() const { return getBuffer() && getBuffer().getSpace() == Space::Fragment; }
  bool isToLocal() const { return getBuffer() && getBuffer().getSpace() == Space::Local; }
  /// Whether it is to memory that other threads can reach.
  bool isVisible() const { return !isToFragment() && !isToLocal(); }
  Type getElementType() const { return getStoredType(memory.getType()); }
  int64_t getElementBytes() const { return tilec::getElementBytes(getElementType()); }
};

SmallVector<Access> collectAccesses(Operation *root);

/// The one axis of the memref whose index goes up by one from lane to lane, if the others stay.
/// A pointer that does so has the axis 0.
std::optional<unsigned> findSteppedAxis(const Access &access, LaneAnalysis &lanes);

/// The same, if the lanes are then neighbours in memory.
std::optional<unsigned> findContiguousAxis(const Access &access, LaneAnalysis &lanes);

/// Whether the lanes of a contiguous access are proved to be one aligned run.
bool isAligned(const Access &access, unsigned contiguousAxis, LaneAnalysis &lanes);

/// Whether conditions around an access count against it. Splitting tails will remove most.
enum class Masks : uint8_t { Ignored, Respected };

/// Why the lanes cannot make one vector access; empty if they can.
StringRef findVectorObstacle(const Access &access, LaneAnalysis &lanes, Masks masks);

/// What scheduling needs to know of a block-wide loop.
struct LoopProfile {
  /// The loop's axes, from the one along which most accesses are contiguous.
  SmallVector<int> order;
  /// The lanes of the widest vector along `order[0]` that every contiguous store can use.
  int64_t width = 1;
  /// The iterations a thread needs to keep enough bytes in flight.
  int64_t idealIterations = 1;
  /// The most iterations that a thread should unroll.
  int64_t maxIterations = 1;
  bool hasInnerLoop = false;
  bool hasContiguousStore = false;
  /// The largest element that is contiguous in global memory along `order[0]`; 0 if there is none.
  int64_t globalBytes = 0;

  /// With masks ignored, expectations are assumed too: the profile is that of a full tile.
  static LoopProfile of(ParallelOp loop, Masks masks);
};

SmallVector<ParallelOp> collectBlockWideLoops(Operation *root);

/// The `tile.rotate` of one of the loop's indices, or null.
RotateOp findRotation(ParallelOp loop, unsigned axis);

} // namespace mlir::tilec

#endif
