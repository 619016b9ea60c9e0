// Emits the iterations of a parallel loop that its layout gives one thread.
//
// A thread's registers are *packs* of adjacent *lanes*. The body is emitted op by op, each op for
// all packs, so every load is issued before the first is waited for. That is allowed because the
// iterations are independent.
//
// Conditions that differ between iterations become masks. Arithmetic runs whatever the mask says,
// since none of it traps; only memory accesses are predicated. A loop whose bounds differ between
// iterations is copied once for each.
//
// Where several threads hold an iteration, all run it if it writes a fragment, but only the owner
// writes memory.

#ifndef TILE_LIB_TRANSFORMS_DISTRIBUTE_LOOPWIDENER_H
#define TILE_LIB_TRANSFORMS_DISTRIBUTE_LOOPWIDENER_H

#include "IndexTables.h"
#include "ThisThread.h"
#include "tile/Analysis/Accesses.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {

/// Whether the op itself does what other threads, or the user, can see.
bool hasVisibleEffect(Operation *op);

/// Makes an access to a fragment one to a register of the thread.
void redirectToRegister(IndexBuilder &builder, Operation *access, Value registers, int64_t number);

class LoopWidener {
public:
  LoopWidener(ParallelOp loop, const ThisThread &thread);

  /// Emits the code before the loop, which is left in place.
  void emit();

private:
  /// One value in the lanes of a pack: a scalar that all share, a vector, or a scalar for each.
  /// As a mask, it is empty where all lanes run.
  using Pack = SmallVector<Value, 1>;
  /// One value in all of the thread's packs.
  using Packs = SmallVector<Pack, 2>;

  void bindIndices();
  /// The mask of the iterations in which an op's effects are due, given that of the conditions.
  Pack getDueMask(Operation *op, const Packs &mask, int64_t pack);

  /// Returns what the block yields.
  SmallVector<Packs> emitBlock(Block &block, const Packs &mask);
  void emitOp(Operation *op, const Packs &mask);
  void emitRotation(RotateOp rotation);
  SmallVector<Pack> emitArithmetic(Operation *op, ArrayRef<Pack> operands);
  void emitPredicated(Operation *branch, const Packs &mask);
  void emitBranch(Operation *branch, Value condition, const Packs &mask);
  void emitSerialLoop(scf::ForOp serial, const Packs &mask);
  void emitEachIteration(Operation *op, const Packs &mask);
  SmallVector<Packs> emitElse(Operation *branch, const Packs &mask);

  // WidenAccesses.cpp
  enum class Form : uint8_t { Scalar, Vector, Tested };
  Form decideForm(const Access &access);
  Operation *buildVectorAccess(const Access &access, ArrayRef<Pack> operands);
  Pack emitVectorAccess(const Access &access, ArrayRef<Pack> operands, const Pack &mask);
  Pack emitScalarAccesses(const Access &access, ArrayRef<Pack> operands, const Pack &mask);

  // WidenFragments.cpp
  /// The register of each lane; -1 if that is padding in every thread.
  SmallVector<int64_t> findRegisters(const Access &access);
  void emitFragmentAccess(const Access &access, const Packs &mask);

  // WidenPackedLoads.cpp. Each returns whether the op is of its kind, and so has been emitted.
  bool emitSplitIndex(Operation *op);
  bool emitPackedLoad(const Access &access, const Packs &mask);

  // WidenAsyncCopies.cpp
  /// The loop's load, if each pack of it and of its store can be one `tile.async_copy`.
  std::optional<Access> findAsyncLoad();
  void emitAsyncAccess(const Access &access, const Packs &mask);

  // TestedVectors.cpp
  class TestedAccess;
  bool canTest(const Access &access);
  void emitTestedAccess(const Access &access, const Packs &mask);

  /// The coordinates of a pack's first lane in the first thread.
  ::tile::Layout::Coordinates locate(int64_t pack) const;
  Packs lookup(Value value);
  Pack lookup(Value value, int64_t pack);
  /// The one scalar that a value is in every iteration of the thread, or null.
  Value getInvariant(Value value);
  Value getLane(const Pack &pack, int64_t lane);
  Value getVector(const Pack &pack);
  Value getAnyLane(const Pack &mask);
  static bool isUniform(const Pack &pack);

  /// Applies `build` to the lanes of the operands, or once if it can.
  Pack mapLanes(ArrayRef<Pack> operands, function_ref<Value(ArrayRef<Value>)> build);
  Packs narrowMask(const Packs &mask, const Packs &condition, bool truth);
  Operation *cloneWith(Operation *op, ArrayRef<Value> operands);
  /// Runs `build` where the condition holds, or always if it is null. Results are else zero.
  SmallVector<Value> emitIf(Value condition, TypeRange types,
                            function_ref<SmallVector<Value>()> build);

  /// Regions pass values as one flat list, in a form that depends only on the original values.
  SmallVector<Type> getFlatTypes(ValueRange originals);
  SmallVector<Type> getPackTypes(Value original);
  SmallVector<Value> flatten(ValueRange originals, ArrayRef<Packs> widened);
  void bindFlat(ValueRange originals, ValueRange flat);

  ParallelOp loop;
  const ThisThread &thread;
  const ::tile::Layout &layout;
  IndexFacts facts;
  int64_t width;
  int64_t numPacks;
  LaneAnalysis lanes;
  IndexBuilder builder;
  DenseMap<Value, Packs> values;
  DenseMap<Value, SplitIndex> splits;
  /// The coordinates of this thread's first iteration.
  SmallVector<Value> origin;
  /// The mask that skips padding, which is at the far end of each axis.
  Packs inside;
  /// Null if only owners run the loop.
  Value isOwner;
  /// The guards whose fills their loads have taken care of.
  DenseSet<Operation *> filled;
  /// The load that its store will do, and where it reads.
  std::optional<Access> asyncLoad;
  Packs asyncMask;
};

} // namespace mlir::tilec

#endif
