#include "Writes.h"

#include "Entry.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Analysis/Aliasing.h"

namespace mlir::tilec {

static bool isWrittenBy(Operation *user, Value memref) {
  if (isa<LaunchOp, TensorMapOp>(user))
    return false;
  if (!isMemoryEffectFree(user))
    return !isa<MemoryEffectOpInterface>(user) || hasEffect<MemoryEffects::Write>(user, memref);
  return user->hasTrait<OpTrait::IsTerminator>() ||
         llvm::any_of(user->getResults(), [](Value view) {
           return isa<BaseMemRefType>(view.getType()) &&
                  llvm::any_of(view.getUsers(),
                               [&](Operation *op) { return isWrittenBy(op, view); });
         });
}

/// Whether an op gives an address as an integer, for more than a test of its alignment.
static bool leaksAddress(Operation *op) {
  return isa<CastPointerOp, memref::ExtractAlignedPointerAsIndexOp>(op) &&
         getElementTypeOrSelf(op->getResult(0)).isIntOrIndex() &&
         !llvm::all_of(op->getUsers(), llvm::IsaPred<arith::RemUIOp, arith::RemSIOp>);
}

Writes::Writes(FunctionOpInterface entry) {
  DenseSet<Operation *> kernels;
  entry.walk([&](Operation *op) {
    visit(op);
    if (auto launch = dyn_cast<LaunchOp>(op))
      kernels.insert(getLaunchedKernel(launch));
  });
  for (Operation *kernel : kernels)
    kernel->walk([&](Operation *op) { visit(op); });
}

void Writes::visit(Operation *op) {
  if (leaksAddress(op))
    escaped.insert_range(getRoots(op->getOperand(0)));
  if (auto map = dyn_cast<TensorMapOp>(op);
      map && llvm::any_of(map->getUsers(), llvm::IsaPred<SendFragmentOp, StoreBoxOp>))
    stored.insert(map.getSource());
  auto atomic = dyn_cast<AtomicOp>(op);
  if (isa<StoreOp>(op) || (atomic && atomic.getKind() != AtomicKind::Load)) {
    SmallVector<Value, 2> roots =
        getRoots(atomic ? atomic.getMemory() : cast<StoreOp>(op).getPointer());
    stored.insert_range(roots);
    storesAnywhere |= roots.empty();
  }
}

bool Writes::reaches(BlockArgument array) const {
  if (stored.contains(array) || (storesAnywhere && escaped.contains(array)))
    return true;
  return isa<MemRefType>(array.getType()) &&
         llvm::any_of(array.getUsers(), [&](Operation *user) { return isWrittenBy(user, array); });
}

} // namespace mlir::tilec
