#include "IndexBuilder.h"

#include "mlir/IR/IRMapping.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/Quantity.h"

namespace mlir::tilec {

/// Keeps a very long chain of ops from exhausting the stack.
constexpr unsigned kMaxDepth = 128;

Value IndexBuilder::getPosition(Value memory, ValueRange indices) {
  auto read = [&](Quantity quantity) {
    std::optional<int64_t> known = quantity.getConstant();
    Value value = known ? constant(*known) : quantity.materialize(*this, getLoc());
    return value.getType().isIndex() ? value
                                     : createOrFold<arith::IndexCastOp>(getIndexType(), value);
  };
  Value position = constant(0);
  if (!memory.getDefiningOp<AllocOp>())
    position = div(read({memory, Quantity::Address}),
                   constant(getElementBytes(getStoredType(memory.getType()))));
  if (isa<MemRefType>(memory.getType()))
    position = add(position, read({memory, Quantity::Offset}));
  for (auto [axis, index] : llvm::enumerate(indices))
    position =
        add(position, mul(index, read({memory, Quantity::Stride, static_cast<unsigned>(axis)})));
  return position;
}

ParallelOp IndexBuilder::enterLoop(ArrayRef<int64_t> shape) {
  auto loop = ParallelOp::create(
      *this, llvm::map_to_vector(shape, [&](int64_t extent) { return constant(extent); }));
  setInsertionPointToStart(loop.getBody());
  return loop;
}

SmallVector<Value> IndexBuilder::unsqueeze(Value buffer, ValueRange indices) {
  auto next = indices.begin();
  return llvm::map_to_vector(cast<ShapedType>(buffer.getType()).getShape(),
                             [&](int64_t extent) { return extent == 1 ? constant(0) : *next++; });
}

Value IndexBuilder::recompute(Value value, IRMapping &copies, function_ref<bool(Value)> isAvailable,
                              unsigned depth) {
  if (copies.contains(value) || isAvailable(value))
    return copies.lookupOrDefault(value);
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() != 0 || depth > kMaxDepth ||
      !(isMemoryEffectFree(op) || (repeatsLoads && readsConstant(op))))
    return nullptr;
  for (Value operand : op->getOperands())
    if (!recompute(operand, copies, isAvailable, depth + 1))
      return nullptr;
  clone(*op, copies);
  return copies.lookup(value);
}

} // namespace mlir::tilec
