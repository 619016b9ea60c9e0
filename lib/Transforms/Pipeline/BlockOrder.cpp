// Which physical block runs which logical one, in a kernel of products.

#include "../Specialize/BlockNumbers.h"
#include "Pipeline.h"

namespace mlir::tile {

/// A band is so many blocks along the second axis. A GPU holds about its square at once.
constexpr int64_t kBandHeight = 16;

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

void visitInBands(GroupOp group) {
  auto grid = cast<GridOp>(group->getParentOp());
  Value width = grid.getExtents()[0], height = grid.getExtents()[1];
  Value x = grid.getRegion().getArgument(0), y = grid.getRegion().getArgument(1);
  auto xUses = llvm::to_vector(llvm::make_pointer_range(x.getUses()));
  auto yUses = llvm::to_vector(llvm::make_pointer_range(y.getUses()));
  IndexBuilder builder(&grid.getBody()->front());
  Value rows = builder.constant(kBandHeight);
  Value row = builder.rem(y, rows), top = builder.sub(y, row);
  if (getConstantIntValue(height).value_or(1) % kBandHeight != 0)
    rows = builder.createOrFold<arith::MinSIOp>(rows, builder.sub(height, top));
  Value inBand = builder.add(builder.mul(row, width), x);
  // Clamping changes nothing, but tells the analysis each index's range.
  auto replace = [&](ArrayRef<OpOperand *> uses, Value index, Value extent) {
    index = builder.createOrFold<arith::MaxSIOp>(index, builder.constant(0));
    index = builder.createOrFold<arith::MinSIOp>(index, builder.add(extent, -1));
    for (OpOperand *use : uses)
      use->set(index);
  };
  replace(xUses, builder.div(inBand, rows), width);
  replace(yUses, builder.add(top, builder.rem(inBand, rows)), height);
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

} // namespace mlir::tile
