#include "Orientation.h"

#include "tile/Analysis/Fragments.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tilec {

/// The load from global memory that a value is most directly made from, within its loop.
static std::optional<Access> findGlobalSource(Value value, ParallelOp loop) {
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next].getDefiningOp();
    if (!op || !loop->isAncestor(op))
      continue;
    if (std::optional<Access> access = Access::of(op)) {
      if (!access->getBuffer())
        return access;
      continue;
    }
    for (Region &region : op->getRegions())
      for (Block &block : region)
        reached.insert_range(block.back().getOperands());
    reached.insert_range(op->getOperands());
  }
  return std::nullopt;
}

/// Whether neighbours in global memory are stored down the buffer's columns.
static bool isFilledByColumns(AllocOp buffer) {
  for (Operation *user : buffer->getUsers()) {
    ParallelOp loop = getBlockWideLoop(user);
    std::optional<Access> store = Access::of(user);
    if (!loop || !store || !isa<memref::StoreOp>(user))
      continue;
    std::optional<Access> load = findGlobalSource(user->getOperand(0), loop);
    if (!load)
      continue;
    IndexFacts facts(loop, IndexFacts::Expectations::Assumed);
    for (unsigned axis = 0; axis < loop.getExtents().size(); ++axis) {
      LaneAnalysis lanes(loop, facts, axis, 2);
      if (findContiguousAxis(*load, lanes))
        return findSteppedAxis(*store, lanes) == buffer.getType().getRank() - 2;
    }
  }
  return false;
}

template <typename T>
static SmallVector<T> swapLastTwo(SmallVector<T> values) {
  std::swap(values.end()[-2], values.back());
  return values;
}

bool mayLieAcross(Operand operand) {
  MatrixUnit unit = operand.gemm.getUnit().value_or(MatrixUnit::Threads);
  // Warps gather wider elements one at a time.
  return unit == MatrixUnit::Threads || operand.getElementBytes() == 2 ||
         (unit == MatrixUnit::Warps && operand.getElementBytes() > 2);
}

void swapAxes(AllocOp buffer, ArrayRef<Operand> uses) {
  MemRefType type = buffer.getType();
  buffer.getResult().setType(
      cast<MemRefType>(type.clone(swapLastTwo(llvm::to_vector(type.getShape())))));
  for (Operation *user : llvm::to_vector(buffer->getUsers()))
    llvm::TypeSwitch<Operation *>(user).Case<memref::LoadOp, memref::StoreOp, AtomicOp>(
        [](auto access) {
          access.getIndicesMutable().assign(swapLastTwo(SmallVector<Value>(access.getIndices())));
        });
  for (Operand use : uses)
    use.assign(buffer, swapLastTwo(use.getOrigin()), !use.isAcross());
}

void orient(AllocOp buffer, ArrayRef<Operand> uses) {
  const Operand *strict = llvm::find_if_not(uses, mayLieAcross);
  if (strict == uses.end() ? isFilledByColumns(buffer) : strict->isAcross())
    swapAxes(buffer, uses);
}

} // namespace mlir::tilec
