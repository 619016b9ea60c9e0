#include "tile/Dialect/TileOps.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tilec;

LogicalResult PointerType::verify(function_ref<InFlightDiagnostic()> emitError, Type pointee) {
  if (!isArrayElementType(pointee) || pointee.isInteger(1))
    return emitError()
           << "a pointer is to i8, i16, i32, i64, f8E4M3FN, f8E5M2, f16, bf16, f32 or f64, not to "
           << pointee;
  return success();
}

OpFoldResult OffsetOp::fold(FoldAdaptor adaptor) {
  return adaptor.getOffset() && matchPattern(adaptor.getOffset(), m_Zero()) ? getPointer()
                                                                            : Value();
}

LogicalResult CastPointerOp::verify() {
  if (!isa<PointerType>(getElementTypeOrSelf(getSource())) &&
      !isa<PointerType>(getElementTypeOrSelf(getType())))
    return emitOpError("needs a pointer on one side");
  return success();
}

OpFoldResult CastPointerOp::fold(FoldAdaptor) {
  if (getSource().getType() == getType())
    return getSource();
  auto before = getSource().getDefiningOp<CastPointerOp>();
  return before && before.getSource().getType() == getType() ? before.getSource() : Value();
}

static LogicalResult verifyMoved(Operation *op, Type pointer, Type moved, Value mask) {
  Type expected = getStoredType(pointer);
  if (auto tile = dyn_cast<RankedTensorType>(pointer))
    expected = tile.clone(expected);
  else if (auto vector = dyn_cast<VectorType>(moved); vector && vector.getRank() == 1 && !mask)
    expected = vector.clone(expected);
  if (moved != expected)
    return op->emitOpError() << "moves " << expected << " through " << pointer << ", not " << moved;
  return success();
}

LogicalResult LoadOp::verify() {
  if (!getMask() != !getFill())
    return emitOpError("needs both a mask and a fill, or neither");
  return verifyMoved(*this, getPointer().getType(), getType(), getMask());
}

LogicalResult StoreOp::verify() {
  return verifyMoved(*this, getPointer().getType(), getValue().getType(), getMask());
}
