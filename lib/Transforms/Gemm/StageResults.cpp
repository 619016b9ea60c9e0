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
//
// Where the store is a rectangle and there is a copy engine, a `tile.send_fragment` takes the place
// of all but the first loop. That serves atomic additions too.

#include "Operand.h"
#include "Units.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/ElementMap.h"
#include "tile/Analysis/Rectangles.h"
#include "tile/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_STAGERESULTSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using ::tile::Architecture;
using ::tile::SharedLayout;

/// With elements this wide, a warp fills whole sectors of memory as it is.
constexpr int64_t kWideBytes = 4;
/// A slab is small, since it cannot share the operands' storage in a block that takes several
/// tiles.
constexpr int64_t kSlabBytesOfThread = 128;

/// Whole lines, if a warp holds whole rows. Otherwise only some warps would work in each round.
int64_t chooseSlabColumns(const Tiling &tiling, int64_t elementBytes, int64_t threads) {
  int64_t line = SharedLayout::kLineBytes / elementBytes, columns = tiling.getColumns();
  if (tiling.warpsAcross != 1 || columns % line != 0)
    return columns;
  int64_t lines = std::max<int64_t>(
      kSlabBytesOfThread * threads / (tiling.getRows() * SharedLayout::kLineBytes), 1);
  return std::gcd(lines, columns / line) * line;
}

/// The bytes of the shared buffers that may be needed during or after a step.
int64_t countSharedBytesFrom(Operation *step, GroupOp group) {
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

/// Whether it is an atomic that the copy engine can do.
bool isPlainAddition(Operation *op) {
  auto atomic = dyn_cast<AtomicOp>(op);
  return atomic && atomic.getKind() == AtomicKind::Add && atomic->use_empty() &&
         atomic.getOrder() == MemoryOrder::Relaxed && atomic.getScope() != MemoryScope::System &&
         (atomic.getType().isF32() || atomic.getType().isInteger(32));
}

OpOperand &getStoredValue(Operation *store) {
  auto atomic = dyn_cast<AtomicOp>(store);
  return atomic ? atomic.getValueMutable()[0] : store->getOpOperand(0);
}

/// Builds a loop that does the store for the slab's columns. Null if the store's address, or
/// whether it runs, takes more than arithmetic to know.
ParallelOp buildDrain(IndexBuilder &builder, Operation *store, ParallelOp loop, AllocOp slab,
                      int64_t column) {
  OpBuilder::InsertionGuard insertion(builder);
  ParallelOp drain = builder.enterLoop(slab.getType().getShape());
  IRMapping copies;
  copies.map(loop.getIndices()[0], drain.getIndices()[0]);
  copies.map(loop.getIndices()[1], builder.add(drain.getIndices()[1], column));
  bool isKnown = true;
  auto recompute = [&](Value value) {
    Value copy = value ? builder.recompute(value, copies,
                                           [&](Value from) { return isDefinedOutside(from, loop); })
                       : value;
    isKnown &= copy != nullptr;
    return copy;
  };
  Value runs;
  for (Region *region = store->getParentRegion(); region != &loop.getRegion();
       region = region->getParentRegion())
    if (Value condition = recompute(getBranchCondition(region->getParentOp())))
      runs = builder.both(region->getRegionNumber() == 0 ? condition : builder.negate(condition),
                          runs);
  for (OpOperand &operand : store->getOpOperands())
    if (&operand != &getStoredValue(store))
      recompute(operand.get());
  if (!isKnown) {
    drain.erase();
    return nullptr;
  }
  Value element = memref::LoadOp::create(builder, slab, drain.getIndices());
  if (runs)
    builder.setInsertionPointToStart(GuardOp::create(builder, runs, ValueRange()).getBody());
  getStoredValue(builder.clone(*store, copies)).set(element);
  return drain;
}

/// Takes what cannot go wrong out of the branches around `store`, so that registers need no mask.
/// Returns the outermost op before which the stored value is then known.
Operation *hoistValue(Operation *store, ParallelOp loop) {
  Operation *place = store;
  for (Operation *branch = store->getParentOp(); branch != loop; branch = branch->getParentOp()) {
    auto isOutside = [&](Value value) { return isDefinedOutside(value, branch); };
    Footprint ofBranch = Footprint::of(branch);
    for (Operation &op : llvm::make_early_inc_range(
             llvm::make_range(place->getBlock()->begin(), place->getIterator()))) {
      std::optional<Access> load = Access::of(&op);
      bool isSafe = load ? load->isToFragment() && ElementMap::of(*load) &&
                               !Footprint::of(&op).conflictsWith(ofBranch)
                         : op.getNumRegions() == 0 && isMemoryEffectFree(&op);
      if (isSafe && llvm::all_of(op.getOperands(), isOutside))
        op.moveBefore(branch);
    }
    if (!isOutside(getStoredValue(store).get()))
      break;
    place = branch;
  }
  return place;
}

AllocOp allocateResult(IndexBuilder &builder, const Access &store, ParallelOp loop) {
  builder.setLoc(store.op->getLoc());
  auto result = AllocOp::create(builder, MemRefType::get(loop.getShape(), store.getElementType()),
                                Space::Fragment);
  result.setLayoutAttr(loop.getLayoutAttr());
  builder.setInsertionPointAfter(loop);
  return result;
}

void redirect(Operation *store, ParallelOp loop, AllocOp result) {
  IndexBuilder builder(hoistValue(store, loop));
  memref::StoreOp::create(builder, store->getLoc(), getStoredValue(store).get(), result,
                          loop.getIndices());
  store->erase();
}

/// Returns whether the copy engine now does the store.
bool send(const Access &store, ParallelOp loop, const Tiling &tiling, const Architecture &arch) {
  auto group = loop->getParentOfType<GroupOp>();
  StringRef obstacle;
  std::optional<Rectangle> rectangle = Rectangle::ofStore(loop, store, obstacle);
  int64_t bytes = store.getElementBytes(), ownColumns = tiling.tilesAcross * kMatrixRows;
  int64_t columns = std::gcd(ownColumns, SharedLayout::kLineBytes / bytes);
  // With two slots, a warp fills one while the other is read.
  int64_t slotCount = tiling.warpsDown * tiling.warpsAcross *
                      (tiling.tilesDown * ownColumns / columns % 2 == 0 ? 2 : 1);
  if (!rectangle || rectangle->getContiguousLoopAxis() != 1 || bytes > kWideBytes ||
      countSharedBytesFrom(loop, group) + slotCount * tiling.height * columns * bytes >
          arch.maxSharedBytes)
    return false;
  bool adds = store.isAtomic();
  // A later trip may store to the same place. Nothing would order a box behind a direct store.
  // Additions need no order.
  bool isRepeated = !adds && loop->getParentOfType<LoopLikeOpInterface>();
  if (isRepeated && rectangle->hasCondition())
    return false;

  IndexBuilder builder(loop);
  AllocOp result = allocateResult(builder, store, loop);
  if (Value fits = rectangle->buildCondition(builder)) {
    auto branch = scf::IfOp::create(builder, fits, /*withElseRegion=*/true);
    builder.setInsertionPointToStart(branch.elseBlock());
    ParallelOp direct = buildDrain(builder, store.op, loop, result, 0);
    if (!direct) {
      branch.erase();
      result.erase();
      return false;
    }
    direct.setLayoutAttr(loop.getLayoutAttr());
    builder.setInsertionPointToStart(branch.thenBlock());
  }

  // The slots are in use until the block ends, so that nothing waits for the copy engine before.
  IndexBuilder around(&group.getBody()->front());
  around.setLoc(store.op->getLoc());
  auto slots = AllocOp::create(
      around, MemRefType::get({slotCount, tiling.height, columns}, store.getElementType()),
      Space::Shared, around.getStringAttr("a product's result"));
  slots.setSwizzleAttr(getPanelSwizzle(store.getElementType(), columns * bytes));

  around.setInsertionPoint(group->getParentOp());
  Value map = rectangle->buildTensor(around).buildMap(
      around, columns, tiling.height, columns * bytes > kVectorBytes ? columns * bytes : 0);
  auto origin =
      llvm::map_to_vector(rectangle->buildStart(builder, nullptr), [&](Value start) -> Value {
        return builder.createOrFold<arith::IndexCastOp>(builder.getI32Type(), start);
      });
  // Boxes land in any order, so those of the trip before, from every warp, must have landed.
  if (isRepeated) {
    WaitBoxesOp::create(builder, 0, slots).setWritten(true);
    BarrierOp::create(builder);
  }
  SendFragmentOp::create(builder, result, slots, map, origin, adds);
  around.setInsertionPoint(group.getBody()->getTerminator());
  WaitBoxesOp::create(around, 0, slots);
  redirect(store.op, loop, result);
  remark::passed(builder.getLoc(), remark::RemarkOpts::name("gemm").category("tile"))
      << remark::add("the copy engine {0} this result", adds ? "adds" : "stores");
  return true;
}

void stage(const Access &store, ParallelOp loop, const Tiling &tiling, const Architecture &arch) {
  auto group = loop->getParentOfType<GroupOp>();
  Type element = store.getElementType();
  int64_t bytes = store.getElementBytes(), rows = tiling.getRows();
  int64_t columns = chooseSlabColumns(tiling, bytes, group.getThreads());
  if (countSharedBytesFrom(loop, group) + rows * columns * bytes > arch.maxSharedBytes)
    return;

  IndexBuilder builder(loop);
  AllocOp result = allocateResult(builder, store, loop);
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
  redirect(store.op, loop, result);
  remark::passed(builder.getLoc(), remark::RemarkOpts::name("gemm").category("tile"))
      << remark::add("this result goes through shared memory, {0} columns at a time", columns);
}

/// From the last store to the first, so that those which move keep their order.
void stageStores(ParallelOp loop, const Tiling &tiling, bool maySend, const Architecture &arch) {
  SmallVector<Access> accesses = collectAccesses(loop);
  for (size_t number = accesses.size(); number-- > 0;) {
    Access store = accesses[number];
    if (!store.isStore() || (store.isAtomic() && !isPlainAddition(store.op)) || store.getBuffer() ||
        store.getElementType().isInteger(1))
      continue;
    Footprint later;
    for (const Access &access : ArrayRef(accesses).drop_front(number + 1))
      later.add(access);
    if (!Footprint::of(store.op).conflictsWith(later) &&
        !(maySend && send(store, loop, tiling, arch)) && store.getElementBytes() < kWideBytes)
      stage(store, loop, tiling, arch);
    accesses = collectAccesses(loop);
  }
}

void stageResults(GroupOp group, const Architecture &arch) {
  llvm::SmallDenseMap<Attribute, Tiling> tilings;
  // Only groups with warpgroups are sure to have their shared memory aligned for the copy engine.
  DenseSet<Attribute> ofWarpgroups;
  group.walk([&](GemmOp gemm) {
    if (gemm.getUnit() == MatrixUnit::Warpgroups)
      ofWarpgroups.insert(gemm.getC().getDefiningOp<AllocOp>().getLayoutAttr());
    if (LayoutAttr layout = gemm.getC().getDefiningOp<AllocOp>().getLayoutAttr())
      if (std::optional<Tiling> tiling = Tiling::of(gemm))
        tilings.try_emplace(layout, *tiling);
  });
  if (arch.loadsBoxes() && !tilings.empty())
    llvm::for_each(collectBlockWideLoops(group), markUnusedWraps);
  for (ParallelOp loop : collectBlockWideLoops(group))
    if (auto found = tilings.find(loop.getLayoutAttr()); found != tilings.end())
      if (const Tiling &tiling = found->second;
          loop.getShape() == SmallVector<int64_t>{tiling.getRows(), tiling.getColumns()})
        stageStores(loop, tiling, arch.loadsBoxes() && ofWarpgroups.contains(found->first), arch);
}

struct StageResultsPass : impl::StageResultsPassBase<StageResultsPass> {
  using Base::Base;

  void runOnOperation() override {
    const Architecture *target = findArchitectureOrReport(getOperation(), arch);
    if (!target)
      return signalPassFailure();
    getOperation().walk([&](GroupOp group) {
      if (!group.getDistributed())
        stageResults(group, *target);
    });
  }
};

} // namespace
} // namespace mlir::tilec
