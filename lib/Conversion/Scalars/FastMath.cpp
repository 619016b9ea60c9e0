// The GPU's approximate instructions, for ops whose fast-math flags allow them.

#include "FastMath.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

#include <numbers>

namespace mlir::tilec {
namespace {

using arith::FastMathFlags;

/// The function is `after * intrinsic(before * x)`.
struct Approximation {
  StringLiteral op, intrinsic;
  double before = 1, after = 1;
};

constexpr Approximation kApproximations[] = {
    {"math.exp", "llvm.nvvm.ex2.approx", std::numbers::log2e},
    {"math.exp2", "llvm.nvvm.ex2.approx.ftz"},
    {"math.log", "llvm.nvvm.lg2.approx.f", 1, std::numbers::ln2},
    {"math.log2", "llvm.nvvm.lg2.approx.f"},
    {"math.log10", "llvm.nvvm.lg2.approx.f", 1, std::numbers::ln2 / std::numbers::ln10},
    {"math.rsqrt", "llvm.nvvm.rsqrt.approx.f"},
    {"math.sqrt", "llvm.nvvm.sqrt.approx.f"},
    {"math.sin", "llvm.nvvm.sin.approx.f"},
    {"math.cos", "llvm.nvvm.cos.approx.f"},
    {"math.tanh", "llvm.tanh"},
};

const Approximation *findApproximation(Operation *op) {
  const auto *found = llvm::find_if(kApproximations, [&](const Approximation &row) {
    return row.op == op->getName().getStringRef();
  });
  return found == std::end(kApproximations) ? nullptr : found;
}

bool hasAnyFlag(Operation *op, FastMathFlags flags) {
  auto flagged = dyn_cast<arith::ArithFastMathInterface>(op);
  return flagged && flagged.getFastMathFlagsAttr() &&
         bitEnumContainsAny(flagged.getFastMathFlagsAttr().getValue(), flags);
}

Value callIntrinsic(ScalarBuilder &b, StringRef name, Value x) {
  auto call = LLVM::CallIntrinsicOp::create(b, b.getLoc(), x.getType(), b.getStringAttr(name), x);
  call.setFastmathFlags(LLVM::FastmathFlags::afn);
  return call.getResult(0);
}

Value multiply(ScalarBuilder &b, Value x, Value y) { return b.createOrFold<arith::MulFOp>(x, y); }

/// What `div.full` does, spelled out so that the quotients of one divisor share its reciprocal.
/// That instruction flushes subnormals, so a divisor at either end of the range is scaled first.
Value divide(ScalarBuilder &b, Value x, Value y, bool mayUseReciprocal) {
  // A count, as in a mean, is near neither end.
  if (Operation *cast = y.getDefiningOp();
      isa_and_present<arith::SIToFPOp, arith::UIToFPOp>(cast) &&
      getElementWidth(cast->getOperand(0).getType()) <= 64)
    return multiply(b, x, callIntrinsic(b, "llvm.nvvm.rcp.approx.ftz.f", y));
  auto real = [&](double value) { return b.real(y.getType(), value); };
  Value magnitude = b.emit<math::AbsFOp>(y);
  Value isHuge = b.compare(arith::CmpFPredicate::OGT, magnitude, real(0x1p126));
  Value isTiny = b.compare(arith::CmpFPredicate::OLT, magnitude, real(0x1p-126));
  Value scale = b.select(isHuge, real(0.25), b.select(isTiny, real(0x1p24), real(1)));
  Value reciprocal = callIntrinsic(b, "llvm.nvvm.rcp.approx.ftz.f", multiply(b, y, scale));
  if (mayUseReciprocal)
    return multiply(b, x, multiply(b, reciprocal, scale));
  return multiply(b, multiply(b, x, scale), reciprocal);
}

} // namespace

bool mayApproximate(Operation *op) {
  bool isAllowed = isa<arith::DivFOp>(op)
                       ? hasAnyFlag(op, FastMathFlags::afn | FastMathFlags::arcp)
                       : hasAnyFlag(op, FastMathFlags::afn) && findApproximation(op);
  return isAllowed && getElementWidth(op->getResult(0).getType()) <= 32 &&
         op->getParentOfType<gpu::GPUModuleOp>();
}

static void contractArgument(Operation *op) {
  Operation *sum = op->getOperand(0).getDefiningOp();
  if (!hasAnyFlag(op, FastMathFlags::contract) ||
      !isa_and_present<arith::AddFOp, arith::SubFOp>(sum))
    return;
  auto product = sum->getOperand(0).getDefiningOp<arith::MulFOp>();
  if (!product)
    return;
  ScalarBuilder b(op);
  Value addend = sum->getOperand(1);
  if (isa<arith::SubFOp>(sum))
    addend = b.emit<arith::NegFOp>(addend);
  op->setOperand(0, b.emit<math::FmaOp>(product.getLhs(), product.getRhs(), addend));
}

/// Turns `abs(x) < tiny ? x * 0 : x` into `x`, for an `x` that is never subnormal.
static void dropFlushes(Value x) {
  auto isZero = m_Op<arith::MulFOp>(matchers::m_Val(x), m_PosZeroFloat());
  for (Operation *user : llvm::to_vector(x.getUsers())) {
    auto choice = dyn_cast<arith::SelectOp>(user);
    auto test = choice ? choice.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
    APFloat tiny(0.0F);
    if (test && test.getPredicate() == arith::CmpFPredicate::OLT && choice.getFalseValue() == x &&
        matchPattern(choice.getTrueValue(), isZero) &&
        matchPattern(test.getLhs(), m_Op<math::AbsFOp>(matchers::m_Val(x))) &&
        matchPattern(test.getRhs(), m_ConstantFloat(&tiny)) && tiny.isSmallestNormalized())
      choice.replaceAllUsesWith(x);
  }
}

void simplifyAround(math::Exp2Op op) {
  if (!getElementTypeOrSelf(op.getType()).isF32())
    return;
  contractArgument(op);
  dropFlushes(op);
}

Value approximate(ScalarBuilder &b, Operation *op, ValueRange operands) {
  Value x = operands.front();
  if (isa<arith::DivFOp>(op))
    return divide(b, x, operands.back(), hasAnyFlag(op, FastMathFlags::arcp));
  const Approximation &row = *findApproximation(op);
  auto scale = [&](Value value, double factor) {
    return factor == 1 ? value : multiply(b, value, b.real(value.getType(), factor));
  };
  return scale(callIntrinsic(b, row.intrinsic, scale(x, row.before)), row.after);
}

} // namespace mlir::tilec
