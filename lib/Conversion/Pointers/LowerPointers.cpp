// Raw pointers to the llvm dialect. No value is split or merged, so types change in place.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "tile/Conversion/Passes.h"
#include "tile/Dialect/TileOps.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::tilec {

#define GEN_PASS_DEF_LOWERPOINTERSPASS
#include "tile/Conversion/Passes.h.inc"

static LogicalResult checkIsLowerable(Operation *op) {
  if (isa<KernelOp>(op))
    return op->emitOpError("must become a function before its pointers are lowered");
  auto holdsPointers = [](Type type) {
    return isa<ShapedType>(type) && isa<PointerType>(getElementTypeOrSelf(type));
  };
  if (llvm::any_of(op->getOperandTypes(), holdsPointers) ||
      llvm::any_of(op->getResultTypes(), holdsPointers))
    return op->emitOpError("has a tile of pointers, which must become a loop first");
  auto load = dyn_cast<LoadOp>(op);
  auto store = dyn_cast<StoreOp>(op);
  if ((load && load.getMask()) || (store && store.getMask()))
    return op->emitOpError("has a mask, which must become a guard first");
  return success();
}

static Type convertType(Type type) {
  return isa<PointerType>(type) ? LLVM::LLVMPointerType::get(type.getContext()) : type;
}

static void convertTypes(Operation *op) {
  auto convert = [](ValueRange values) {
    for (Value value : values)
      value.setType(convertType(value.getType()));
  };
  convert(op->getResults());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      convert(block.getArguments());
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    if (auto type = dyn_cast<FunctionType>(function.getFunctionType()))
      function.setType(type.clone(llvm::map_to_vector(type.getInputs(), convertType),
                                  llvm::map_to_vector(type.getResults(), convertType)));
}

/// The pointer of an access. LLVM cannot infer the space of one that was made from an integer.
static Value getAddress(ImplicitLocOpBuilder &builder, Operation *access, Value pointer) {
  if (!access->getParentOfType<gpu::GPUModuleOp>())
    return pointer;
  auto global = static_cast<unsigned>(NVVM::NVVMMemorySpace::Global);
  return LLVM::AddrSpaceCastOp::create(builder, builder.getType<LLVM::LLVMPointerType>(global),
                                       pointer);
}

static unsigned getAlignment(Type moved) {
  auto vector = dyn_cast<VectorType>(moved);
  // A vector of three is aligned as far as its size allows.
  uint64_t bytes =
      getElementBytes(getElementTypeOrSelf(moved)) * (vector ? vector.getNumElements() : 1);
  return 1U << llvm::countr_zero(bytes);
}

/// LLVM has no type for an 8-bit float.
static Type getMovedType(Type type) {
  if (!getElementTypeOrSelf(type).isFloat(8))
    return type;
  Type byte = IntegerType::get(type.getContext(), 8);
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(byte) : byte;
}

static Value bitcast(ImplicitLocOpBuilder &builder, Value value, Type type) {
  return value.getType() == type ? value : arith::BitcastOp::create(builder, type, value);
}

static Value lowerCast(ImplicitLocOpBuilder &builder, Value source, Type type) {
  if (source.getType() == type)
    return source;
  if (type.isInteger())
    return LLVM::PtrToIntOp::create(builder, type, source);
  return LLVM::IntToPtrOp::create(builder, type, source);
}

/// The types are already converted, which the ops' typed accessors may not accept.
static void lower(Operation *op, Type pointee) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value first = op->getOperand(0), result;
  if (isa<OffsetOp>(op)) {
    Value offset = op->getOperand(1);
    if (offset.getType().isIndex())
      offset = arith::IndexCastOp::create(builder, builder.getI64Type(), offset);
    // A GEP extends its index by the sign. It has no flags, since a masked lane may point anywhere.
    result = LLVM::GEPOp::create(builder, first.getType(), getMovedType(pointee), first, offset);
  } else if (isa<CastPointerOp>(op)) {
    result = lowerCast(builder, first, op->getResult(0).getType());
  } else if (isa<LoadOp>(op)) {
    Type type = op->getResult(0).getType();
    Value address = getAddress(builder, op, first);
    result = LLVM::LoadOp::create(builder, getMovedType(type), address, getAlignment(type));
    result = bitcast(builder, result, type);
  } else {
    Value moved = bitcast(builder, first, getMovedType(first.getType()));
    LLVM::StoreOp::create(builder, moved, getAddress(builder, op, op->getOperand(1)),
                          getAlignment(first.getType()));
  }
  if (result)
    op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

namespace {

struct LowerPointers : impl::LowerPointersPassBase<LowerPointers> {
  void runOnOperation() override {
    SmallVector<std::pair<Operation *, Type>> found;
    WalkResult walked = getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isa<OffsetOp, CastPointerOp, LoadOp, StoreOp>(op))
        found.emplace_back(op, getStoredType(op->getOperand(0).getType()));
      return WalkResult(checkIsLowerable(op));
    });
    if (walked.wasInterrupted())
      return signalPassFailure();
    getOperation().walk(convertTypes);
    for (auto [op, pointee] : found)
      lower(op, pointee);
  }
};

} // namespace
} // namespace mlir::tilec
