#include "DefineArithmetic.h"
#include "Float8.h"

#include "tile/Conversion/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::tilec {

#define GEN_PASS_DEF_DEFINEARITHMETICPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

/// A plain walk: a pattern driver would also fold, and visit every op again.
struct DefineArithmetic : impl::DefineArithmeticPassBase<DefineArithmetic> {
  void runOnOperation() override {
    widenFloat8Arithmetic(getOperation());
    getOperation()->walk([](Operation *op) {
      if (!isa_and_present<arith::ArithDialect>(op->getDialect()) ||
          op->getDiscardableAttr(kDefinedAttrName) || isa<TensorType>(op->getResult(0).getType()))
        return;
      Value replacement = defineIntegerOp(op);
      if (!replacement)
        replacement = defineFloatOp(op);
      if (!replacement)
        return;
      op->getResult(0).replaceAllUsesWith(replacement);
      op->erase();
    });
  }
};

} // namespace
} // namespace mlir::tilec
