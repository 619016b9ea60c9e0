// Divides indices in 32 bits where both operands are proved to fit.
//
// A GPU divides by a constant with one multiplication in 32 bits, and with about eight instructions
// in 64. It runs last, since the casts would hide an index's form from the other passes.

#include "../IndexBuilder.h"
#include "tile/Analysis/IndexFacts.h"
#include "tile/Transforms/Passes.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_NARROWDIVISIONSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

bool isCostly(Operation *op) {
  return isa<arith::DivUIOp, arith::RemUIOp>(op) && op->getResult(0).getType().isIndex() &&
         !llvm::isPowerOf2_64(getConstantIntValue(op->getOperand(1)).value_or(0));
}

bool canNarrow(Operation *op) {
  IndexFacts facts(op);
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return facts.provesAtMost(Quantity::of(operand), UINT32_MAX) &&
           facts.provesAtLeast(Quantity::of(operand), 0);
  });
}

void narrow(Operation *op) {
  IndexBuilder builder(op);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return builder.createOrFold<arith::IndexCastOp>(builder.getI32Type(), operand);
  });
  Value result = isa<arith::DivUIOp>(op) ? builder.div(operands[0], operands[1])
                                         : builder.rem(operands[0], operands[1]);
  op->replaceAllUsesWith(arith::IndexCastUIOp::create(builder, builder.getIndexType(), result));
  op->erase();
}

struct NarrowDivisionsPass : impl::NarrowDivisionsPassBase<NarrowDivisionsPass> {
  void runOnOperation() override {
    // One division's range may rest on another's, so all are proved before any is changed.
    SmallVector<Operation *> divisions;
    DenseSet<Operation *> ofThreads;
    getOperation().walk([&](Operation *op) {
      // A block's own divisions are too few to be worth the time of a proof.
      auto isOfThread = [&](Value operand) { return ofThreads.contains(operand.getDefiningOp()); };
      if (!isa<ThreadIdOp>(op) && llvm::none_of(op->getOperands(), isOfThread))
        return;
      ofThreads.insert(op);
      if (isCostly(op) && canNarrow(op))
        divisions.push_back(op);
    });
    llvm::for_each(divisions, narrow);
  }
};

} // namespace
} // namespace mlir::tilec
