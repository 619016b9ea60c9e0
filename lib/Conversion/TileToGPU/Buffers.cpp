#include "../GPUToNVVM/BufferScopes.h"
#include "Group.h"
#include "tile/Simulator/SharedBuffer.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tilec {

static Value buildView(ImplicitLocOpBuilder &builder, MemRefType type, GroupOp group,
                       const ::tile::SharedBuffer &place) {
  auto workgroup = builder.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  auto number = [&](uint64_t value) {
    return arith::ConstantIndexOp::create(builder, static_cast<int64_t>(value));
  };
  auto bytes = MemRefType::get(ShapedType::kDynamic, builder.getI8Type(), AffineMap(), workgroup);
  Value arena = gpu::DynamicSharedMemoryOp::create(builder, bytes);
  Value start = arith::MulIOp::create(builder, group.getIndex(), number(place.stride));
  start = arith::AddIOp::create(builder, start, number(place.offset));
  MemRefType viewType = MemRefType::Builder(type).setMemorySpace(workgroup);
  auto view = memref::ViewOp::create(builder, viewType, arena, start, ValueRange());
  view->setDiscardableAttr(kSharedBufferAttr, builder.getStringAttr(place.str()));
  return view;
}

/// Gives the casts of a buffer its memory space.
static void spreadMemorySpace(Value memory) {
  Attribute space = cast<MemRefType>(memory.getType()).getMemorySpace();
  for (Operation *user : memory.getUsers())
    if (auto view = dyn_cast<ViewLikeOpInterface>(user)) {
      Value result = view.getViewDest();
      result.setType(MemRefType::Builder(cast<MemRefType>(result.getType())).setMemorySpace(space));
      spreadMemorySpace(result);
    }
}

LogicalResult lowerBuffers(RewriterBase &rewriter, GroupOp group) {
  Block *entry = group->getParentOp()->getBlock();
  ::tile::SharedBuffer place = {.stride = static_cast<uint64_t>(getSharedBytes(group)),
                                .threads = group.getSize()};
  WalkResult walked = group.walk([&](AllocOp buffer) -> WalkResult {
    ImplicitLocOpBuilder builder(buffer.getLoc(), buffer);
    MemRefType type = buffer.getType();
    if (buffer.getSpace() != Space::Shared) {
      builder.setInsertionPointToStart(entry);
      IntegerAttr alignment = builder.getI64IntegerAttr(kBufferAlignment);
      rewriter.replaceOp(buffer, memref::AllocaOp::create(builder, type, alignment));
      return WalkResult::advance();
    }
    std::optional<uint64_t> offset = buffer.getOffset();
    if (!offset || buffer.getSwizzle())
      return buffer.emitOpError("needs tile-allocate-shared and tile-apply-swizzles to run first");
    place.offset = *offset;
    place.bytes = type.getNumElements() * getElementBytes(type.getElementType());
    place.label = buffer.getLabel().value_or("");
    Value view = buildView(builder, type, group, place);
    rewriter.replaceOp(buffer, view);
    spreadMemorySpace(view);
    ++place.id;
    return WalkResult::advance();
  });
  return failure(walked.wasInterrupted());
}

} // namespace mlir::tilec
