// The pipeline in which a group's own threads copy, `D` trips ahead.
//
//     tile.barrier
//     scf.for %t = 0 to D { tile.start_copies { if trip %t runs: copy it to stage %t } }
//     scf.for %k {
//       tile.wait_copies D - 1
//       tile.barrier
//       tile.start_copies { if trip %k + D runs: copy it to stage (%k + D) mod S }
//       work on stage %k mod S
//     }
//
// The one barrier shows every thread the stage that has landed, and frees the one before it, so
// D = S - 1. Async products start before the copies, and still read the stage before: D = S - 2.

#include "Pipeline.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tilec {

/// A copy takes no registers, so a thread can unroll more of it than of other loops.
constexpr int64_t kMaxUnrolledPacks = 64;

/// A layout keeps the loop from being cut into chunks, whose addresses could not be hoisted.
static void keepWhole(ParallelOp loop) {
  int64_t threads = loop->getParentOfType<GroupOp>().getThreads();
  SmallVector<int64_t> shape = loop.getShape();
  LoopProfile profile = LoopProfile::of(loop, Masks::Ignored);
  int64_t share = llvm::divideCeilSigned(countElements(shape), threads);
  if (!loop.getLayout() && share > profile.maxIterations &&
      share <= kMaxUnrolledPacks * profile.width)
    loop.setLayoutAttr(LayoutAttr::get(
        loop.getContext(), ::tile::Layout::blocked(shape, profile.order, profile.width, threads)));
}

/// Starts the copies of the trip `distance` after the one that has this induction value and these
/// carried values.
static void startCopies(IndexBuilder builder, const Pipeline &pipeline, Value induction,
                        ValueRange carried, Value distance, Value stage) {
  scf::ForOp serial = pipeline.serial;
  auto toIndex = [&](Value value) { return castInteger(builder, value, builder.getIndexType()); };
  auto isInvariant = [&](Value value) { return isDefinedOutside(value, serial); };
  // A batch is counted even if it is empty.
  builder.createBlock(&StartCopiesOp::create(builder).getRegion());
  Value later = builder.add(toIndex(induction), builder.mul(distance, toIndex(serial.getStep())));
  Value runs = builder.less(later, toIndex(serial.getUpperBound()));
  builder.setInsertionPointToStart(scf::IfOp::create(builder, runs).thenBlock());

  builder.repeatsLoads = true;
  IRMapping ahead = mapLaterTrip(builder, serial, induction, carried, distance);
  if (scf::IfOp branch = pipeline.branch) {
    Value isTaken = builder.recompute(branch.getCondition(), ahead, isInvariant);
    builder.setInsertionPointToStart(scf::IfOp::create(builder, isTaken).thenBlock());
  }
  for (StagedCopy copy : pipeline.copies) {
    SetVector<Value> used(copy.loop->operand_begin(), copy.loop->operand_end());
    getUsedValuesDefinedAbove(copy.loop.getRegion(), used);
    for (Value value : used)
      builder.recompute(value, ahead, isInvariant);
    selectStage(pipeline.copies, builder.clone(*copy.loop, ahead), stage);
  }
}

void copyAhead(Pipeline &pipeline, int64_t stages) {
  scf::ForOp serial = pipeline.serial;
  SmallVector<GemmOp> products = stages > 2 ? pipeline.findAsyncProducts() : SmallVector<GemmOp>();
  int64_t distance = stages - (products.empty() ? 1 : 2);
  for (const StagedCopy &copy : pipeline.copies)
    keepWhole(copy.loop);
  makeRings(pipeline.copies, stages);
  SmallVector<Operation *> work;
  for (Operation &op : pipeline.getTrip()->without_terminator())
    if (llvm::none_of(pipeline.copies, [&](const StagedCopy &copy) { return copy.loop == &op; }))
      work.push_back(&op);

  // Other threads may still use the rings' storage, or be writing the source.
  IndexBuilder builder(serial);
  BarrierOp::create(builder);
  Cursor cursor(builder, stages);
  auto first = scf::ForOp::create(builder, builder.constant(0), builder.constant(distance),
                                  builder.constant(1));
  builder.setInsertionPointToStart(first.getBody());
  startCopies(builder, pipeline, serial.getLowerBound(), serial.getInitArgs(),
              first.getInductionVar(), first.getInductionVar());

  builder.setInsertionPointToStart(serial.getBody());
  WaitCopiesOp::create(builder, distance - 1, feedsWarpgroups(pipeline.copies));
  BarrierOp::create(builder);
  Value stage = cursor.getStage(builder), freed = cursor.getStage(builder, distance);
  cursor.advance(builder);
  for (Operation *op : work)
    selectStage(pipeline.copies, op, stage);
  if (!products.empty())
    builder.setInsertionPoint(serial.getBody()->getTerminator());
  startCopies(builder, pipeline, serial.getInductionVar(), serial.getRegionIterArgs(),
              builder.constant(distance), freed);
  if (!products.empty()) {
    WaitGemmsOp::create(builder, products.size(), ValueRange());
    keepInFlight(builder, serial, products);
  }
  for (StagedCopy copy : pipeline.copies)
    copy.loop.erase();
}

} // namespace mlir::tilec
