// Makes the stores of a product's narrow results wide.
//
//     tile.parallel (%i, %j) layout<accumulator's> { %out[%i, %j] = f(%c[%i, %j]) }
//
// becomes
//
//     tile.parallel (%i, %j) layout<accumulator's> { %result[%i, %j] = f(%c[%i, %j]) }
//     tile.store_fragment %result from 0 to %slab
//     tile.parallel (%i, %j) { %out[%i, %j] = %slab[%i, %j] }
//     tile.store_fragment %result from 64 to %slab
//     tile.parallel (%i, %j) { %out[%i, %j + 64] = %slab[%i, %j] }

#include "Operand.h"
#include "Units.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/ElementMap.h"
#include "tile/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace mlir::tile {
#define GEN_PASS_DEF_STAGERESULTSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using ::tile::Architecture;
using ::tile::SharedLayout;

/// With elements this wide, a warp fills whole sectors of memory as it is.
constexpr int64_t kWideBytes = 4;
/// A slab is small, since it cannot share the operands' storage in a block that takes several tiles.
constexpr int64_t kSlabBytesOfThread = 128;

/// Whole lines, if a warp holds whole rows. Otherwise only some warps would work in each round.
int64_t chooseSlabColumns(const Tiling &tiling, int64_t elementBytes, int64_t threads) {
  int64_t line = SharedLayout::kLineBytes / elementBytes, columns = tiling.getColumns();
  if (tiling.warpsAcross != 1 || columns % line != 0)
    return columns;
  int64_t lines = std::max<int64_t>(kSlabBytesOfThread * threads / (tiling.getRows() * SharedLayout::kLineBytes), 1);
  return std::gcd(lines, columns / line) * line;
}

/// The bytes of the shared buffers that may be needed during or after a step.
int64_t countLiveBytes(Operation *step, GroupOp group) {
  for (Operation *outer = step; outer != group; outer = outer->getParentOp())
    if (isa<LoopLikeOpInterface>(outer))
      step = outer;
  bool isReached = false;
  int64_t bytes = 0;
  DenseSet<Operation *> seen;
  group.walk<WalkOrder::PreOrder>([&](Operation *op) {
    isReached |= op == step;
    for (Value operand : op->getOperands())
      if (auto buffer = operand.getDefiningOp<AllocOp>();
          isReached && buffer && buffer.getSpace() == Space::Shared && seen.insert(buffer).second)
        bytes += getBufferBytes(buffer);
  });
  return bytes;
}

/// Builds a loop that does the store for the slab's columns. Null if the store's address, or whether
/// it runs, takes more than arithmetic to know.
ParallelOp buildDrain(IndexBuilder &builder, Operation *store, ParallelOp loop, AllocOp slab, int64_t column) {
  OpBuilder::InsertionGuard insertion(builder);
  ParallelOp drain = builder.enterLoop(slab.getType().getShape());
  IRMapping copies;
  copies.map(loop.getIndices()[0], drain.getIndices()[0]);
  copies.map(loop.getIndices()[1], builder.add(drain.getIndices()[1], column));
  bool isKnown = true;
  auto recompute = [&](Value value) {
    Value copy = value ? builder.recompute(value, copies, [&](Value from) { return isDefinedOutside(from, loop); }) : value;
    isKnown &= copy != nullptr;
    return copy;
  };
  Value runs;
  for (Region *region = store->getParentRegion(); region != &loop.getRegion(); region = region->getParentRegion())
    if (Value condition = recompute(getBranchCondition(region->getParentOp())))
      runs = builder.both(region->getRegionNumber() == 0 ? condition : builder.negate(condition), runs);
  llvm::for_each(store->getOperands().drop_front(), recompute);
  if (!isKnown) {
    drain.erase();
    return nullptr;
  }
  Value element = memref::LoadOp::create(builder, slab, drain.getIndices());
  if (runs)
    builder.setInsertionPointToStart(GuardOp::create(builder, runs, ValueRange()).getBody());
  builder.clone(*store, copies)->setOperand(0, element);
  return drain;
}

/// Takes what cannot go wrong out of the branches around `store`, so that registers need no mask.
/// Returns the outermost op before which the stored value is then known.
Operation *hoistValue(Operation *store, ParallelOp loop) {
  Operation *place = store;
  for (Operation *branch = store->getParentOp(); branch != loop; branch = branch->getParentOp()) {
    auto isOutside = [&](Value value) { return isDefinedOutside(value, branch); };
    Footprint ofBranch = Footprint::of(branch);
    for (Operation &op : llvm::make_early_inc_range(llvm::make_range(place->getBlock()->begin(), place->getIterator()))) {
      std::optional<Access> load = Access::of(&op);
      bool isSafe = load ? load->isToFragment() && ElementMap::of(*load) && !Footprint::of(&op).conflictsWith(ofBranch)
                         : op.getNumRegions() == 0 && isMemoryEffectFree(&op);
      if (isSafe && llvm::all_of(op.getOperands(), isOutside))
        op.moveBefore(branch);
    }
    if (!isOutside(store->getOperand(0)))
      break;
    place = branch;
  }
  return place;
}

void stage(const Access &store, ParallelOp loop, const Tiling &tiling, const Architecture &arch) {
  auto group = loop->getParentOfType<GroupOp>();
  Type element = store.getElementType();
  int64_t bytes = store.getElementBytes(), rows = tiling.getRows();
  int64_t columns = chooseSlabColumns(tiling, bytes, group.getThreads());
  if (countLiveBytes(loop, group) + rows * columns * bytes > arch.maxSharedBytes)
    return;

  IndexBuilder builder(loop);
  builder.setLoc(store.op->getLoc());
  auto result = AllocOp::create(builder, MemRefType::get(loop.getShape(), element), Space::Fragment);
  result.setLayoutAttr(loop.getLayoutAttr());
  builder.setInsertionPointAfter(loop);
  auto slab = AllocOp::create(builder, MemRefType::get({rows, columns}, element), Space::Shared,
                              builder.getStringAttr("a product's result"));
  slab.setSwizzleAttr(getPanelSwizzle(element, columns * bytes));
  for (int64_t column = 0; column < tiling.getColumns(); column += columns) {
    ParallelOp drain = buildDrain(builder, store.op, loop, slab, column);
    // If one round fails, the first does.
    if (!drain) {
      slab.erase();
      return result.erase();
    }
    OpBuilder before(drain);
    StoreFragmentOp::create(before, builder.getLoc(), result, column, slab, arch.storesMatrices());
  }
  builder.setInsertionPoint(hoistValue(store.op, loop));
  memref::StoreOp::create(builder, store.op->getOperand(0), result, loop.getIndices());
  store.op->erase();
  remark::passed(builder.getLoc(), remark::RemarkOpts::name("gemm").category("tile"))
      << remark::add("this result goes through shared memory, {0} columns at a time", columns);
}

/// From the last store to the first, so that those which move keep their order.
void stageStores(ParallelOp loop, const Tiling &tiling, const Architecture &arch) {
  SmallVector<Access> accesses = collectAccesses(loop);
  for (size_t number = accesses.size(); number-- > 0;) {
    Access store = accesses[number];
    if (!store.isStore() || store.isAtomic() || store.getBuffer() || store.getElementBytes() >= kWideBytes ||
        store.getElementType().isInteger(1))
      continue;
    Footprint later;
    for (const Access &access : ArrayRef(accesses).drop_front(number + 1))
      later.add(access);
    if (!Footprint::of(store.op).conflictsWith(later))
      stage(store, loop, tiling, arch);
    accesses = collectAccesses(loop);
  }
}

void stageResults(GroupOp group, const Architecture &arch) {
  llvm::SmallDenseMap<Attribute, Tiling> tilings;
  group.walk([&](GemmOp gemm) {
    if (LayoutAttr layout = gemm.getC().getDefiningOp<AllocOp>().getLayoutAttr())
      if (std::optional<Tiling> tiling = Tiling::of(gemm))
        tilings.try_emplace(layout, *tiling);
  });
  for (ParallelOp loop : collectBlockWideLoops(group))
    if (auto found = tilings.find(loop.getLayoutAttr()); found != tilings.end())
      if (const Tiling &tiling = found->second;
          loop.getShape() == SmallVector<int64_t>{tiling.getRows(), tiling.getColumns()})
        stageStores(loop, tiling, arch);
}

struct StageResultsPass : impl::StageResultsPassBase<StageResultsPass> {
  using Base::Base;

  void runOnOperation() override {
    const Architecture *target = ::tile::findArchitecture(arch.getValue());
    if (!target) {
      emitError(getOperation().getLoc(), ::tile::describeUnknownArchitecture(arch.getValue()));
      return signalPassFailure();
    }
    getOperation().walk([&](GroupOp group) {
      if (!group.getDistributed())
        stageResults(group, *target);
    });
  }
};

} // namespace
} // namespace mlir::tile
