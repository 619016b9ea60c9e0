// Joins parallel loops, so that what one leaves in a buffer reaches the next in a register.
//
// Each loop sinks past the ops that do not depend on it, until it can join a loop of its shape.
// One that only fills a buffer which a later loop broadcasts is redone inside that loop instead.
// Then stores to own elements are forwarded to their loads, and unread buffers go.

#include "../Waiting.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Analysis/InPlace.h"
#include "tile/Transforms/Lowering.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_FUSELOOPSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// How many accessing ops a loop may sink past, which keeps the pass about linear.
constexpr unsigned kMaxDistance = 32;
/// Larger loops are joined even if they store across, since they need chunks more.
constexpr int64_t kMostElementsApart = 1 << 14;

/// How many pairs of accesses are compared, to find an update in place.
constexpr size_t kMostPairs = 1024;

/// Whether the block holds a tile of this shape in registers whatever is joined. Few such blocks
/// fit an SM, so each does best to start all of a tile's loads at once.
bool holdsTileAnyway(ParallelOp loop) {
  auto stopAtTile = [&](Operation *op) {
    std::optional<Collective> collective = Collective::of(op);
    return WalkResult(failure(
        isa<GemmOp>(op) || (collective && llvm::equal(collective->getShape(), loop.getShape()))));
  };
  return loop->getParentOfType<GridOp>().walk(stopAtTile).wasInterrupted();
}

/// Whether all that the loops share is each iteration's own elements, of buffers or of arrays.
bool updateInPlace(ParallelOp first, ParallelOp second) {
  SmallVector<Access> earlier = collectAccesses(first), later = collectAccesses(second);
  if (earlier.size() * later.size() > kMostPairs)
    return false;
  for (const Access &a : earlier)
    for (const Access &b : later) {
      Footprint ofA, ofB;
      ofA.add(a);
      ofB.add(b);
      if (ofA.conflictsWith(ofB) && !(isOwnElement(a) && isOwnElement(b)) &&
          !meetOnlyInOneIteration(a, b))
        return false;
    }
  return !holdsTileAnyway(first);
}

/// Whether running both bodies in one iteration keeps every dependence between them.
bool canFuse(ParallelOp first, ParallelOp second) {
  if (!llvm::equal(first.getExtents(), second.getExtents(),
                   [](Value a, Value b) { return isEqualConstantIntOrValue(a, b); }))
    return false;
  // An iteration's own elements depend on no other iteration.
  Footprint all[2], foreign[2];
  for (auto [side, loop] : llvm::enumerate(std::array{first, second}))
    for (const Access &access : collectAccesses(loop)) {
      all[side].add(access);
      if (!isOwnElement(access))
        foreign[side].add(access);
    }
  return (!foreign[0].conflictsWith(all[1]) && !all[0].conflictsWith(foreign[1])) ||
         updateInPlace(first, second);
}

bool fillsOperand(ParallelOp loop) {
  return llvm::any_of(collectAccesses(loop), [](const Access &access) {
    return access.isStore() && llvm::any_of(access.memory.getUsers(), [&](Operation *user) {
             auto gemm = dyn_cast<GemmOp>(user);
             return gemm && gemm.getC() != access.memory;
           });
  });
}

/// The loop that fills a product's operand has its own layout, and may become a copy that runs
/// ahead. So it joins only the loops that it shares data with.
bool paysToFuse(ParallelOp first, ParallelOp second) {
  return (!fillsOperand(first) && !fillsOperand(second)) ||
         Footprint::of(first).conflictsWith(Footprint::of(second));
}

/// The axis along which a loop's first store to global memory is contiguous, if there is one.
std::optional<unsigned> findStoreAxis(ParallelOp loop) {
  for (const Access &access : collectAccesses(loop)) {
    if (!access.isStore() || access.getBuffer())
      continue;
    IndexFacts facts(loop, IndexFacts::Expectations::Assumed);
    for (unsigned axis : llvm::reverse(llvm::seq<unsigned>(loop.getExtents().size())))
      if (LaneAnalysis pairs(loop, facts, axis, 2); findContiguousAxis(access, pairs))
        return axis;
    break;
  }
  return std::nullopt;
}

/// One loop has one layout, so it would scatter one of two stores that go along different axes.
bool storeAcross(ParallelOp first, ParallelOp second) {
  SmallVector<int64_t> shape = first.getShape();
  if (shape.size() < 2 || ShapedType::isDynamicShape(shape) ||
      countElements(shape) > kMostElementsApart)
    return false;
  std::optional<unsigned> axis = findStoreAxis(first);
  return axis && findStoreAxis(second).value_or(*axis) != *axis;
}

void fuse(ParallelOp first, ParallelOp second) {
  IRRewriter rewriter(first);
  dissolve(rewriter, first, &second.getBody()->front(), second.getIndices());
}

/// Whether a load from a buffer takes some of the loop's indices, in order and in range.
bool isBroadcast(const Access &load, ParallelOp loop) {
  int previous = -1;
  for (auto [index, extent] : llvm::zip(load.indices, load.getBuffer().getType().getShape())) {
    auto argument = dyn_cast<BlockArgument>(index);
    if (!argument || argument.getOwner() != loop.getBody())
      return false;
    auto axis = static_cast<int>(argument.getArgNumber());
    if (axis <= previous || loop.getShape()[axis] != extent)
      return false;
    previous = axis;
  }
  return true;
}

LogicalResult redoInside(ParallelOp producer, ParallelOp consumer) {
  Footprint reads;
  SmallVector<Access> stores;
  for (const Access &access : collectAccesses(producer))
    if (access.isStore())
      stores.push_back(access);
    else
      reads.add(access.memory, /*isWrite=*/false);
  if (stores.size() != 1 || stores[0].op->getParentOp() != producer || !isOwnElement(stores[0]) ||
      !llvm::equal(stores[0].indices, producer.getIndices()) ||
      reads.conflictsWith(Footprint::of(consumer)))
    return failure();

  // The load can run while the products before it do, unless it joins the loop that needs them.
  auto products = producer->getBlock()->getOps<GemmOp>();
  if (stores[0].isVisible() && !products.empty() && (*products.begin())->isBeforeInBlock(producer))
    return failure();

  Operation *store = stores[0].op;
  SmallVector<Access> loads;
  for (Operation *user : stores[0].memory.getUsers()) {
    if (user == store)
      continue;
    std::optional<Access> load = Access::of(user);
    if (!load || load->isStore() || !consumer->isAncestor(user) || !isBroadcast(*load, consumer))
      return failure();
    loads.push_back(*load);
  }

  for (const Access &load : loads) {
    auto builder = OpBuilder::atBlockBegin(consumer.getBody());
    IRMapping copies;
    copies.map(producer.getIndices(), load.indices);
    for (Operation &op : producer.getBody()->without_terminator())
      if (&op != store)
        builder.clone(op, copies);
    load.op->getResult(0).replaceAllUsesWith(copies.lookupOrDefault(store->getOperand(0)));
    load.op->erase();
  }
  producer.erase();
  return success();
}

void sink(ParallelOp loop) {
  // A print, an assertion or a wait keeps its place.
  auto stopAtReport = [](Operation *op) {
    return isa<PrintOp, AssertOp>(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  if (loop.walk(stopAtReport).wasInterrupted() || mayWaitForBlocks(loop))
    return;
  Footprint footprint = Footprint::of(loop);
  unsigned distance = 0;
  for (Operation *op = loop->getNextNode(); op && distance < kMaxDistance; op = op->getNextNode()) {
    // The block that is waited for may itself be waiting for this loop.
    if (mayWaitForBlocks(op))
      return;
    auto later = dyn_cast<ParallelOp>(op);
    if (later && later.getTail() == loop.getTail() && canFuse(loop, later) &&
        paysToFuse(loop, later) && !storeAcross(loop, later))
      return fuse(loop, later);
    if (footprint.conflictsWith(Footprint::of(op))) {
      if (later && failed(redoInside(loop, later)) && later.getShape() == loop.getShape())
        remark::missed(later.getLoc(), remark::RemarkOpts::name("fusion").category("tile"))
            << remark::add("this waits for earlier accesses of the block, which may overlap it");
      return;
    }
    distance += isMemoryEffectFree(op) ? 0 : 1;
  }
}

void forwardStores(ParallelOp loop) {
  DenseMap<Value, Value> held;
  for (const Access &access : collectAccesses(loop)) {
    Operation *top = loop.getBody()->findAncestorOpInBlock(*access.op);
    if (access.isStore()) {
      held[access.memory] =
          top == access.op && isOwnElement(access) ? access.op->getOperand(0) : Value();
      continue;
    }
    // Within an inner loop, a store that comes later in the text may come first in time.
    auto storesToo = [&](const Access &other) {
      return other.isStore() && other.memory == access.memory;
    };
    Value value = held.lookup(access.memory);
    if (value && isOwnElement(access) && llvm::none_of(collectAccesses(top), storesToo)) {
      access.op->getResult(0).replaceAllUsesWith(value);
      access.op->erase();
    }
  }
}

void eraseIfUnread(AllocOp buffer) {
  if (!llvm::all_of(buffer->getUsers(), llvm::IsaPred<memref::StoreOp>))
    return;
  for (Operation *store : llvm::make_early_inc_range(buffer->getUsers()))
    store->erase();
  buffer.erase();
}

struct FuseLoopsPass : impl::FuseLoopsPassBase<FuseLoopsPass> {
  void runOnOperation() override {
    getOperation().walk([](KernelOp kernel) {
      if (getGroup(kernel))
        return;
      SmallVector<ParallelOp> loops = collectBlockWideLoops(kernel);
      for (ParallelOp loop : llvm::reverse(loops))
        sink(loop);
      for (ParallelOp loop : collectBlockWideLoops(kernel))
        forwardStores(loop);
      SmallVector<AllocOp> buffers;
      kernel.walk([&](AllocOp buffer) { buffers.push_back(buffer); });
      llvm::for_each(buffers, eraseIfUnread);
    });
  }
};

} // namespace
} // namespace mlir::tilec
