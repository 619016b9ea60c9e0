// A CPU block that loads a row, computes on it and stores it leaves the memory idle while it
// computes. So that loop fetches what later ones will touch, a few lines at a time.
//
//     tile.parallel (%i) in (4096) { %e[%i] = exp(%x[%i]) }
//
// becomes
//
//     tile.parallel (%piece) in (64) {
//       prefetch this piece of the output, and of the next block's input
//       tile.parallel (%i) in (64) { %e[64 * %piece + %i] = exp(%x[64 * %piece + %i]) }
//     }

#include "../IndexBuilder.h"
#include "tile/Analysis/Accesses.h"
#include "tile/Transforms/Lowering.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Dominance.h"

namespace mlir::tilec {
namespace {

constexpr int64_t kPieceElements = 64;
/// The hardware overlaps the work on shorter rows by itself.
constexpr int64_t kShortestRow = 512;
constexpr size_t kMostRows = 4;
/// How far to look on each side of a loop, which keeps this linear.
constexpr int kMostNeighbours = 8;

bool onlyComputesLongRows(ParallelOp loop) {
  int64_t length = loop.getShape().back();
  return length >= kShortestRow && length % kPieceElements == 0 &&
         llvm::all_of(collectAccesses(loop), std::mem_fn(&Access::getBuffer)) &&
         llvm::any_of(*loop.getBody(),
                      [](Operation &op) { return isa<math::MathDialect>(op.getDialect()); });
}

/// An access that walks along the rows of a tile.
struct Row {
  Access access;
  ParallelOp loop;
  /// Whether it comes before the computing loop, so that its next turn is what is fetched.
  bool isEarlier;
};

/// Of a loop that is split, the one for full tiles.
ParallelOp getLoop(Operation *step) {
  if (auto branch = dyn_cast<scf::IfOp>(step))
    step = branch.thenYield()->getPrevNode();
  return dyn_cast_if_present<ParallelOp>(step);
}

void findRows(ParallelOp computing, bool isEarlier, SmallVector<Row> &rows) {
  Operation *step = computing;
  for (int met = 0;
       met < kMostNeighbours && (step = isEarlier ? step->getPrevNode() : step->getNextNode());) {
    ParallelOp loop = getLoop(step);
    if (!loop || loop.getShape() != computing.getShape())
      continue;
    ++met;
    IndexFacts facts(loop);
    LaneAnalysis pairs(loop, facts, loop.getShape().size() - 1, 2);
    for (const Access &access : collectAccesses(loop))
      if (!access.getBuffer() && rows.size() < kMostRows && findSteppedAxis(access, pairs))
        rows.push_back({access, loop, isEarlier});
  }
}

/// The address of a row's element at `point`, or null if that takes more than arithmetic.
Value buildAddress(IndexBuilder &builder, Row row, ValueRange point, DominanceInfo &dominance) {
  Operation *piece = builder.getBlock()->getParentOp(), *scope = piece->getParentOp();
  IRMapping copies;
  copies.map(row.loop.getIndices(), point);
  if (row.isEarlier) {
    auto serial = dyn_cast<scf::ForOp>(scope);
    if (!serial)
      scope = piece->getParentOfType<GridOp>();
    Value turn = scope->getRegion(0).getArgument(0);
    copies.map(turn, builder.add(turn, serial ? serial.getStep() : builder.constant(1)));
  }
  auto isAvailable = [&](Value value) {
    return row.isEarlier ? isDefinedOutside(value, scope)
                         : dominance.properlyDominates(value, piece);
  };
  SmallVector<Value> place = {row.access.memory};
  llvm::append_range(place, row.access.indices);
  for (Value &part : place) {
    part = builder.recompute(part, copies, isAvailable);
    if (!part)
      return nullptr;
  }
  return builder.mul(builder.getPosition(place.front(), ArrayRef(place).drop_front()),
                     row.access.getElementBytes());
}

} // namespace

void prefetchRows(GridOp grid, function_ref<void(OpBuilder &, Value)> prefetch) {
  DominanceInfo dominance;
  for (ParallelOp loop : collectBlockWideLoops(grid)) {
    if (ShapedType::isDynamicShape(loop.getShape()) || !onlyComputesLongRows(loop))
      continue;
    SmallVector<Row> rows;
    findRows(loop, /*isEarlier=*/true, rows);
    findRows(loop, /*isEarlier=*/false, rows);
    if (rows.empty())
      continue;

    IndexBuilder builder(loop);
    SmallVector<int64_t> shape = loop.getShape();
    shape.back() /= kPieceElements;
    SmallVector<Value> point(builder.enterLoop(shape).getIndices());
    point.back() = builder.mul(point.back(), kPieceElements);
    for (const Row &row : rows)
      if (Value address = buildAddress(builder, row, point, dominance))
        for (int64_t offset = 0; offset < kPieceElements * row.access.getElementBytes();
             offset += kCacheLineBytes)
          prefetch(builder, builder.add(address, offset));

    Value index = builder.enterLoop({kPieceElements}).getIndices().front();
    point.back() = builder.add(point.back(), index);
    IRRewriter rewriter(loop);
    dissolve(rewriter, loop, builder.getBlock()->getTerminator(), point);
  }
}

} // namespace mlir::tilec
