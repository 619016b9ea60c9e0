// tile.atomic to LLVM's atomics, alike for every target. `lib/Target/PTXAtomics.cpp` picks the
// GPU's instructions.

#include "../Scalars/ScalarBuilder.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Conversion/Passes.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_LOWERATOMICSPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

using arith::CmpIPredicate;
using LLVM::AtomicBinOp;
using LLVM::AtomicOrdering;

bool isOnGPU(Operation *op) { return op->getParentOfType<gpu::GPUModuleOp>() != nullptr; }

AtomicOrdering getOrdering(MemoryOrder order) {
  switch (order) {
  case MemoryOrder::Relaxed:
    return AtomicOrdering::monotonic;
  case MemoryOrder::Acquire:
    return AtomicOrdering::acquire;
  case MemoryOrder::Release:
    return AtomicOrdering::release;
  case MemoryOrder::AcqRel:
    return AtomicOrdering::acq_rel;
  case MemoryOrder::SeqCst:
    return AtomicOrdering::seq_cst;
  }
  llvm_unreachable("every order has a case");
}

/// A comparison that fails stores nothing, so it has nothing to release.
AtomicOrdering withoutRelease(AtomicOrdering ordering) {
  if (ordering == AtomicOrdering::release)
    return AtomicOrdering::monotonic;
  return ordering == AtomicOrdering::acq_rel ? AtomicOrdering::acquire : ordering;
}

AtomicBinOp getIntegerOperation(AtomicKind kind) {
  switch (kind) {
  case AtomicKind::Add:
    return AtomicBinOp::add;
  case AtomicKind::And:
    return AtomicBinOp::_and;
  case AtomicKind::Or:
    return AtomicBinOp::_or;
  case AtomicKind::Xor:
    return AtomicBinOp::_xor;
  case AtomicKind::Max:
    return AtomicBinOp::max;
  case AtomicKind::Min:
    return AtomicBinOp::min;
  case AtomicKind::UMax:
    return AtomicBinOp::umax;
  case AtomicKind::UMin:
    return AtomicBinOp::umin;
  default:
    return AtomicBinOp::xchg;
  }
}

/// Builds the accesses to one atomic's element. All but a float's sum work on its bits.
class AtomicBuilder : ScalarBuilder {
public:
  AtomicBuilder(AtomicOp op, const LLVMTypeConverter &converter)
      : ScalarBuilder(op), op(op), width(getElementWidth(op.getType())),
        bitsType(getIntegerType(width)), ordering(getOrdering(op.getOrder())),
        address(getAddress(converter)) {
    // LLVM's default scope is the system.
    if (isOnGPU(op) && op.getScope() != MemoryScope::System)
      scope = stringifyMemoryScope(op.getScope());
  }

  Value lower() {
    AtomicKind kind = op.getKind();
    if (kind == AtomicKind::Load)
      return fromBits(load(ordering));
    Value bits = toBits(op.getValue());
    if (kind == AtomicKind::CompareExchange)
      return fromBits(compareExchange(toBits(op.getExpected()), bits));
    if (kind == AtomicKind::Exchange || op.getType().isInteger())
      return fromBits(update(getIntegerOperation(kind), bits));
    if (kind == AtomicKind::Add)
      return update(AtomicBinOp::fadd, op.getValue());
    if (isOnGPU(op) && width >= 32)
      return fromBits(takeExtremumAsInteger(bits));
    return fromBits(takeExtremumInLoop(load(AtomicOrdering::monotonic)));
  }

private:
  /// The casts vanish once memrefs and pointers are lowered too.
  Value getAddress(const LLVMTypeConverter &converter) {
    auto view = [&](Type type) {
      return UnrealizedConversionCastOp::create(*this, type, op.getMemory()).getResult(0);
    };
    Type generic = getType<LLVM::LLVMPointerType>();
    Value pointer;
    if (auto array = dyn_cast<MemRefType>(op.getMemory().getType())) {
      SmallVector<Value> indices = llvm::map_to_vector(op.getIndices(), [&](Value index) {
        return emit<arith::IndexCastOp>(getI64Type(), index);
      });
      pointer = LLVM::getStridedElementPtr(*this, getLoc(), converter, array,
                                           view(converter.convertType(array)), indices);
    } else {
      pointer = view(generic);
    }
    if (!isOnGPU(op) || pointer.getType() != generic)
      return pointer;
    auto global = static_cast<unsigned>(NVVM::NVVMMemorySpace::Global);
    return emit<LLVM::AddrSpaceCastOp>(getType<LLVM::LLVMPointerType>(global), pointer);
  }

  Value toBits(Value value) { return createOrFold<arith::BitcastOp>(bitsType, value); }
  Value fromBits(Value bits) { return createOrFold<arith::BitcastOp>(op.getType(), bits); }

  Value load(AtomicOrdering loadOrdering) {
    auto load = LLVM::LoadOp::create(*this, bitsType, address, width / 8);
    load.setOrdering(loadOrdering);
    if (!scope.empty())
      load.setSyncscope(scope);
    return load;
  }

  Value update(AtomicBinOp operation, Value value) {
    return emit<LLVM::AtomicRMWOp>(operation, address, value, ordering, scope, width / 8);
  }

  Value compareExchange(Value expected, Value bits) {
    Value pair = emit<LLVM::AtomicCmpXchgOp>(address, expected, bits, ordering,
                                             withoutRelease(ordering), scope, width / 8);
    return emit<LLVM::ExtractValueOp>(pair, ArrayRef<int64_t>{0});
  }

  Value choose(Value condition, function_ref<Value()> ifTrue, function_ref<Value()> ifFalse) {
    auto branch = scf::IfOp::create(*this, bitsType, condition, /*withElseRegion=*/true);
    setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(*this, ifTrue());
    setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(*this, ifFalse());
    setInsertionPointAfter(branch);
    return branch.getResult(0);
  }

  /// LLVM's own fmax and fmin leave signed zeros and signaling NaNs to the target.
  Value takeExtremumInLoop(Value guess) {
    auto loop = scf::WhileOp::create(*this, bitsType, guess);
    Value expected = createBlock(&loop.getBefore(), {}, bitsType, getLoc())->getArgument(0);
    Value extremum = op.getKind() == AtomicKind::Max
                         ? emit<arith::MaxNumFOp>(fromBits(expected), op.getValue())
                         : emit<arith::MinNumFOp>(fromBits(expected), op.getValue());
    Value found = compareExchange(expected, toBits(extremum));
    scf::ConditionOp::create(*this, compare(CmpIPredicate::ne, found, expected), found);
    Block *again = createBlock(&loop.getAfter(), {}, bitsType, getLoc());
    scf::YieldOp::create(*this, again->getArguments());
    setInsertionPointAfter(loop);
    return loop.getResult(0);
  }

  /// A loop retries for as long as other threads win, but an integer's extremum is one instruction.
  /// Floats with a clear sign bit rank as signed integers do, and the rest as unsigned ones in
  /// reverse. That puts the NaNs of one sign last, as they should be, and the others first. So a
  /// NaN value is given the losing sign, and an element that stays a NaN is left to the loop.
  Value takeExtremumAsInteger(Value bits) {
    bool isMax = op.getKind() == AtomicKind::Max;
    auto isNaN = [&](Value value) { return compare(arith::CmpFPredicate::UNO, value, value); };
    auto hasSign = [&](Value value, bool negative) {
      return compare(negative ? CmpIPredicate::slt : CmpIPredicate::sge, value,
                     integer(bitsType, 0));
    };
    APInt loser = isMax ? APInt::getAllOnes(width) : APInt::getSignedMaxValue(width);
    bits = select(isNaN(op.getValue()), integer(bitsType, loser), bits);
    Value old = choose(
        hasSign(bits, /*negative=*/true),
        [&] { return update(isMax ? AtomicBinOp::umin : AtomicBinOp::umax, bits); },
        [&] { return update(isMax ? AtomicBinOp::max : AtomicBinOp::min, bits); });
    Value stayedNaN = emit<arith::AndIOp>(isNaN(fromBits(old)), hasSign(old, /*negative=*/!isMax));
    return choose(stayedNaN, [&] { return takeExtremumInLoop(old); }, [&] { return old; });
  }

  AtomicOp op;
  unsigned width;
  Type bitsType;
  AtomicOrdering ordering;
  Value address;
  StringRef scope;
};

LogicalResult checkIsLowerable(AtomicOp op, const LLVMTypeConverter &converter) {
  if (op->getParentOfType<KernelOp>())
    return op.emitOpError("is lowered only once its kernel has become a function");
  if (op.getMask() || isa<ShapedType>(op.getType()))
    return op.emitOpError("has a mask or a tile, which must become a guard or a loop first");
  if (!isArrayElementType(op.getType()))
    return op.emitOpError("has no lowering for ") << op.getType();
  if (op.getType().isFloat(8) &&
      !llvm::is_contained({AtomicKind::Load, AtomicKind::Exchange, AtomicKind::CompareExchange},
                          op.getKind()))
    return emitError(op.getLoc(), "atomic arithmetic on an 8-bit float is not supported");
  if (auto array = dyn_cast<MemRefType>(op.getMemory().getType());
      array && (!array.isStrided() || !converter.convertType(array)))
    return op.emitOpError("has no lowering for ") << array;
  if (isOnGPU(op) && op.getMemory().getDefiningOp<memref::AllocaOp>())
    return op.emitOpError("cannot update a thread's own memory");
  return success();
}

struct LowerAtomicsPass : impl::LowerAtomicsPassBase<LowerAtomicsPass> {
  void runOnOperation() override {
    SmallVector<AtomicOp> atomics;
    getOperation().walk([&](AtomicOp op) { atomics.push_back(op); });
    if (atomics.empty())
      return markAllAnalysesPreserved();
    LowerToLLVMOptions options(&getContext());
    options.overrideIndexBitwidth(64);
    LLVMTypeConverter converter(&getContext(), options);
    configureGpuToNVVMTypeConverter(converter);
    for (AtomicOp op : atomics) {
      if (failed(checkIsLowerable(op, converter)))
        return signalPassFailure();
      op.replaceAllUsesWith(AtomicBuilder(op, converter).lower());
      op.erase();
    }
  }
};

} // namespace
} // namespace mlir::tilec
