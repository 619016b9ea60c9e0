// The addresses and conditions of the wide loads before a reduction are computed once more, with
// the index of a later block or trip. So only what that will load is prefetched.

#include "Prefetch.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {
namespace {

constexpr int64_t kVectorBits = 128;
constexpr size_t kMostLoads = 16;
constexpr unsigned kMaxDepth = 64;
/// With this much in flight, an SM keeps its share of memory busy.
constexpr int64_t kAmpleTripBytes = 32 << 10;

/// 0 for all but a global load of a vector.
int64_t countLoadedBits(Operation *op) {
  auto type = isGlobalLoad(op) ? dyn_cast<VectorType>(op->getResult(0).getType()) : nullptr;
  return type ? type.getNumElements() * type.getElementTypeBitWidth() : 0;
}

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
    if (countLoadedBits(op) == kVectorBits)
      loads.push_back(op);
    return WalkResult::advance();
  });
  return shuffle ? loads : SmallVector<Operation *>();
}

/// A later block, or a later trip of a loop.
class Later {
public:
  static Later block(Operation *place, int64_t distance) {
    Later later(place, place->getParentOfType<FunctionOpInterface>());
    ImplicitLocOpBuilder &builder = later.builder;
    later.index = arith::AddIOp::create(builder, gpu::BlockIdOp::create(builder, gpu::Dimension::x),
                                        arith::ConstantIndexOp::create(builder, distance));
    later.exists = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, later.index,
                                         gpu::GridDimOp::create(builder, gpu::Dimension::x));
    return later;
  }

  static Later trip(Operation *place, scf::ForOp loop, int64_t distance) {
    Later later(place, loop);
    ImplicitLocOpBuilder &builder = later.builder;
    later.index = loop.getInductionVar();
    for (int64_t trip = 0; trip < distance; ++trip)
      later.index = arith::AddIOp::create(builder, later.index, loop.getStep());
    later.exists = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, later.index,
                                         loop.getUpperBound());
    return later;
  }

  void prefetch(Operation *load) {
    Value runs = exists;
    for (Region *arm = load->getParentRegion(); arm->getParentOp() != scope;
         arm = arm->getParentRegion()) {
      auto branch = dyn_cast<scf::IfOp>(arm->getParentOp());
      Value condition = branch ? recompute(branch.getCondition()) : nullptr;
      if (!condition)
        return;
      if (arm == &branch.getElseRegion())
        condition =
            arith::XOrIOp::create(builder, condition, arith::ConstantIntOp::create(builder, 1, 1));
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
  Later(Operation *place, Operation *scope) : builder(place->getLoc(), place), scope(scope) {}

  bool isIndex(Value value) const {
    if (auto loop = dyn_cast<scf::ForOp>(scope))
      return value == loop.getInductionVar();
    auto block = value.getDefiningOp<gpu::BlockIdOp>();
    return block && block.getDimension() == gpu::Dimension::x;
  }

  /// Null if that takes more than arithmetic.
  Value recompute(Value value, unsigned depth = 0) {
    if (isIndex(value)) {
      moved.insert(value);
      copies.map(value, index);
    }
    if (copies.contains(value) || !scope->isAncestor(value.getParentRegion()->getParentOp()))
      return copies.lookupOrDefault(value);
    Operation *op = value.getDefiningOp();
    // A kernel's arguments stay as they are, but not what a loop carries.
    if (!op)
      return isa<FunctionOpInterface>(value.getParentRegion()->getParentOp()) ? value : nullptr;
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
  /// The kernel or the loop.
  Operation *scope;
  Value index, exists;
  IRMapping copies;
  /// The values that depend on the index.
  DenseSet<Value> moved;
};

/// 0 unless it is a kernel of structured code, with a known block size.
int64_t countThreads(FunctionOpInterface kernel) {
  auto function = dyn_cast<gpu::GPUFuncOp>(*kernel);
  bool isKnown = function && function.getKnownBlockSizeAttr() && function.getBody().hasOneBlock();
  return isKnown ? function.getKnownBlockSizeAttr()[0] : 0;
}

bool waitsForThreads(Operation *root) {
  auto stopAtBarrier = [](Operation *op) {
    return WalkResult(failure(isa<gpu::BarrierOp, NVVM::BarrierOp>(op)));
  };
  return root->walk(stopAtBarrier).wasInterrupted();
}

void prefetchLaterTrip(scf::ForOp loop, int64_t threads) {
  SmallVector<Operation *> loads;
  int64_t bytes = 0;
  bool reduces = false, isPlain = !loop.getUnsignedCmp();
  loop.getRegion().walk([&](Operation *op) {
    reduces |= isa<NVVM::ShflOp>(op);
    // Products have pipelines of their own.
    isPlain &= !isa<LoopLikeOpInterface, MmaOp, StartGemmOp>(op);
    int64_t bits = reduces ? 0 : countLoadedBits(op);
    if (bits < kVectorBits / 2)
      return;
    loads.push_back(op);
    // A tail's loads stand in for a full tile's.
    Region *arm = op->getParentRegion();
    while (arm->getRegionNumber() == 0 && arm->getParentOp() != loop)
      arm = arm->getParentRegion();
    if (arm->getParentOp() == loop)
      bytes += bits / 8 * threads;
  });
  if (!isPlain || !reduces || !waitsForThreads(loop) || loads.empty() ||
      loads.size() > 2 * kMostLoads)
    return;
  Later later = Later::trip(loop.getBody()->findAncestorOpInBlock(*loads.back())->getNextNode(),
                            loop, bytes < kAmpleTripBytes ? 2 : 1);
  for (Operation *load : loads)
    later.prefetch(load);
}

} // namespace

void prefetchForLaterBlock(FunctionOpInterface kernel, int64_t bytesAhead) {
  int64_t threads = countThreads(kernel);
  if (threads == 0)
    return;
  Operation *shuffle = nullptr;
  SmallVector<Operation *> loads = findFirstLoads(kernel, shuffle);
  // Warps that never wait for each other overlap well enough as they are.
  if (!waitsForThreads(kernel) || loads.empty() || loads.size() > kMostLoads)
    return;
  // Any earlier, the prefetches would hold up the block's own loads.
  Operation *last = shuffle->getBlock()->findAncestorOpInBlock(*loads.back());
  if (!last || bytesAhead == 0)
    return;
  Later later =
      Later::block(last->getNextNode(),
                   bytesAhead * 8 / (threads * static_cast<int64_t>(loads.size()) * kVectorBits));
  for (Operation *load : loads)
    later.prefetch(load);
}

void prefetchForLaterTrips(FunctionOpInterface kernel) {
  if (int64_t threads = countThreads(kernel))
    kernel.walk([&](scf::ForOp loop) { prefetchLaterTrip(loop, threads); });
}

} // namespace mlir::tilec
