#include "tile/Analysis/Fragments.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/ElementMap.h"

namespace mlir::tilec {

ParallelOp getBlockWideLoop(Operation *op) {
  ParallelOp outermost;
  while (auto loop = op->getParentOfType<ParallelOp>())
    op = outermost = loop;
  return outermost;
}

Operation *getBlockStep(Operation *op) {
  ParallelOp loop = getBlockWideLoop(op);
  return loop ? loop : op;
}

bool isOwnElement(const Access &access) {
  AllocOp buffer = access.getBuffer();
  ParallelOp loop = getBlockWideLoop(access.op);
  if (!buffer || !loop || access.isAtomic())
    return false;
  SmallVector<std::pair<Value, int64_t>> ofLoop, ofBuffer;
  for (auto [index, extent] : llvm::zip(loop.getIndices(), loop.getShape()))
    if (extent != 1)
      ofLoop.emplace_back(index, extent);
  for (auto [index, extent] : llvm::zip(access.indices, buffer.getType().getShape())) {
    bool isZero =
        isZeroInteger(index) || (ofLoop.empty() && llvm::is_contained(loop.getIndices(), index));
    if (extent != 1 || !isZero)
      ofBuffer.emplace_back(index, extent);
  }
  return ofLoop == ofBuffer;
}

bool overwrites(Operation *op, AllocOp buffer) {
  if (std::optional<Collective> collective = Collective::of(op))
    return llvm::is_contained(collective->targets, buffer.getResult()) &&
           !llvm::is_contained(collective->sources, buffer.getResult());
  if (auto gemm = dyn_cast<GemmOp>(op))
    return gemm.getClears() && gemm.getC() == buffer.getResult();
  if (isa<scf::IfOp>(op))
    return llvm::all_of(op->getRegions(), [&](Region &arm) {
      if (arm.empty())
        return false;
      auto first =
          llvm::find_if(arm.front(), [](Operation &inner) { return !isMemoryEffectFree(&inner); });
      return first != arm.front().end() && overwrites(&*first, buffer);
    });
  for (const Access &access : isa<ParallelOp>(op) ? collectAccesses(op) : SmallVector<Access>())
    if (access.getBuffer() == buffer)
      return access.op->getParentOp() == op && access.isStore() && ElementMap::of(access);
  return false;
}

SmallVector<AllocOp> collectFragments(ParallelOp loop) {
  llvm::SetVector<AllocOp> fragments;
  for (const Access &access : collectAccesses(loop))
    if (access.isToFragment())
      fragments.insert(access.getBuffer());
  return llvm::to_vector(fragments);
}

static bool isInReach(const Access &access, const ::tile::Layout &ofLoop) {
  LayoutAttr held = access.getBuffer().getLayoutAttr();
  std::optional<ElementMap> map = ElementMap::of(access);
  if (!held || !map || (access.isStore() && !map->isOneToOne()))
    return false;
  // Registers may be numbered in any order.
  std::optional<::tile::Layout> needed = map->toBuffer(ofLoop);
  return needed && llvm::equal(needed->getThreadDigits(), held.getValue().getThreadDigits());
}

/// Whether threads that run one iteration get the same values, though only one of them stores.
static bool isRepeatable(ArrayRef<Access> accesses, const llvm::SetVector<AllocOp> &inMemory) {
  Footprint loads, stores;
  for (const Access &access : accesses) {
    if (access.isAtomic() && !access.op->use_empty())
      return false;
    if (access.isVisible() || inMemory.contains(access.getBuffer()))
      (access.isStore() ? stores : loads).add(access);
  }
  return !loads.conflictsWith(stores);
}

llvm::SetVector<AllocOp> findOutOfReach(Operation *step) {
  auto loop = dyn_cast<ParallelOp>(step);
  ::tile::Layout layout =
      loop && loop.getLayout() ? loop.getLayoutAttr().getValue() : ::tile::Layout();
  SmallVector<Access> accesses = collectAccesses(step);
  llvm::SetVector<AllocOp> found;
  for (const Access &access : accesses)
    if (access.isToFragment() && ((loop && !loop.getLayout()) || !isInReach(access, layout)))
      found.insert(access.getBuffer());
  if (layout.hasCopies(step->getParentOfType<GroupOp>().getThreads()) &&
      !isRepeatable(accesses, found))
    for (const Access &access : accesses)
      if (access.isToFragment() && access.isStore())
        found.insert(access.getBuffer());
  return found;
}

} // namespace mlir::tilec
