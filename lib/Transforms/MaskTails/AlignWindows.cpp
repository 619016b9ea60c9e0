// Ties threads to aligned windows of memory instead of to columns. For a row that starts 3 elements
// past a boundary, iteration `j` does the work of column `(j - 3) mod extent`:
//
//     iteration   0   1   2   3 4 5 6 7 | 8 9 10 11 12 13 14 15 | ...
//     column     -3  -2  -1   0 1 2 3 4 | 5 6  7  8  9 10 11 12 | ...
//
// Fragments are still indexed by `j`, so they hold the row rotated. Any skew gives right results if
// all loops use the same one; the right skew makes them fast.

#include "../IndexBuilder.h"
#include "tile/Analysis/TileAxes.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_ALIGNWINDOWSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// In a shorter row, every warp would meet one of its ends.
constexpr int64_t kShortestRow = 256;
/// A row starts on a cache line of this many vectors, so that no two warps store to one sector.
constexpr int64_t kLineVectors = 8;

bool isOrderFree(const TileAxis &axis) {
  return llvm::all_of(axis.collectives, [](std::pair<Operation *, unsigned> entry) {
    std::optional<Collective> collective = Collective::of(entry.first);
    return collective &&
           (collective->isCommutative() || !llvm::is_contained(collective->axes, entry.second));
  });
}

/// The access whose windows are to be aligned: the last store, or else the first load.
struct Anchor {
  Access access;
  ParallelOp loop;
  unsigned axis;
};

class Aligner {
public:
  explicit Aligner(const TileAxis &axis) : axis(axis) {}

  void run() {
    std::optional<Anchor> anchor = findAnchor();
    if (!anchor || width <= 2)
      return;
    IndexFacts facts(anchor->loop, IndexFacts::Expectations::Assumed);
    LaneAnalysis lanes(anchor->loop, facts, anchor->axis, width);
    if (isAligned(anchor->access, findContiguousAxis(anchor->access, lanes).value_or(0), lanes) &&
        axis.extent % width == 0)
      return;
    // What a failed attempt leaves behind is dead arithmetic.
    SmallVector<Value> skews;
    for (auto [loop, number] : axis.loops)
      skews.push_back(buildSkew(*anchor, lanes, loop));
    auto options = remark::RemarkOpts::name("windows").category("tile");
    if (llvm::is_contained(skews, Value())) {
      remark::missed(anchor->access.op->getLoc(), options)
          << remark::add("this row keeps its unaligned start, which differs between the loops that "
                         "share its tile");
      return;
    }
    for (auto [entry, skew] : llvm::zip(axis.loops, skews))
      rotate(entry.first, entry.second, skew);
    remark::passed(anchor->access.op->getLoc(), options)
        << remark::add("threads take aligned windows of {0} elements of this row", width);
  }

private:
  std::optional<Anchor> findAnchor() {
    std::optional<Anchor> anchor;
    for (auto [loop, number] : axis.loops) {
      if (findRotation(loop, number))
        return std::nullopt;
      IndexFacts facts(loop, IndexFacts::Expectations::Assumed);
      LaneAnalysis pairs(loop, facts, number, 2);
      for (const Access &access : collectAccesses(loop)) {
        if (access.getBuffer() || access.isAtomic() || !findContiguousAxis(access, pairs))
          continue;
        width = std::min(width, kVectorBytes / access.getElementBytes());
        if (!anchor || access.isStore())
          anchor = {access, loop, number};
      }
    }
    return anchor;
  }

  /// Whether all loops can see a value, and it stays the same for as long as any fragment lives.
  bool isShared(Value value) {
    return llvm::all_of(
               axis.loops,
               [&](auto entry) { return dominance.properlyDominates(value, entry.first); }) &&
           llvm::all_of(axis.fragments, [&](auto entry) {
             return value.getParentRegion()->isAncestor(entry.first->getParentRegion());
           });
  }

  /// Whether each row of the tile may have its own skew, as every op keeps the rows apart.
  bool hasOwnRows(const Anchor &anchor) const {
    SmallVector<int64_t> shape = ParallelOp(anchor.loop).getShape();
    auto keepsRows = [&](const Access &access) {
      auto loop = access.op->getParentOfType<ParallelOp>();
      return !axis.findIn(access.memory) || llvm::equal(access.indices, loop.getIndices());
    };
    return llvm::all_of(axis.loops,
                        [&](auto entry) {
                          return entry.first.getShape() == shape && entry.second == anchor.axis &&
                                 llvm::all_of(collectAccesses(entry.first), keepsRows);
                        }) &&
           llvm::all_of(axis.collectives, [&](auto entry) {
             std::optional<Collective> collective = Collective::of(entry.first);
             return collective && llvm::is_contained(collective->axes, entry.second);
           });
  }

  /// How far the anchor's first element is past a boundary, built at the top of `loop`.
  Value buildSkew(Anchor anchor, LaneAnalysis &lanes, ParallelOp loop) {
    IndexBuilder builder(&loop.getBody()->front());
    IRMapping copies;
    if (hasOwnRows(anchor))
      copies.map(anchor.loop.getIndices(), loop.getIndices());
    copies.map(anchor.loop.getIndices()[anchor.axis], builder.constant(0));
    std::function<bool(Value)> isAvailable = [&](Value value) {
      if (isShared(value))
        return true;
      // Whole vectors make no difference, so a loop that moves by them stays at its start.
      Value start, step;
      if (std::optional<Induction> induction = matchInduction(value))
        std::tie(start, step) = std::pair(induction->start, induction->step);
      else if (scf::ForOp serial = scf::getForInductionVarOwner(value))
        std::tie(start, step) = std::pair(serial.getLowerBound(), serial.getStep());
      Value first;
      if (value.getType().isIntOrIndex() && lanes.get(value).divisor >= width &&
          lanes.get(value).isUniform())
        first = builder.zero(value.getType());
      else if (start && lanes.get(step).divisor >= width)
        first = builder.recompute(start, copies, isAvailable);
      if (first)
        copies.map(value, first);
      return first != nullptr;
    };
    SmallVector<Value> place = {anchor.access.memory};
    llvm::append_range(place, anchor.access.indices);
    for (Value &part : place) {
      part = builder.recompute(part, copies, isAvailable);
      if (!part)
        return nullptr;
    }
    return builder.rem(builder.getPosition(place.front(), ArrayRef(place).drop_front()),
                       builder.constant(width * kLineVectors));
  }

  void rotate(ParallelOp loop, unsigned number, Value skew) const {
    IndexBuilder builder(&loop.getBody()->front());
    if (!isDefinedOutside(skew, loop))
      builder.setInsertionPointAfterValue(skew);
    Value index = loop.getIndices()[number];
    auto rotation = RotateOp::create(builder, builder.getIndexType(), index, skew,
                                     width * kLineVectors, axis.extent);
    index.replaceUsesWithIf(rotation, [&](OpOperand &use) {
      return use.getOwner() != rotation && !axis.picksElement(use);
    });
  }

  const TileAxis &axis;
  DominanceInfo dominance;
  int64_t width = kVectorBytes;
};

struct AlignWindowsPass : impl::AlignWindowsPassBase<AlignWindowsPass> {
  void runOnOperation() override {
    getOperation().walk([](GroupOp group) {
      for (const TileAxis &axis : findTileAxes(group))
        if (axis.extent >= kShortestRow && isOrderFree(axis))
          Aligner(axis).run();
    });
  }
};

} // namespace
} // namespace mlir::tilec
