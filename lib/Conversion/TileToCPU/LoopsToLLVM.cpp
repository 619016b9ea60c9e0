// The functions that convert-tile-to-loops makes, to the llvm dialect and the launch's convention.

#include "../Scalars/Float8.h"
#include "../ToLLVM/ToLLVM.h"
#include "Markers.h"
#include "OutlineLoops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Transforms/RegionUtils.h"
#include "tile/Conversion/Passes.h"
#include "tile/Runtime/HostLaunch.h"

namespace mlir::tilec {

#define GEN_PASS_DEF_CONVERTLOOPSTOLLVMPASS
#include "tile/Conversion/Passes.h.inc"

/// The argument or buffer that an address is a plain offset of, or null.
static Value getArray(Value address) {
  while (auto offset = address.getDefiningOp<LLVM::GEPOp>())
    address = offset.getBase();
  auto argument = dyn_cast<BlockArgument>(address);
  bool isKnown = argument ? isa<func::FuncOp>(argument.getOwner()->getParentOp())
                          : isa<memref::AllocOp, memref::AllocaOp>(address.getDefiningOp());
  return isKnown ? address : Value();
}

static bool callsMath(Operation *op) {
  auto call = dyn_cast<LLVM::CallOp>(op);
  return call && call.getCallee().value_or("").starts_with("tile.math.");
}

/// Whether an op does nothing but compute. What it holds is judged apart.
static bool onlyComputes(Operation *op) {
  return callsMath(op) || op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
         isMemoryEffectFree(op);
}

/// In a loop that is declared parallel, LLVM gathers the strided loads of one array at the first
/// and its stores at the last, past accesses of the same iteration that may alias them. That is
/// harmless if all loads come before all stores, no array is stored to twice, and there is no other
/// effect, such as a print or an atomic. Other loops are left to LLVM's own analysis and run-time
/// tests.
static bool mayRegroupAccesses(scf::ForOp loop) {
  SmallVector<Value> stored;
  auto keepsOrder = [&](Operation *op) {
    // LLVM would merge even atomic loads into a plain one of a vector.
    if (auto load = dyn_cast<LLVM::LoadOp>(op);
        load && load.getOrdering() != LLVM::AtomicOrdering::not_atomic)
      return false;
    if (isa<memref::LoadOp, LLVM::LoadOp>(op))
      return stored.empty();
    if (!isa<memref::StoreOp, LLVM::StoreOp>(op))
      return onlyComputes(op);
    Value array = getArray(op->getOperand(1));
    bool isFirst =
        llvm::all_of(stored, [&](Value other) { return array && other && array != other; });
    stored.push_back(array);
    return isFirst && op->getParentOfType<LoopLikeOpInterface>() == loop;
  };
  return !loop.getBody()
              ->walk([&](Operation *op) { return WalkResult(success(keepsOrder(op))); })
              .wasInterrupted();
}

/// LLVM does what is left after a loop's last whole vector element by element, and with a math
/// function, each of those costs nearly as much as a vector. This moves them to a loop of their
/// own, which it gives, or null. For an extent that is not known, a second loop loses as often as
/// it gains.
static scf::ForOp splitOffRemainder(scf::ForOp loop) {
  constexpr int64_t kLanes = 8, kFewestWorthMasking = 4;
  int64_t extent = getConstantIntValue(loop.getUpperBound()).value_or(0);
  if (extent % kLanes < kFewestWorthMasking || !isZeroInteger(loop.getLowerBound()) ||
      !isOneInteger(loop.getStep()) || loop.getNumResults() != 0 ||
      llvm::none_of(llvm::make_pointer_range(*loop.getBody()), callsMath))
    return nullptr;
  OpBuilder builder(loop);
  Value whole = arith::ConstantOp::create(
      builder, loop.getLoc(),
      builder.getIntegerAttr(loop.getStep().getType(), extent - (extent % kLanes)));
  builder.setInsertionPointAfter(loop);
  auto remainder = cast<scf::ForOp>(builder.clone(*loop));
  loop.setUpperBound(whole);
  remainder.setLowerBound(whole);
  return remainder;
}

/// To LLVM, a loop is parallel if it lists a group that all its accesses are in. The loops around
/// an independent one are not unrolled: LLVM would vectorize and compile each copy for no gain.
static void annotateLoops(ModuleOp module, LLVM::AccessGroupAttr group) {
  MLIRContext *context = module.getContext();
  auto annotate = [&](scf::ForOp loop, LLVM::LoopUnrollAttr unroll,
                      ArrayRef<LLVM::AccessGroupAttr> parallelAccesses,
                      LLVM::LoopVectorizeAttr vectorize = {}) {
    loop->setAttr("loop_annotation",
                  LLVM::LoopAnnotationAttr::get(context, {}, vectorize, {}, unroll, {}, {}, {}, {},
                                                {}, {}, {}, {}, {}, {}, parallelAccesses));
  };
  auto never = LLVM::LoopUnrollAttr::get(context, /*disable=*/BoolAttr::get(context, true), {}, {},
                                         {}, {}, {}, {});
  auto masked = LLVM::LoopVectorizeAttr::get(
      context, {}, /*predicateEnable=*/BoolAttr::get(context, true), {}, {}, {}, {}, {});
  module.walk([&](scf::ForOp loop) {
    if (!loop->removeAttr(kIndependentAttr))
      return;
    if (mayRegroupAccesses(loop)) {
      annotate(loop, /*unroll=*/{}, group);
      if (scf::ForOp remainder = splitOffRemainder(loop))
        annotate(remainder, never, group, masked);
    }
    for (scf::ForOp outer = loop; (outer = outer->getParentOfType<scf::ForOp>());)
      annotate(outer, never, /*parallelAccesses=*/{});
  });
}

static void putAccessesInGroup(LLVM::LLVMFuncOp function, LLVM::AccessGroupAttr group) {
  auto groups = ArrayAttr::get(function.getContext(), group);
  function.walk([&](LLVM::AccessGroupOpInterface access) {
    if (isa<LLVM::LoadOp, LLVM::StoreOp>(access))
      access.setAccessGroups(groups);
  });
}

/// A failed assertion goes on at the function's one exit, which frees its buffers.
static void leaveAfterFailedAssertions(LLVM::LLVMFuncOp function) {
  auto exits = llvm::to_vector(function.getOps<LLVM::ReturnOp>());
  for (LLVM::CallOp call : llvm::to_vector(function.getOps<LLVM::CallOp>())) {
    if (exits.empty() || call.getCallee() != StringRef(::tile::kFailAssertionSymbol))
      continue;
    call->getBlock()->splitBlock(call->getNextNode());
    auto builder = OpBuilder::atBlockEnd(call->getBlock());
    LLVM::BrOp::create(builder, call.getLoc(), exits.front()->getBlock());
  }
  IRRewriter rewriter(function.getContext());
  (void)eraseUnreachableBlocks(rewriter, function.getBody());
}

/// Replaces all arguments but the range of blocks by loads through one array of pointers.
static void takeArgumentsFromArray(LLVM::LLVMFuncOp function) {
  Block &entry = function.front();
  auto builder = OpBuilder::atBlockBegin(&entry);
  Location loc = function.getLoc();
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  unsigned count = entry.getNumArguments() - 2;
  Value params = entry.insertArgument(count, pointer, loc);
  for (BlockArgument argument : entry.getArguments().take_front(count)) {
    auto position = static_cast<int32_t>(argument.getArgNumber());
    Value slot =
        LLVM::GEPOp::create(builder, loc, pointer, pointer, params, LLVM::GEPArg(position));
    Value address = LLVM::LoadOp::create(builder, loc, pointer, slot);
    argument.replaceAllUsesWith(LLVM::LoadOp::create(builder, loc, argument.getType(), address));
  }
  entry.eraseArguments(0, count);
  function.removeArgAttrsAttr();
  function.setFunctionType(LLVM::LLVMFunctionType::get(function.getFunctionType().getReturnType(),
                                                       llvm::to_vector(entry.getArgumentTypes())));
}

static bool endsInBlockRange(LLVM::LLVMFuncOp function) {
  ArrayRef<Type> types = function.getArgumentTypes();
  return !function.isExternal() && types.size() >= 2 &&
         llvm::all_of(types.take_back(2), [](Type type) { return type.isInteger(64); });
}

namespace {

struct ConvertLoopsToLLVM : impl::ConvertLoopsToLLVMPassBase<ConvertLoopsToLLVM> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    MLIRContext *context = &getContext();
    lowerFloat8Conversions(module, /*hasInstructions=*/false);
    auto group = LLVM::AccessGroupAttr::get(context);
    for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>()))
      if (function->hasAttr(kBlocksAttr))
        outlineLoops(function);
    annotateLoops(module, group);

    LowerToLLVMOptions options(context);
    options.overrideIndexBitwidth(64);
    LLVMTypeConverter converter(context, options);
    ConversionTarget target(*context);
    if (failed(lowerToLLVM(module, converter, target, RewritePatternSet(context))))
      return signalPassFailure();

    for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
      if (function->removeAttr(kPartAttr)) {
        function.setLinkage(LLVM::Linkage::Internal);
        function.setNoInline(true);
        putAccessesInGroup(function, group);
        attachLineTable(function);
      }
      if (!function->removeAttr(kBlocksAttr))
        continue;
      if (!endsInBlockRange(function)) {
        emitError(function.getLoc()) << "a function marked " << kBlocksAttr
                                     << " must have a body, and end in two index arguments";
        return signalPassFailure();
      }
      putAccessesInGroup(function, group);
      leaveAfterFailedAssertions(function);
      takeArgumentsFromArray(function);
      attachLineTable(function);
    }
    storeBoolsAsBytes(module);
  }
};

} // namespace
} // namespace mlir::tilec
