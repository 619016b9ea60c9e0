#include "ToLLVM.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

static LogicalResult lowerStructuredControlFlow(Operation *module) {
  RewritePatternSet patterns(module->getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  ConversionTarget target(*module->getContext());
  target.addIllegalOp<scf::ExecuteRegionOp, scf::ForallOp, scf::ForOp, scf::IfOp,
                      scf::IndexSwitchOp, scf::ParallelOp, scf::WhileOp>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  return applyPartialConversion(module, target, std::move(patterns));
}

/// MLIR has integers of any width. LLVM crashes on one of no bits, and takes ages over a huge one.
static LogicalResult checkIntegerWidths(Operation *module) {
  WalkResult result = module->walk([](Block *block) -> WalkResult {
    SmallVector<Value> values(block->getArguments());
    for (Operation &op : *block)
      llvm::append_range(values, op.getResults());
    for (Value value : values) {
      auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(value));
      if (integer && (integer.getWidth() < 1 || integer.getWidth() > 128))
        return emitError(value.getLoc(), "an integer must have 1 to 128 bits, but got ") << integer;
    }
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static StringRef getConstraint(Type type) {
  unsigned bits = type.getIntOrFloatBitWidth();
  return bits == 1 ? "b" : bits == 16 ? "h" : bits == 32 ? "r" : "l";
}

/// The host gets it too, and refuses it by its source line.
static LogicalResult lowerInlinePTX(InlinePTXOp op, PatternRewriter &rewriter) {
  SmallVector<std::string> constraints;
  // The text may write a result before it has read every operand.
  for (Type type : op.getResultTypes())
    constraints.push_back(("=&" + getConstraint(type)).str());
  for (Type type : op.getOperandTypes())
    constraints.push_back(getConstraint(type).str());
  SmallVector<Type> types(op.getResultTypes());
  Type type =
      types.size() == 1 ? types.front() : LLVM::LLVMStructType::getLiteral(op.getContext(), types);
  // In a scope of its own, each copy of the text may declare the same names.
  Value all = LLVM::InlineAsmOp::create(rewriter, op.getLoc(), type, op.getInputs(),
                                        ("{\n" + op.getText() + "\n}").str(),
                                        llvm::join(constraints, ","), /*has_side_effects=*/false,
                                        /*is_align_stack=*/false, LLVM::TailCallKind::None,
                                        LLVM::AsmDialectAttr(), ArrayAttr())
                  .getRes();
  SmallVector<Value> results;
  for (int64_t index : llvm::seq<int64_t>(op.getNumResults()))
    results.push_back(
        types.size() == 1 ? all : LLVM::ExtractValueOp::create(rewriter, op.getLoc(), all, index));
  rewriter.replaceOp(op, results);
  return success();
}

LogicalResult lowerToLLVM(Operation *module, const LLVMTypeConverter &converter,
                          ConversionTarget &target, RewritePatternSet patterns) {
  if (failed(checkIntegerWidths(module)) || failed(lowerStructuredControlFlow(module)))
    return failure();
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns, /*approximateLog1p=*/false);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  patterns.add(lowerInlinePTX);
  target.addLegalDialect<LLVM::LLVMDialect>();
  target.addLegalOp<UnrealizedConversionCastOp>();
  target.setOpAction(module->getName(), ConversionTarget::LegalizationAction::Legal);
  if (failed(applyFullConversion(module, target, std::move(patterns))))
    return failure();

  SmallVector<UnrealizedConversionCastOp> casts;
  module->walk([&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  reconcileUnrealizedCasts(casts);
  return success();
}

/// The type of bytes for a type of bools, or else null.
static Type getByteType(Type type) {
  if (!getElementTypeOrSelf(type).isInteger(1))
    return {};
  Type byte = IntegerType::get(type.getContext(), 8);
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(byte) : byte;
}

void storeBoolsAsBytes(Operation *module) {
  OpBuilder builder(module->getContext());
  module->walk([&](LLVM::LoadOp load) {
    Type bytes = getByteType(load.getType());
    if (!bytes)
      return;
    builder.setInsertionPointAfter(load);
    load.getResult().setType(bytes);
    Value zero = LLVM::ZeroOp::create(builder, load.getLoc(), bytes);
    auto isTrue = LLVM::ICmpOp::create(builder, load.getLoc(), LLVM::ICmpPredicate::ne, load, zero);
    load.getResult().replaceAllUsesExcept(isTrue, isTrue);
  });
  module->walk([&](LLVM::StoreOp store) {
    Type bytes = getByteType(store.getValue().getType());
    if (!bytes)
      return;
    builder.setInsertionPoint(store);
    store.getValueMutable().assign(
        LLVM::ZExtOp::create(builder, store.getLoc(), bytes, store.getValue()));
  });
}

} // namespace mlir::tilec
