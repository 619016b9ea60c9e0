#include "tile/Dialect/TileOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::tilec;

/// Puts a region's ops in the place of their owner, whose results become what they yield.
static void replaceByBody(PatternRewriter &rewriter, Operation *op, ValueRange arguments = {}) {
  Block &body = op->getRegion(0).front();
  Operation *yield = body.getTerminator();
  rewriter.inlineBlockBefore(&body, op, arguments);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
}

LogicalResult RequireOp::canonicalize(RequireOp op, PatternRewriter &rewriter) {
  // A marked one also says that a launch has answered.
  if (!matchPattern(op.getCondition(), m_One()) || !op->getDiscardableAttrs().empty())
    return failure();
  rewriter.eraseOp(op);
  return success();
}

static LogicalResult foldConstantGuard(GuardOp op, PatternRewriter &rewriter) {
  if (matchPattern(op.getCondition(), m_One()))
    replaceByBody(rewriter, op);
  else if (matchPattern(op.getCondition(), m_Zero()))
    rewriter.replaceOp(op, op.getFills());
  else
    return failure();
  return success();
}

static LogicalResult dropUnusedGuardResults(GuardOp op, PatternRewriter &rewriter) {
  Operation *yield = op.getBody()->getTerminator();
  SmallVector<Value> fills, yielded, used;
  for (OpResult result : op.getResults())
    if (!result.use_empty()) {
      fills.push_back(op.getFills()[result.getResultNumber()]);
      yielded.push_back(yield->getOperand(result.getResultNumber()));
      used.push_back(result);
    }
  if (used.size() == op.getNumResults())
    return failure();
  auto smaller = GuardOp::create(rewriter, op.getLoc(), op.getCondition(), fills);
  rewriter.eraseBlock(smaller.getBody());
  rewriter.inlineRegionBefore(op.getRegion(), smaller.getRegion(), smaller.getRegion().end());
  rewriter.modifyOpInPlace(yield, [&] { yield->setOperands(yielded); });
  rewriter.replaceAllUsesWith(used, smaller.getResults());
  rewriter.eraseOp(op);
  return success();
}

/// A guard that only chooses between values is a select.
static LogicalResult turnEmptyGuardIntoSelect(GuardOp op, PatternRewriter &rewriter) {
  if (!op.getBody()->without_terminator().empty())
    return failure();
  SmallVector<Value> selected;
  for (auto [value, fill] : llvm::zip(op.getBody()->getTerminator()->getOperands(), op.getFills()))
    selected.push_back(
        arith::SelectOp::create(rewriter, op.getLoc(), op.getCondition(), value, fill));
  rewriter.replaceOp(op, selected);
  return success();
}

void GuardOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(foldConstantGuard);
  patterns.add(dropUnusedGuardResults);
  patterns.add(turnEmptyGuardIntoSelect);
}

static LogicalResult eraseEmptyRange(ParallelOp op, PatternRewriter &rewriter) {
  if (!llvm::is_contained(op.getShape(), 0))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

/// Drops axes of extent 1. A block-wide loop keeps one, so that what it holds stays in one thread.
static LogicalResult dropUnitAxis(ParallelOp op, PatternRewriter &rewriter) {
  SmallVector<int64_t> shape = op.getShape();
  const int64_t *unit = llvm::find(shape, 1);
  if (unit == shape.end() || op.getLayout() || (shape.size() == 1 && op.isBlockWide()))
    return failure();
  Value zero = arith::ConstantIndexOp::create(rewriter, op.getLoc(), 0);
  if (shape.size() == 1) {
    replaceByBody(rewriter, op, zero);
    return success();
  }
  unsigned axis = unit - shape.begin();
  rewriter.replaceAllUsesWith(op.getIndices()[axis], zero);
  rewriter.modifyOpInPlace(op, [&] {
    op.getBody()->eraseArgument(axis);
    op.getExtentsMutable().erase(axis);
  });
  return success();
}

/// A loop that holds only arithmetic and another loop is one loop with the axes of both.
static LogicalResult mergeNest(ParallelOp outer, PatternRewriter &rewriter) {
  auto inner = dyn_cast_or_null<ParallelOp>(outer.getBody()->getTerminator()->getPrevNode());
  // Once there is a schedule, it depends on the shapes of the loops.
  if (!inner || outer.getTail() || outer->getParentOfType<GroupOp>())
    return failure();
  for (Operation &op : outer.getBody()->without_terminator())
    if (&op != inner && !isMemoryEffectFree(&op))
      return failure();
  for (Value extent : inner.getExtents())
    if (!extent.getParentRegion()->isProperAncestor(&outer.getRegion()))
      return failure();
  SmallVector<Value> indices;
  rewriter.modifyOpInPlace(outer, [&] {
    outer.getExtentsMutable().append(inner.getExtents());
    for (BlockArgument index : inner.getIndices())
      indices.push_back(outer.getBody()->addArgument(index.getType(), index.getLoc()));
  });
  replaceByBody(rewriter, inner, indices);
  return success();
}

void ParallelOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(eraseEmptyRange);
  patterns.add(dropUnitAxis);
  patterns.add(mergeNest);
}
