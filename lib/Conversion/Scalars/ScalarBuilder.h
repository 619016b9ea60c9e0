#ifndef TILE_CONVERSION_SCALARS_SCALARBUILDER_H
#define TILE_CONVERSION_SCALARS_SCALARBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::tilec {

/// The bits in an element of `type`.
inline unsigned getElementWidth(Type type) {
  Type element = getElementTypeOrSelf(type);
  return element.isIndex() ? IndexType::kInternalStorageBitWidth : element.getIntOrFloatBitWidth();
}

/// `element` in the shape of `type`.
inline Type withElement(Type type, Type element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

/// Builds arithmetic in front of an op, on scalars and vectors alike.
class ScalarBuilder : public ImplicitLocOpBuilder {
public:
  explicit ScalarBuilder(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  template <typename Op, typename... Arguments>
  Value emit(Arguments &&...arguments) {
    return Op::create(*this, getLoc(), std::forward<Arguments>(arguments)...);
  }

  Value integer(Type type, const APInt &value) {
    return splat(type, getIntegerAttr(getElementTypeOrSelf(type), value));
  }
  Value integer(Type type, int64_t value) {
    return integer(type, APInt(64, value, /*isSigned=*/true).sextOrTrunc(getElementWidth(type)));
  }
  Value real(Type type, double value) {
    return splat(type, getFloatAttr(getElementTypeOrSelf(type), value));
  }

  Value compare(arith::CmpIPredicate predicate, Value lhs, Value rhs) {
    return emit<arith::CmpIOp>(predicate, lhs, rhs);
  }
  Value compare(arith::CmpFPredicate predicate, Value lhs, Value rhs) {
    return emit<arith::CmpFOp>(predicate, lhs, rhs);
  }
  Value select(Value condition, Value ifTrue, Value ifFalse) {
    return emit<arith::SelectOp>(condition, ifTrue, ifFalse);
  }

  /// Extends or rounds a float to `element`.
  Value convertFloat(Value value, Type element) {
    Type type = withElement(value.getType(), element);
    if (type == value.getType())
      return value;
    return getElementWidth(type) > getElementWidth(value.getType())
               ? emit<arith::ExtFOp>(type, value)
               : emit<arith::TruncFOp>(type, value);
  }

  /// Extends a float that is narrower than f32 to that.
  Value widenFloat(Value value) {
    return getElementWidth(value.getType()) < 32 ? convertFloat(value, getF32Type()) : value;
  }

private:
  Value splat(Type type, TypedAttr value) {
    if (auto shaped = dyn_cast<ShapedType>(type))
      value = DenseElementsAttr::get(shaped, ArrayRef<Attribute>(value));
    return emit<arith::ConstantOp>(value);
  }
};

} // namespace mlir::tilec

#endif
