#include "Fusion.h"

#include "Views.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tilec::upstream {

/// Keeps the comparisons of operands, and the arguments of a kernel, few.
constexpr size_t kMaxFusedOps = 16;

FusedOps::FusedOps(StructuredOp first) : dimCount(first.parallel.size() + first.reduced.size()) {
  ops.push_back(std::move(first));
}

const StructuredOp *FusedOps::getReduction() const {
  const auto *found =
      llvm::find_if(ops, [](const StructuredOp &op) { return !op.reduced.empty(); });
  return found == ops.end() ? nullptr : found;
}

void FusedOps::grow() {
  for (Operation *op = getLast()->getNextNode(); op && ops.size() < kMaxFusedOps;
       op = op->getNextNode()) {
    if (!StructuredOp::isCandidate(op)) {
      // The ops run where the last one stood, so the earlier ones move past this.
      if (isAllocation(op) || (op->getNumRegions() == 0 && isMemoryEffectFree(op)))
        continue;
      return;
    }
    Fault fault;
    std::optional<StructuredOp> next = StructuredOp::read(op, fault);
    if (!next || !add(std::move(*next)))
      return;
  }
}

bool FusedOps::add(StructuredOp next) {
  if (!next.captured.empty() || !ops.front().captured.empty() ||
      (!next.reduced.empty() && getReduction()) ||
      next.parallel.size() != ops.front().parallel.size() || !align(next) ||
      !keepsDependences(next))
    return false;
  dimCount += next.reduced.size();
  ops.push_back(std::move(next));
  for (StructuredOp &op : ops)
    op.renumber(llvm::to_vector(llvm::seq(dimCount)), dimCount);
  return true;
}

/// Renumbers the dimensions of `next` by a buffer that it takes from these ops.
bool FusedOps::align(StructuredOp &next) const {
  for (const StructuredOp &op : ops)
    for (const Operand &output : op.outputs)
      for (const Operand &taken : next.getOperands()) {
        if (taken.value != output.value)
          continue;
        Dims own = taken.getDims();
        if (!std::ranges::is_permutation(own, next.parallel))
          return false;
        Dims numbers(next.parallel.size() + next.reduced.size());
        for (auto [dim, number] : llvm::zip(own, output.getDims()))
          numbers[dim] = number;
        unsigned count = dimCount;
        for (unsigned dim : next.reduced)
          numbers[dim] = count++;
        next.renumber(numbers, count);
        return true;
      }
  return false;
}

bool FusedOps::keepsDependences(const StructuredOp &next) const {
  // A reduction reads its inputs from memory, before any op runs.
  auto isPointwise = [](const StructuredOp &op, const Operand &operand) {
    return op.reduced.empty() || op.isOutput(operand);
  };
  for (const StructuredOp &op : ops)
    for (const Operand &a : op.getOperands())
      for (const Operand &b : next.getOperands()) {
        if (!(op.isOutput(a) || next.isOutput(b)) || !a.isMemory() || !b.isMemory() ||
            findStorage(a.value) != findStorage(b.value))
          continue;
        if (a.value != b.value || a.map.getResults() != b.map.getResults() || !isPointwise(op, a) ||
            !isPointwise(next, b))
          return false;
      }
  return true;
}

bool FusedOps::isTemporary(Value memory) const {
  auto isInternal = [&](Operation *user) {
    if (auto dim = dyn_cast<memref::DimOp>(user))
      return KernelBuilder::findCopyFault(dim).empty();
    return isa<memref::DeallocOp>(user) ||
           llvm::any_of(ops, [&](const StructuredOp &op) { return op.op == user; });
  };
  if (!isAllocation(memory.getDefiningOp()) || !llvm::all_of(memory.getUsers(), isInternal))
    return false;
  // In a loop, an element that is read before it is written comes from the trip before.
  for (const StructuredOp &op : ops) {
    bool isWritten = false;
    for (const Operand &operand : op.getOperands()) {
      if (operand.value == memory && op.reads(operand))
        return false;
      isWritten |= operand.value == memory && op.isOutput(operand);
    }
    if (isWritten)
      return true;
  }
  return false;
}

SmallVector<Value> FusedOps::findSuspectOutputs() const {
  // Parallel dimensions promise that one op's points are independent, whatever overlaps.
  if (ops.size() == 1 && !getReduction())
    return {};
  SmallVector<Value> storages, suspects;
  for (const StructuredOp &op : ops) {
    for (const Operand &operand : op.getOperands())
      if (operand.isMemory())
        storages.push_back(findStorage(operand.value));
    llvm::append_range(storages, llvm::map_range(op.captured, findStorage));
  }
  for (const StructuredOp &op : ops)
    for (const Operand &output : op.outputs) {
      Value own = findStorage(output.value);
      if (!isTemporary(output.value) && llvm::any_of(storages, [&](Value other) {
            return other != own && !areApart(own, other);
          }))
        suspects.push_back(output.value);
    }
  return suspects;
}

} // namespace mlir::tilec::upstream
