#include "tile/Analysis/Quantity.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

Quantity Quantity::of(Value value) {
  if (auto dim = value.getDefiningOp<memref::DimOp>())
    if (std::optional<int64_t> axis = dim.getConstantIndex())
      return {dim.getSource(), Extent, static_cast<unsigned>(*axis)};
  if (auto address = value.getDefiningOp<memref::ExtractAlignedPointerAsIndexOp>())
    return {address.getSource(), Address};
  if (auto cast = value.getDefiningOp<CastPointerOp>(); cast && cast.getType().isInteger(64))
    return {cast.getSource(), Address};
  if (auto metadata = value.getDefiningOp<memref::ExtractStridedMetadataOp>()) {
    for (unsigned axis = 0; axis < metadata.getSizes().size(); ++axis) {
      if (value == metadata.getSizes()[axis])
        return {metadata.getSource(), Extent, axis};
      if (value == metadata.getStrides()[axis])
        return {metadata.getSource(), Stride, axis};
    }
    return {metadata.getSource(), Offset};
  }
  return {value};
}

std::optional<int64_t> Quantity::getConstant() const {
  if (kind == Itself)
    return getConstantIntValue(value);
  if (kind == Address)
    return std::nullopt;
  auto type = cast<MemRefType>(value.getType());
  auto [strides, offset] = type.getStridesAndOffset();
  int64_t number = offset;
  if (kind != Offset)
    number = kind == Extent ? type.getDimSize(axis) : strides[axis];
  return ShapedType::isStatic(number) ? std::optional(number) : std::nullopt;
}

bool Quantity::isKnownAtLaunch() const {
  auto argument = dyn_cast<BlockArgument>(value);
  return argument && isa<KernelOp>(argument.getOwner()->getParentOp());
}

Value Quantity::materialize(OpBuilder &builder, Location loc) const {
  if (kind == Itself)
    return value;
  if (kind == Extent)
    return builder.createOrFold<memref::DimOp>(loc, value, axis);
  if (kind == Address && isa<PointerType>(value.getType()))
    return CastPointerOp::create(builder, loc, builder.getI64Type(), value);
  if (kind == Address)
    return memref::ExtractAlignedPointerAsIndexOp::create(builder, loc, value);
  auto metadata = memref::ExtractStridedMetadataOp::create(builder, loc, value);
  return kind == Offset ? Value(metadata.getOffset()) : metadata.getStrides()[axis];
}

std::string Quantity::describe() const {
  if (auto buffer = value.getDefiningOp<AllocOp>())
    return buffer.getLabel().value_or("a buffer").str();
  if (!isKnownAtLaunch())
    return "a pointer";
  auto argument = cast<BlockArgument>(value);
  std::string name =
      getArgumentName(cast<KernelOp>(argument.getOwner()->getParentOp()), argument.getArgNumber());
  switch (kind) {
  case Extent:
    return "extent " + std::to_string(axis) + " of " + name;
  case Stride:
    return "stride " + std::to_string(axis) + " of " + name;
  case Offset:
    return "the offset of " + name;
  case Address:
    return "the address of " + name;
  case Itself:
    break;
  }
  return name;
}

} // namespace mlir::tilec
