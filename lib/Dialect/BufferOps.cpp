#include "tile/Dialect/TileOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tilec;

static LogicalResult verifyBlockWide(Operation *op) {
  if (!op->getParentOfType<GridOp>() || op->getParentOfType<ParallelOp>())
    return op->emitOpError("must be inside a tile.grid and outside any tile.parallel");
  return success();
}

static LogicalResult verifyLocal(AllocOp buffer) {
  if (!buffer->getParentOfType<GridOp>())
    return buffer.emitOpError("must be inside a tile.grid");
  if (buffer.getType().getNumElements() > kMaxThreadElements)
    return emitError(buffer.getLoc())
           << "this local buffer gives each thread " << buffer.getType().getNumElements()
           << " elements, and the limit is " << kMaxThreadElements;
  if (buffer->getParentOfType<ParallelOp>())
    return success();
  for (Operation *user : buffer->getUsers())
    if (hasEffect<MemoryEffects::Write>(user, buffer.getResult()) &&
        (isa<CopyOp>(user) || user->getParentOfType<ParallelOp>()))
      return user->emitOpError("writes a local buffer of the block from parallel iterations");
  return success();
}

LogicalResult AllocOp::verify() {
  MemRefType type = getType();
  if (!type.getLayout().isIdentity() || type.getMemorySpace() ||
      !(type.getElementType().isIndex() || isArrayElementType(type.getElementType())))
    return emitOpError() << "needs a plain, dense memref of numbers, not " << type;
  if (int64_t elements = countElements(type.getShape());
      elements < 1 || elements > kMaxTileElements)
    return emitOpError() << "has " << type << ", but a buffer holds 1 to " << kMaxTileElements
                         << " elements";
  if ((getLayout() && getSpace() != Space::Fragment) ||
      ((getSwizzle() || getOffset()) && getSpace() != Space::Shared))
    return emitOpError("may have a layout only as a fragment, and a swizzle or offset if shared");
  if (getLayout() && !getLayoutAttr().getValue().covers(type.getShape()))
    return emitOpError("has a layout that does not give each element exactly one owner");
  if (getSwizzle() && !getSwizzleAttr().getValue().fits(type.getShape()))
    return emitOpError("has a swizzle that does not fit its shape");
  if (getOffset().value_or(0) % kBufferAlignment != 0)
    return emitOpError() << "needs an offset that is a multiple of " << kBufferAlignment;
  return getSpace() == Space::Local ? verifyLocal(*this) : verifyBlockWide(*this);
}

static LogicalResult verifySide(CopyOp op, StringRef side, TypedValue<MemRefType> memory,
                                ValueRange origin, ArrayRef<int64_t> sizes) {
  MemRefType type = memory.getType();
  if (std::cmp_not_equal(origin.size(), type.getRank()) || sizes.size() != origin.size())
    return op.emitOpError() << "needs an origin and a size for each of the " << side << "'s "
                            << type.getRank() << " axes";
  for (auto [start, size, extent] : llvm::zip(origin, sizes, type.getShape())) {
    if (size < 1)
      return op.emitOpError() << "needs positive sizes, not " << size;
    // Overhanging an array is how edges are padded. Overhanging a buffer can only be a mistake.
    std::optional<int64_t> first = getConstantIntValue(start);
    if (memory.getDefiningOp<AllocOp>() &&
        (size > extent || (first && (*first < 0 || *first > extent - size))))
      return op.emitOpError() << "reaches past its " << side << ", a buffer of " << type;
  }
  return success();
}

LogicalResult CopyOp::verify() {
  if (failed(verifySide(*this, "source", getSource(), getSourceOrigin(), getSourceSizes())) ||
      failed(verifySide(*this, "target", getTarget(), getTargetOrigin(), getTargetSizes())))
    return failure();
  if (squeeze(getSourceSizes()) != squeeze(getTargetSizes()))
    return emitOpError() << "cannot copy (" << getSourceSizes() << ") elements to ("
                         << getTargetSizes() << ")";
  return verifyBlockWide(*this);
}

int64_t mlir::tilec::countElements(ArrayRef<int64_t> shape) {
  int64_t elements = 1;
  for (int64_t extent : shape)
    if (llvm::MulOverflow(elements, extent, elements))
      return INT64_MAX;
  return elements;
}

SmallVector<int64_t> mlir::tilec::squeeze(ArrayRef<int64_t> shape) {
  auto kept = llvm::filter_to_vector(shape, [](int64_t extent) { return extent != 1; });
  return kept.empty() ? SmallVector<int64_t>{1} : SmallVector<int64_t>(kept);
}

int64_t mlir::tilec::getBufferBytes(AllocOp buffer) {
  MemRefType type = buffer.getType();
  int64_t bytes = type.getNumElements() * getElementBytes(type.getElementType());
  int64_t unit = bytes >= kMinSwizzledBytes || buffer.getSwizzle()
                     ? ::tile::SharedLayout::kLineBytes
                     : kBufferAlignment;
  return llvm::divideCeilSigned(bytes, unit) * unit;
}

int64_t mlir::tilec::getSharedBytes(GroupOp group) {
  int64_t bytes = 0;
  group.walk([&](AllocOp buffer) {
    if (IntegerAttr offset = buffer.getOffsetAttr())
      bytes =
          std::max(bytes, std::min<int64_t>(offset.getInt(), INT32_MAX) + getBufferBytes(buffer));
  });
  return bytes;
}

int64_t mlir::tilec::getSharedBytes(KernelOp kernel) {
  GroupOp group = getGroup(kernel);
  return group ? static_cast<int64_t>(group.getCount()) * getSharedBytes(group) : 0;
}
