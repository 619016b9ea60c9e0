#include "Views.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tilec::upstream {

bool isFoldedView(Operation *op) {
  return isa_and_nonnull<memref::AssumeAlignmentOp, memref::CastOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp, memref::SubViewOp, memref::TransposeOp>(op) &&
         isa<MemRefType>(op->getOperand(0).getType()) &&
         isa<MemRefType>(op->getResult(0).getType());
}

Value findArray(Value memory) {
  while (isFoldedView(memory.getDefiningOp()))
    memory = memory.getDefiningOp()->getOperand(0);
  return memory;
}

Value findStorage(Value memory) {
  memory = findArray(memory);
  while (auto view = memory.getDefiningOp<ViewLikeOpInterface>())
    memory = findArray(view.getViewSource());
  return memory;
}

bool isAllocation(Operation *op) { return isa_and_nonnull<memref::AllocOp, memref::AllocaOp>(op); }

/// Whether the memory existed before its function was called.
static bool isGiven(Value storage) {
  auto argument = dyn_cast<BlockArgument>(storage);
  return argument ? argument.getOwner()->isEntryBlock() &&
                        isa<func::FuncOp>(argument.getOwner()->getParentOp())
                  : isa<memref::GetGlobalOp>(storage.getDefiningOp());
}

bool areApart(Value a, Value b) {
  if (!isAllocation(a.getDefiningOp()))
    std::swap(a, b);
  return a != b && isAllocation(a.getDefiningOp()) &&
         (isAllocation(b.getDefiningOp()) || isGiven(b));
}

} // namespace mlir::tilec::upstream
