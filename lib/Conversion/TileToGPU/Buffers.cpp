#include "Group.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tile {

LogicalResult lowerBuffers(RewriterBase &rewriter, GroupOp group) {
  Block *entry = group->getParentOp()->getBlock();
  auto workgroup = rewriter.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  int64_t groupBytes = getSharedBytes(group);
  WalkResult walked = group.walk([&](AllocOp buffer) -> WalkResult {
    ImplicitLocOpBuilder builder(buffer.getLoc(), buffer);
    if (buffer.getSpace() != Space::Shared) {
      builder.setInsertionPointToStart(entry);
      rewriter.replaceOp(buffer, memref::AllocaOp::create(builder, buffer.getType(),
                                                  builder.getI64IntegerAttr(kBufferAlignment)));
      return WalkResult::advance();
    }
    if (!buffer.getOffset() || buffer.getSwizzle())
      return buffer.emitOpError("needs tile-allocate-shared and tile-apply-swizzles to run first");
    auto bytes = MemRefType::get(ShapedType::kDynamic, builder.getI8Type(), AffineMap(), workgroup);
    Value arena = gpu::DynamicSharedMemoryOp::create(builder, bytes);
    Value start = arith::MulIOp::create(builder, group.getIndex(),
                                        arith::ConstantIndexOp::create(builder, groupBytes));
    start = arith::AddIOp::create(builder, start, arith::ConstantIndexOp::create(builder, buffer.getOffsetAttr().getInt()));
    MemRefType type = MemRefType::Builder(buffer.getType()).setMemorySpace(workgroup);
    rewriter.replaceOp(buffer, memref::ViewOp::create(builder, type, arena, start, ValueRange()));
    return WalkResult::advance();
  });
  return failure(walked.wasInterrupted());
}

} // namespace mlir::tile
