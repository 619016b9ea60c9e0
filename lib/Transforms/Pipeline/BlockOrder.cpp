// Which physical block runs which logical one, in a kernel of products.

#include "../Specialize/BlockNumbers.h"
#include "Pipeline.h"

#include "mlir/IR/Remarks.h"

namespace mlir::tilec {

/// A band is so many blocks along the second axis. A GPU holds about its square at once.
constexpr int64_t kBandHeight = 16;
/// Blocks are sorted by length within so many heads or batches, whose operands stay in the cache.
constexpr int64_t kSortedBandHeight = 8;
constexpr unsigned kMaxTrendDepth = 12;

/// Whether `value` is computed from `index`.
static bool dependsOn(Value value, Value index) {
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (std::optional<Induction> induction = matchInduction(reached[next]))
      reached.insert_range(ArrayRef{induction->start, induction->step});
    else if (Operation *op = reached[next].getDefiningOp())
      reached.insert_range(op->getOperands());
  }
  return reached.contains(index);
}

bool sharesDownColumns(GroupOp group) {
  ValueRange block = group->getParentRegion()->getArguments();
  if (block.size() < 2 || block[1].use_empty())
    return false;
  return llvm::any_of(collectAccesses(group), [&](const Access &access) {
    auto follows = [&](Value index) {
      return llvm::any_of(access.op->getOperands(),
                          [&](Value operand) { return dependsOn(operand, index); });
    };
    return !access.isStore() && !access.getBuffer() && access.op->getParentOfType<scf::ForOp>() &&
           follows(block[0]) && !follows(block[1]);
  });
}

/// Within each band of so many along the axis `down`, that axis goes fastest.
static void renumber(GridOp grid, unsigned across, unsigned down, int64_t band, bool isBackwards) {
  Value width = grid.getExtents()[across], height = grid.getExtents()[down];
  Value x = grid.getRegion().getArgument(across), y = grid.getRegion().getArgument(down);
  auto xUses = llvm::to_vector(llvm::make_pointer_range(x.getUses()));
  auto yUses = llvm::to_vector(llvm::make_pointer_range(y.getUses()));
  IndexBuilder builder(&grid.getBody()->front());
  // Clamping changes nothing, but tells the analysis each index's range.
  auto replace = [&](ArrayRef<OpOperand *> uses, Value index, Value extent) {
    index = builder.createOrFold<arith::MaxSIOp>(index, builder.constant(0));
    index = builder.createOrFold<arith::MinSIOp>(index, builder.add(extent, -1));
    for (OpOperand *use : uses)
      use->set(index);
  };
  if (across != down) {
    Value rows = builder.constant(band);
    Value row = builder.rem(y, rows), top = builder.sub(y, row);
    if (getConstantIntValue(height).value_or(1) % band != 0)
      rows = builder.createOrFold<arith::MinSIOp>(rows, builder.sub(height, top));
    Value inBand = builder.add(builder.mul(row, width), x);
    x = builder.div(inBand, rows);
    replace(yUses, builder.add(top, builder.rem(inBand, rows)), height);
  }
  replace(xUses, isBackwards ? builder.sub(builder.add(width, -1), x) : x, width);
}

void visitInBands(GroupOp group) {
  renumber(cast<GridOp>(group->getParentOp()), 0, 1, kBandHeight, /*isBackwards=*/false);
}

/// 1 if a value seems to rise with `index`, -1 if it seems to fall, and else 0. It only steers the
/// order of blocks, so it takes factors and divisors for positive unless it sees that they are not.
static int findTrend(Value value, Value index, unsigned depth = kMaxTrendDepth) {
  Operation *op = value.getDefiningOp();
  if (value == index || !op || depth == 0)
    return value == index ? 1 : 0;
  auto ofOperand = [&](unsigned number) {
    return findTrend(op->getOperand(number), index, depth - 1);
  };
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp,
          arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp, arith::CeilDivSIOp>(op))
    return ofOperand(0);
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::MinSIOp, arith::MaxSIOp>(op))
    return 0;
  int trend = std::clamp(ofOperand(0) + ofOperand(1) * (isa<arith::SubIOp>(op) ? -1 : 1), -1, 1);
  bool isNegated = isa<arith::MulIOp>(op) && getConstantIntValue(op->getOperand(1)).value_or(0) < 0;
  return isNegated ? -trend : trend;
}

std::optional<unsigned> findLengtheningAxis(GroupOp group) {
  std::optional<unsigned> found;
  group.walk([&](GemmOp product) {
    if (auto serial = product->getParentOfType<scf::ForOp>())
      for (BlockArgument index : group->getParentRegion()->getArguments())
        if (findTrend(serial.getUpperBound(), index) > findTrend(serial.getLowerBound(), index))
          found = index.getArgNumber();
  });
  return found;
}

void visitLongestFirst(GroupOp group, unsigned axis) {
  auto grid = cast<GridOp>(group->getParentOp());
  // Only the next axis is slower than this one, and so can change places with it.
  unsigned next = std::min<unsigned>(axis + 1, grid.getExtents().size() - 1);
  renumber(grid, axis, next, kSortedBandHeight, /*isBackwards=*/true);
  remark::passed(grid.getLoc(), remark::RemarkOpts::name("schedule").category("tile"))
      << remark::add("the blocks with the longest loops start first");
}

scf::ForOp flattenGrid(GroupOp group, std::optional<int64_t> resident) {
  auto grid = cast<GridOp>(group->getParentOp());
  SmallVector<Value> extents = grid.getExtents();
  IndexBuilder builder(grid);
  Value total = countBlocks(builder, extents), launched = total;
  if (resident)
    launched = ResidentBlocksOp::create(builder, builder.getIndexType(), total, *resident);
  grid.getExtentsMutable().assign(launched);
  Block *body = grid.getBody();
  Value block = body->addArgument(builder.getIndexType(), grid.getLoc());

  SmallVector<Operation *> work;
  for (Operation &op : body->without_terminator())
    if (&op != group)
      work.push_back(&op);
  // A result may still be on its way while the next turn runs.
  for (Operation &op : group.getBody()->without_terminator())
    if (!isa<WaitBoxesOp>(op) && llvm::none_of(op.getUsers(), llvm::IsaPred<WaitBoxesOp>))
      work.push_back(&op);
  auto waits = group.getOps<WaitBoxesOp>();
  builder.setInsertionPoint(waits.empty() ? group.getBody()->getTerminator() : *waits.begin());
  scf::ForOp turns;
  if (resident) {
    turns = scf::ForOp::create(builder, block, total, launched);
    block = turns.getInductionVar();
    builder.setInsertionPointToStart(turns.getBody());
  }
  SmallVector<Value> indices;
  Value exists = locateBlock(builder, block, extents, indices);
  Operation *end = scf::IfOp::create(builder, exists).thenYield();
  for (Operation *op : work)
    op->moveBefore(end);
  for (auto [argument, index] : llvm::zip(body->getArguments(), indices))
    argument.replaceAllUsesWith(index);
  body->eraseArguments(0, extents.size());
  group.setMergeable(false);
  return turns;
}

} // namespace mlir::tilec
