// The addresses and conditions of a kernel's first wide loads are computed once more, with a later
// block's index. So only what that block will load is prefetched.

#include "Prefetch.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::tile {
namespace {

constexpr int64_t kVectorBits = 128;
constexpr size_t kMostLoads = 16;
constexpr unsigned kMaxDepth = 64;

/// The wide loads before the first shuffle, in the arms that full tiles take. None if there is a
/// loop or no shuffle.
SmallVector<Operation *> findFirstLoads(FunctionOpInterface kernel, Operation *&shuffle) {
  SmallVector<Operation *> loads;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<LoopLikeOpInterface, NVVM::ShflOp>(op)) {
      shuffle = isa<NVVM::ShflOp>(op) ? op : nullptr;
      return WalkResult::interrupt();
    }
    if (op->getParentRegion()->getRegionNumber() != 0)
      return WalkResult::skip();
    auto type = isGlobalLoad(op) ? dyn_cast<VectorType>(op->getResult(0).getType()) : nullptr;
    if (type && type.getNumElements() * type.getElementTypeBitWidth() == kVectorBits)
      loads.push_back(op);
    return WalkResult::advance();
  });
  return shuffle ? loads : SmallVector<Operation *>();
}

class LaterBlock {
public:
  LaterBlock(Operation *place, int64_t distance) : builder(place->getLoc(), place) {
    index = arith::AddIOp::create(builder, gpu::BlockIdOp::create(builder, gpu::Dimension::x),
                                  arith::ConstantIndexOp::create(builder, distance));
    exists = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, index,
                                   gpu::GridDimOp::create(builder, gpu::Dimension::x));
  }

  void prefetch(Operation *load) {
    Value runs = exists;
    for (auto branch = load->getParentOfType<scf::IfOp>(); branch;
         branch = branch->getParentOfType<scf::IfOp>()) {
      Value condition = recompute(branch.getCondition());
      if (!condition)
        return;
      runs = arith::AndIOp::create(builder, runs, condition);
    }
    auto operands =
        llvm::map_to_vector(load->getOperands(), [&](Value value) { return recompute(value); });
    if (llvm::is_contained(operands, Value()) ||
        llvm::none_of(load->getOperands(), [&](Value value) { return moved.contains(value); }))
      return;
    OpBuilder inside = scf::IfOp::create(builder, runs).getThenBodyBuilder();
    buildPrefetch(inside, load, operands);
  }

private:
  /// Null if that takes more than arithmetic.
  Value recompute(Value value, unsigned depth = 0) {
    Operation *op = value.getDefiningOp();
    if (!op || copies.contains(value))
      return copies.lookupOrDefault(value);
    if (auto block = dyn_cast<gpu::BlockIdOp>(op);
        block && block.getDimension() == gpu::Dimension::x) {
      moved.insert(value);
      copies.map(value, index);
      return index;
    }
    if (op->getNumRegions() != 0 || !isMemoryEffectFree(op) || depth > kMaxDepth)
      return nullptr;
    for (Value operand : op->getOperands()) {
      if (!recompute(operand, depth + 1))
        return nullptr;
      if (moved.contains(operand))
        moved.insert_range(op->getResults());
    }
    builder.clone(*op, copies);
    return copies.lookup(value);
  }

  ImplicitLocOpBuilder builder;
  Value index, exists;
  IRMapping copies;
  /// The values that depend on the block.
  DenseSet<Value> moved;
};

} // namespace

void prefetchForLaterBlock(FunctionOpInterface kernel, int64_t bytesAhead) {
  auto function = dyn_cast<gpu::GPUFuncOp>(*kernel);
  if (!function || !function.getKnownBlockSizeAttr() || !function.getBody().hasOneBlock())
    return;
  int64_t threads = function.getKnownBlockSizeAttr()[0];
  Operation *shuffle = nullptr;
  SmallVector<Operation *> loads = findFirstLoads(kernel, shuffle);
  // Warps that never wait for each other overlap well enough as they are.
  bool waits = kernel
                   .walk([](Operation *op) {
                     return WalkResult(failure(isa<gpu::BarrierOp, NVVM::BarrierOp>(op)));
                   })
                   .wasInterrupted();
  if (!waits || loads.empty() || loads.size() > kMostLoads)
    return;
  // Any earlier, the prefetches would hold up the block's own loads.
  Operation *last = shuffle->getBlock()->findAncestorOpInBlock(*loads.back());
  if (!last || bytesAhead == 0)
    return;
  LaterBlock later(last->getNextNode(),
                   bytesAhead * 8 / (threads * static_cast<int64_t>(loads.size()) * kVectorBits));
  for (Operation *load : loads)
    later.prefetch(load);
}

} // namespace mlir::tile
