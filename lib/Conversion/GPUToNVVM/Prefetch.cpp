#include "Prefetch.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tilec {
namespace {

/// Tells these prefetches, which are known to be global, from hand-written ones.
constexpr StringLiteral kGlobalAttrName = "tile.global";
constexpr unsigned kGlobalSpace = static_cast<unsigned>(NVVM::NVVMMemorySpace::Global);

/// Whether a memref or pointer says that it is global, or is generic and comes from the launch.
bool isGlobal(Value address) {
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(address.getType());
      pointer && pointer.getAddressSpace() != 0)
    return pointer.getAddressSpace() == kGlobalSpace;
  if (auto memref = dyn_cast<BaseMemRefType>(address.getType());
      memref && memref.getMemorySpace()) {
    if (auto named = dyn_cast<gpu::AddressSpaceAttr>(memref.getMemorySpace()))
      return named.getValue() == gpu::AddressSpace::Global;
    auto number = dyn_cast<IntegerAttr>(memref.getMemorySpace());
    return number && number.getValue() == kGlobalSpace;
  }
  if (auto view = address.getDefiningOp<ViewLikeOpInterface>())
    return isGlobal(view.getViewSource());
  auto argument = dyn_cast<BlockArgument>(address);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return false;
  auto kernel = dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
  return kernel && argument.getArgNumber() < kernel.getNumArguments() &&
         !kernel.getArgAttr(argument.getArgNumber(), LLVM::LLVMDialect::getByValAttrName());
}

void prefetchPointer(OpBuilder &builder, Location loc, Value pointer) {
  auto global = LLVM::LLVMPointerType::get(builder.getContext(), kGlobalSpace);
  if (pointer.getType() != global)
    pointer = LLVM::AddrSpaceCastOp::create(builder, loc, global, pointer);
  NVVM::PrefetchOp::Properties properties;
  properties.cacheLevel =
      NVVM::PrefetchCacheLevelAttr::get(builder.getContext(), NVVM::PrefetchCacheLevel::L2);
  NVVM::PrefetchOp::create(builder, loc, TypeRange(), pointer, properties);
}

struct LowerPrefetch : ConvertOpToLLVMPattern<memref::PrefetchOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(memref::PrefetchOp op, OpAdaptor adaptor,
                                ConversionPatternRewriter &rewriter) const override {
    if (!op->getDiscardableAttr(kGlobalAttrName))
      return failure();
    prefetchPointer(rewriter, op.getLoc(),
                    getStridedElementPtr(rewriter, op.getLoc(), op.getMemRefType(),
                                         adaptor.getMemref(), adaptor.getIndices()));
    rewriter.eraseOp(op);
    return success();
  }
};

} // namespace

bool isPlainLoad(Operation *op) {
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    return !load.getVolatile_() && load.getOrdering() == LLVM::AtomicOrdering::not_atomic;
  return isa<memref::LoadOp, vector::LoadOp>(op);
}

bool isGlobalLoad(Operation *op) { return isPlainLoad(op) && isGlobal(op->getOperand(0)); }

void buildPrefetch(OpBuilder &builder, Operation *load, ValueRange operands) {
  if (isa<LLVM::LoadOp>(load))
    return prefetchPointer(builder, load->getLoc(), operands.front());
  memref::PrefetchOp::create(builder, load->getLoc(), operands.front(), operands.drop_front(),
                             /*isWrite=*/false,
                             /*localityHint=*/2, /*isDataCache=*/true)
      ->setDiscardableAttr(kGlobalAttrName, builder.getUnitAttr());
}

void populatePrefetchPatterns(const LLVMTypeConverter &converter, RewritePatternSet &patterns) {
  patterns.add<LowerPrefetch>(converter, /*benefit=*/2);
}

} // namespace mlir::tilec
