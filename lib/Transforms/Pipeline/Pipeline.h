// A serial loop whose copies can run ahead of its work, and the two ways to run them.

#ifndef TILE_LIB_TRANSFORMS_PIPELINE_PIPELINE_H
#define TILE_LIB_TRANSFORMS_PIPELINE_PIPELINE_H

#include "../IndexBuilder.h"
#include "tile/Analysis/Rectangles.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {

/// A parallel loop that fills a shared buffer from global memory.
struct StagedCopy {
  ParallelOp loop;
  AllocOp buffer;
  /// What it reads, if the copy engine is to do it.
  std::optional<Rectangle> rectangle = std::nullopt;

  const Rectangle &getRectangle() const {
    return *rectangle; // NOLINT(bugprone-unchecked-optional-access)
  }
};

struct Pipeline {
  scf::ForOp serial;
  /// What the loop's copies and all their readers are under, if a trip may skip them.
  scf::IfOp branch;
  SmallVector<StagedCopy, 2> copies;

  /// The block that holds the copies.
  Block *getTrip() const {
    return branch ? scf::IfOp(branch).thenBlock() : scf::ForOp(serial).getBody();
  }

  // Candidates.cpp
  /// If the loop is `hinted` or a buffer feeds a product, a remark says why a copy is left out.
  static Pipeline find(scf::ForOp serial, bool hinted);
  /// The copies before the loop whose buffers its products read, and which nothing else writes.
  SmallVector<StagedCopy> findResidents() const;
  bool feedsProducts() const;
  /// The loop's products, if they are all of its work and may stay in flight into the next trip.
  SmallVector<GemmOp> findAsyncProducts() const;
  int64_t getStageBytes() const;
};

/// Whether warpgroups read a buffer, and whether anything else does.
bool feedsWarpgroups(ArrayRef<StagedCopy> copies);
bool feedsThreads(ArrayRef<StagedCopy> copies);

// Rings.cpp
/// Gives each buffer a leading axis of stages, at the start of the group.
void makeRings(ArrayRef<StagedCopy> copies, int64_t stages);
/// Makes the uses of the rings inside `root`, which still lack their first index, use a stage.
void selectStage(ArrayRef<StagedCopy> copies, Operation *root, Value stage);

/// Maps a loop's counter, and the values that it advances by a fixed step, to what they will be
/// `distance` trips after the one in which they are `counter` and `carried`.
IRMapping mapLaterTrip(IndexBuilder &builder, scf::ForOp serial, Value counter, ValueRange carried,
                       Value distance);

/// The load whose value is stored, if it passes through nothing but guards that fill with zero.
std::optional<Access> findCopiedLoad(Value stored);

/// Whether a value is arithmetic on those that `isGiven`, and on memory that never changes.
bool isArithmeticOn(Value value, function_ref<bool(Value)> isGiven);

/// Makes products async, and waits for them after the loop. The builder moves to behind that wait.
void keepInFlight(IndexBuilder &builder, scf::ForOp serial, ArrayRef<GemmOp> products);

Value castInteger(IndexBuilder &builder, Value value, Type type);

/// A place in a ring, which each thread keeps for itself. It counts twice round, for the parity.
class Cursor {
public:
  /// Starts at stage 0 of parity 0.
  Cursor(IndexBuilder &builder, int64_t stages);

  /// The stage so many after this one, for a `distance` of at least 0.
  Value getStage(IndexBuilder &builder, int64_t distance = 0) const;
  Value getPreviousStage(IndexBuilder &builder) const { return getStage(builder, stages - 1); }
  /// The parity of this time round, or of the time before.
  Value getParity(IndexBuilder &builder, bool isPrevious = false) const;
  void advance(IndexBuilder &builder) const;
  /// Makes it start after `op`, and not where it was made.
  void restartAfter(Operation *op) const;

private:
  Value position;
  memref::StoreOp start;
  int64_t stages;
};

// CopyAhead.cpp
/// Has the group's own threads start the copies of later trips.
void copyAhead(Pipeline &pipeline, int64_t stages);

// Producer.cpp
/// Keeps the copies of matrices and gives each its rectangle, if a producer can load them all. Else
/// it returns the obstacle.
StringRef findBoxes(Pipeline &pipeline);

/// A producer whose code is still where its loop is, so that the block can be rearranged.
struct Production {
  ProducerOp producer;
  /// Where the producer and the group are in each set of rings, from that of the loop's first copy.
  SmallVector<Cursor, 1> filling, reading;
  /// What the producer does for one run of the loop.
  scf::IfOp run;
  /// The branches of both sides on whether the copies are rectangles. None if they always are.
  SmallVector<scf::IfOp, 2> tests;
  SmallVector<ReleaseOp> releases;
};

struct Rotation;

/// Has the copy engine fill the rings. `rotation` may be null.
Production produceBoxes(Pipeline &pipeline, int64_t stages, const Rotation *rotation);

/// Moves a producer to the start of its group, with copies of the loops and branches around it.
void hoistProducer(const Production &production);

// Pairs.cpp
/// Has each two neighbours among the blocks that take `turns` load only once what both need.
/// Fails, with nothing changed that matters, if a block cannot tell what its neighbour loads.
LogicalResult pairBlocks(const Production &production, scf::ForOp turns);

// BlockOrder.cpp
/// Whether a loop loads something that depends on the grid's first axis and not on its second. It
/// does not where the second counts batches or heads.
bool sharesDownColumns(GroupOp group);

/// Renumbers the blocks of such a grid so that those which run together lie in a square, and so
/// share more of their operands in the cache.
void visitInBands(GroupOp group);

/// The axis of the grid along which a block's loops of products get longer, if there is one.
std::optional<unsigned> findLengtheningAxis(GroupOp group);

/// Renumbers the blocks so that those at the far end of that axis start first, and the shortest
/// are left to fill the gaps at the end.
void visitLongestFirst(GroupOp group, unsigned axis);

/// Gives the grid one axis. With a number of `resident` blocks for each multiprocessor, only those
/// are launched, and they take turns at the logical blocks, in the loop that is returned.
scf::ForOp flattenGrid(GroupOp group, std::optional<int64_t> resident);

} // namespace mlir::tilec

#endif
