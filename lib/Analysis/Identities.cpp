#include "tile/Analysis/Identities.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::tilec {

Operation *findLoneOp(const Collective &collective) {
  Block &combiner = collective.getCombiner();
  Operation *op = &combiner.front();
  bool isLone = collective.sources.size() == 1 && op->getNextNode() == &combiner.back() &&
                llvm::equal(op->getResults(), combiner.back().getOperands()) &&
                std::ranges::is_permutation(SmallVector<Value>(op->getOperands()),
                                            SmallVector<Value>(combiner.getArguments()));
  return isLone ? op : nullptr;
}

static TypedAttr findFloatIdentity(Operation *op, FloatType type) {
  if (isa<arith::AddFOp, arith::MulFOp>(op))
    return FloatAttr::get(type.getWidth() < 32 ? Float32Type::get(type.getContext()) : Type(type),
                          isa<arith::AddFOp>(op) ? -0.0 : 1.0);
  const llvm::fltSemantics &format = type.getFloatSemantics();
  if (isa<arith::MaxNumFOp, arith::MinNumFOp>(op))
    return FloatAttr::get(type, APFloat::getQNaN(format));
  if (isa<arith::MaximumFOp, arith::MinimumFOp>(op))
    return FloatAttr::get(type, APFloat::getInf(format, isa<arith::MaximumFOp>(op)));
  return nullptr;
}

TypedAttr findIdentity(Operation *op) {
  Type type = op->getResult(0).getType();
  if (!isArrayElementType(type) || type.isFloat(8))
    return nullptr;
  if (auto real = dyn_cast<FloatType>(type))
    return findFloatIdentity(op, real);
  unsigned width = type.getIntOrFloatBitWidth();
  if (isa<arith::AddIOp, arith::MaxUIOp, arith::OrIOp, arith::XOrIOp>(op))
    return IntegerAttr::get(type, APInt::getZero(width));
  if (isa<arith::AndIOp, arith::MinUIOp>(op))
    return IntegerAttr::get(type, APInt::getAllOnes(width));
  if (isa<arith::MulIOp>(op))
    return IntegerAttr::get(type, APInt(width, 1));
  if (isa<arith::MaxSIOp>(op))
    return IntegerAttr::get(type, APInt::getSignedMinValue(width));
  if (isa<arith::MinSIOp>(op))
    return IntegerAttr::get(type, APInt::getSignedMaxValue(width));
  return nullptr;
}

} // namespace mlir::tilec
