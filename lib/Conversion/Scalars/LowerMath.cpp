#include "FastMath.h"
#include "ScalarBuilder.h"

#include "tile/Conversion/Passes.h"
#include "tile/Target/MathLibrary.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/SymbolTable.h"

#include <cmath>

namespace mlir::tilec {

#define GEN_PASS_DEF_LOWERMATHPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

/// The library has a function of each of these ops' names.
bool hasLibraryFunction(Operation *op) {
  return isa<arith::RemFOp, math::AcosOp, math::AcoshOp, math::AsinOp, math::AsinhOp, math::AtanOp,
             math::Atan2Op, math::AtanhOp, math::CbrtOp, math::CosOp, math::CoshOp, math::ErfOp,
             math::ErfcOp, math::ExpOp, math::Exp2Op, math::ExpM1Op, math::FPowIOp, math::IPowIOp,
             math::LogOp, math::Log10Op, math::Log1pOp, math::Log2Op, math::PowFOp, math::RoundOp,
             math::RsqrtOp, math::SinOp, math::SinhOp, math::TanOp, math::TanhOp>(op);
}

/// Every target has these in f32 and f64, but each has its own way with narrower floats.
bool needsWidening(Operation *op) {
  return isa<math::CeilOp, math::FloorOp, math::FmaOp, math::RoundEvenOp, math::SqrtOp,
             math::TruncOp>(op) &&
         getElementWidth(op->getResult(0).getType()) < 32;
}

bool needsLowering(Operation *op) {
  return hasLibraryFunction(op) || needsWidening(op) || mayApproximate(op) ||
         isa<math::ClampFOp, math::IsInfOp, math::IsNormalOp, math::SincosOp>(op);
}

LogicalResult checkTypes(Operation *op) {
  for (Type type : op->getOperandTypes()) {
    auto vector = dyn_cast<VectorType>(type);
    if (isa<ShapedType>(type) && (!vector || vector.getRank() != 1 || vector.isScalable()))
      return op->emitOpError("takes scalars and 1-D vectors of a fixed length, but got ") << type;
    if (getElementWidth(type) > 64)
      return op->emitOpError("takes elements of at most 64 bits, but got ") << type;
  }
  return success();
}

/// Converts floats to floats and signed integers to integers.
Value convert(ScalarBuilder &b, Value value, Type element) {
  if (isa<FloatType>(element))
    return b.convertFloat(value, element);
  Type type = withElement(value.getType(), element);
  if (type == value.getType())
    return value;
  if (element.isIndex() || getElementTypeOrSelf(value).isIndex())
    return b.emit<arith::IndexCastOp>(type, value);
  return getElementWidth(type) > getElementWidth(value.getType())
             ? b.emit<arith::ExtSIOp>(type, value)
             : b.emit<arith::TruncIOp>(type, value);
}

/// The element type in which the library takes an operand of `op`.
Type getLibraryType(Operation *op, Type operand) {
  Builder b(op->getContext());
  bool isWide = getElementWidth(operand) > 32;
  if (isa<FloatType>(getElementTypeOrSelf(operand)))
    return isWide ? b.getF64Type() : b.getF32Type();
  return b.getIntegerType(isWide || isa<math::FPowIOp>(op) ? 64 : 32);
}

LLVM::LLVMFuncOp declare(SymbolTable &symbols, Location loc, std::string name,
                         LLVM::LLVMFunctionType type) {
  for (; Operation *existing = symbols.lookup(name); name += '.') {
    auto function = dyn_cast<LLVM::LLVMFuncOp>(existing);
    if (function && function.isExternal() && function.getFunctionType() == type)
      return function;
  }
  auto builder = OpBuilder::atBlockBegin(&symbols.getOp()->getRegion(0).front());
  auto function = LLVM::LLVMFuncOp::create(builder, loc, name, type);
  symbols.insert(function);
  return function;
}

Value callOnEachElement(ScalarBuilder &b, ValueRange operands,
                        function_ref<Value(ValueRange)> call) {
  auto type = dyn_cast<VectorType>(operands.front().getType());
  if (!type)
    return call(operands);
  SmallVector<Value> results;
  for (int64_t lane = 0; lane < type.getNumElements(); ++lane)
    results.push_back(call(llvm::map_to_vector(operands, [&](Value operand) {
      return b.createOrFold<vector::ExtractOp>(operand, lane);
    })));
  return b.emit<vector::FromElementsOp>(type, results);
}

/// Computes the library's `function` of the operands of `op`.
Value callLibrary(SymbolTable &symbols, Operation *op, StringRef function) {
  ScalarBuilder b(op);
  SmallVector<Type> types;
  SmallVector<Value> operands;
  for (Value operand : op->getOperands()) {
    types.push_back(getLibraryType(op, operand.getType()));
    operands.push_back(convert(b, operand, types.back()));
  }
  std::string name;
  llvm::raw_string_ostream(name) << ::tile::kMathSymbolPrefix << function << '.' << types.front();
  LLVM::LLVMFuncOp callee =
      declare(symbols, op->getLoc(), name, LLVM::LLVMFunctionType::get(types.front(), types));
  Value result = callOnEachElement(b, operands, [&](ValueRange scalars) {
    return LLVM::CallOp::create(b, b.getLoc(), callee, scalars).getResult();
  });
  return convert(b, result, getElementTypeOrSelf(op->getResult(0)));
}

Value approximateInF32(Operation *op) {
  if (auto power = dyn_cast<math::Exp2Op>(op))
    simplifyAround(power);
  ScalarBuilder b(op);
  SmallVector<Value> operands =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) { return b.widenFloat(operand); });
  Value result = callOnEachElement(b, operands,
                                   [&](ValueRange scalars) { return approximate(b, op, scalars); });
  return b.convertFloat(result, getElementTypeOrSelf(op->getResult(0)));
}

Value computeInF32(Operation *op) {
  ScalarBuilder b(op);
  SmallVector<Value> operands =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) { return b.widenFloat(operand); });
  Operation *wide = b.clone(*op);
  wide->setOperands(operands);
  wide->getResult(0).setType(operands.front().getType());
  return b.convertFloat(wide->getResult(0), getElementTypeOrSelf(op->getResult(0)));
}

Value expandClamp(math::ClampFOp op) {
  ScalarBuilder b(op);
  Value raised = b.emit<arith::MaximumFOp>(op.getValue(), op.getMin(), op.getFastmath());
  return b.emit<arith::MinimumFOp>(raised, op.getMax(), op.getFastmath());
}

Value expandIsInf(math::IsInfOp op) {
  ScalarBuilder b(op);
  Value magnitude = b.emit<math::AbsFOp>(op.getOperand());
  return b.compare(arith::CmpFPredicate::OEQ, magnitude, b.real(magnitude.getType(), INFINITY));
}

Value expandIsNormal(math::IsNormalOp op) {
  ScalarBuilder b(op);
  Type type = op.getOperand().getType();
  const auto &format = cast<FloatType>(getElementTypeOrSelf(type)).getFloatSemantics();
  Value magnitude = b.emit<math::AbsFOp>(op.getOperand());
  auto compare = [&](arith::CmpFPredicate predicate, const APFloat &limit) {
    return b.compare(predicate, magnitude, b.real(type, limit.convertToDouble()));
  };
  Value aboveSubnormal = compare(arith::CmpFPredicate::OGE, APFloat::getSmallestNormalized(format));
  return b.emit<arith::AndIOp>(aboveSubnormal,
                               compare(arith::CmpFPredicate::OLE, APFloat::getLargest(format)));
}

SmallVector<Value> lower(SymbolTable &symbols, Operation *op) {
  if (mayApproximate(op))
    return {approximateInF32(op)};
  if (hasLibraryFunction(op))
    return {callLibrary(symbols, op, op->getName().stripDialect())};
  // Once both are inlined, they share the reduction of the argument.
  if (isa<math::SincosOp>(op))
    return {callLibrary(symbols, op, "sin"), callLibrary(symbols, op, "cos")};
  if (auto clamp = dyn_cast<math::ClampFOp>(op))
    return {expandClamp(clamp)};
  if (auto isInf = dyn_cast<math::IsInfOp>(op))
    return {expandIsInf(isInf)};
  if (auto isNormal = dyn_cast<math::IsNormalOp>(op))
    return {expandIsNormal(isNormal)};
  return {computeInF32(op)};
}

struct LowerMath : impl::LowerMathPassBase<LowerMath> {
  /// It adds declarations, which a pass on a function may not do.
  bool canScheduleOn(RegisteredOperationName name) const override {
    return name.hasTrait<OpTrait::SymbolTable>();
  }

  void runOnOperation() override {
    SymbolTableCollection tables;
    WalkResult result = getOperation()->walk([&](Operation *op) {
      if (!needsLowering(op))
        return WalkResult::advance();
      if (failed(checkTypes(op)))
        return WalkResult::interrupt();
      Operation *scope = op->getParentWithTrait<OpTrait::SymbolTable>();
      op->replaceAllUsesWith(lower(tables.getSymbolTable(scope), op));
      op->erase();
      return WalkResult::advance();
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::tilec
