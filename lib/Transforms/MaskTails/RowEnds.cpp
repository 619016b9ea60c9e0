#include "RowEnds.h"

namespace mlir::tilec {

/// A shorter tile costs too little to be worth more variants.
constexpr int64_t kShortestTile = 512;

/// Looks through the casts that keep small numbers as they are.
static Value skipCasts(Value value) {
  while (
      isa_and_nonnull<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(value.getDefiningOp()) &&
      getIntegerWidth(value.getType()) >= 32)
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

SmallVector<Quantity> findRowEnds(const TileAxis &axis) {
  auto isTrimmable = [](std::pair<Operation *, unsigned> entry) {
    auto reduce = dyn_cast<ReduceOp>(entry.first);
    return reduce && llvm::equal(reduce.getAxes(), ArrayRef<int64_t>{entry.second});
  };
  if (axis.extent < kShortestTile || axis.collectives.empty() ||
      !llvm::all_of(axis.collectives, isTrimmable))
    return {};

  SmallVector<Quantity> ends;
  auto add = [&](Quantity end) {
    if ((end.isKnownAtLaunch() || end.getConstant()) && !llvm::is_contained(ends, end))
      ends.push_back(end);
  };
  for (auto [loop, number] : axis.loops) {
    Value index = loop.getIndices()[number];
    loop.walk([&](Operation *op) {
      if (std::optional<Access> access = Access::of(op); access && !access->getBuffer())
        for (auto [position, used] : llvm::enumerate(access->indices))
          if (skipCasts(used) == index)
            add({access->memory, Quantity::Extent, static_cast<unsigned>(position)});
      Value condition = getBranchCondition(op);
      for (Claim claim : condition ? getConjuncts({condition}) : SmallVector<Claim>())
        if (std::optional<Comparison> mask = getComparison(claim);
            mask && mask->isStrict() && skipCasts(mask->lhs) == index)
          add(Quantity::of(skipCasts(mask->rhs)));
    });
  }
  return ends;
}

SmallVector<int64_t> listTrimmedExtents(int64_t extent) {
  // A row that fills a tile of a power of two is more than half as long.
  constexpr int64_t kParts = 16;
  return llvm::map_to_vector(ArrayRef<int64_t>{2, 4, 8, 9, 10, 12, 14}, [&](int64_t parts) {
    return static_cast<int64_t>(llvm::alignTo(extent * parts / kParts, kVectorBytes));
  });
}

} // namespace mlir::tilec
