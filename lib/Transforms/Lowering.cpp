#include "tile/Transforms/Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {

void dissolve(RewriterBase &rewriter, Operation *op, Operation *place, ValueRange arguments) {
  Block &body = op->getRegion(0).front();
  rewriter.eraseOp(body.getTerminator());
  rewriter.inlineBlockBefore(&body, place, arguments);
  rewriter.eraseOp(op);
}

void lowerGuard(RewriterBase &rewriter, GuardOp guard) {
  rewriter.setInsertionPoint(guard);
  auto branch = scf::IfOp::create(rewriter, guard.getLoc(), guard.getResultTypes(),
                                  guard.getCondition(), /*addThenBlock=*/false,
                                  /*addElseBlock=*/guard.getNumResults() != 0);
  Operation *yield = guard.getBody()->getTerminator();
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<scf::YieldOp>(yield, yield->getOperands());
  rewriter.inlineRegionBefore(guard.getRegion(), branch.getThenRegion(),
                              branch.getThenRegion().end());
  if (guard.getNumResults() != 0) {
    rewriter.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(rewriter, guard.getLoc(), guard.getFills());
  }
  rewriter.replaceOp(guard, branch);
}

scf::ForOp serialize(RewriterBase &rewriter, ParallelOp loop) {
  rewriter.setInsertionPoint(loop);
  Value zero = arith::ConstantIndexOp::create(rewriter, loop.getLoc(), 0);
  Value one = arith::ConstantIndexOp::create(rewriter, loop.getLoc(), 1);
  scf::ForOp innermost;
  SmallVector<Value> indices;
  for (Value extent : loop.getExtents()) {
    innermost = scf::ForOp::create(rewriter, loop.getLoc(), zero, extent, one);
    indices.push_back(innermost.getInductionVar());
    rewriter.setInsertionPointToStart(innermost.getBody());
  }
  dissolve(rewriter, loop, innermost.getBody()->getTerminator(), indices);
  return innermost;
}

} // namespace mlir::tilec
