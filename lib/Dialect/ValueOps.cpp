#include "tile/Dialect/TileOps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::tilec;

/// Empty for a scalar.
static ArrayRef<int64_t> getShape(Value value) {
  auto tile = dyn_cast<RankedTensorType>(value.getType());
  return tile ? tile.getShape() : ArrayRef<int64_t>();
}

LogicalResult IotaOp::verify() {
  return getType().getRank() == 1 ? success() : emitOpError("makes a tile of one axis");
}

LogicalResult BroadcastOp::verify() {
  ArrayRef<int64_t> from = getShape(getSource()), to = getType().getShape();
  auto fits = [](int64_t source, int64_t result) { return source == 1 || source == result; };
  if (from.size() > to.size() || !llvm::equal(from, to.take_back(from.size()), fits))
    return emitOpError() << "cannot repeat the shape (" << from << ") to (" << to << ")";
  return success();
}

LogicalResult ReshapeOp::verify() {
  int64_t from = countElements(getShape(getSource())), to = countElements(getShape(getResult()));
  if (from != to)
    return emitOpError() << "cannot make " << to << " elements of " << from;
  return success();
}

LogicalResult PermuteOp::verify() {
  ArrayRef<int64_t> shape = getShape(getSource());
  if (getOrder().size() != shape.size() || !isPermutationVector(getOrder()))
    return emitOpError() << "needs an order that names each of " << shape.size() << " axes once";
  if (ArrayRef<int64_t>(applyPermutation(shape, getOrder())) != getType().getShape())
    return emitOpError() << "gives the shape (" << applyPermutation(shape, getOrder()) << ")";
  return success();
}

static LogicalResult verifyAxes(Operation *op, ShapedType array, ValueRange indices) {
  if (std::cmp_not_equal(indices.size(), array.getRank()))
    return op->emitOpError() << "has " << indices.size() << " indices for an array of "
                             << array.getRank() << " axes";
  return success();
}

LogicalResult ReadOp::verify() { return verifyAxes(*this, getArray().getType(), getOrigin()); }

LogicalResult WriteOp::verify() { return verifyAxes(*this, getArray().getType(), getOrigin()); }

static LogicalResult verifyIndexTiles(Operation *op, ShapedType array, ValueRange indices,
                                      Value moved) {
  for (Value index : indices)
    if (getShape(index) != getShape(moved))
      return op->emitOpError() << "has indices of shape (" << getShape(index)
                               << ") for a tile of shape (" << getShape(moved) << ")";
  return verifyAxes(op, array, indices);
}

LogicalResult TakeOp::verify() {
  return verifyIndexTiles(*this, getSource().getType(), getIndices(), getResult());
}

LogicalResult GatherOp::verify() {
  return verifyIndexTiles(*this, getArray().getType(), getIndices(), getResult());
}

LogicalResult ScatterOp::verify() {
  return verifyIndexTiles(*this, getArray().getType(), getIndices(), getValue());
}
