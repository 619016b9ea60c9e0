#ifndef TILE_LIB_TRANSFORMS_INDEXBUILDER_H
#define TILE_LIB_TRANSFORMS_INDEXBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Builders.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// Builds index arithmetic and conditions at one location, folding as it goes.
class IndexBuilder : public ImplicitLocOpBuilder {
public:
  using Predicate = arith::CmpIPredicate;

  /// Inserts before `op`, at its location.
  explicit IndexBuilder(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Value constant(int64_t number) { return arith::ConstantIndexOp::create(*this, number); }
  Value truth(bool holds) { return arith::ConstantOp::create(*this, getBoolAttr(holds)); }
  Value zero(Type type) {
    if (isa<PointerType>(type))
      return CastPointerOp::create(*this, type, zero(getI64Type()));
    return arith::ConstantOp::create(*this, getZeroAttr(type));
  }

  Value add(Value a, Value b) { return createOrFold<arith::AddIOp>(a, b); }
  Value add(Value a, int64_t b) { return add(a, constant(b)); }
  Value sub(Value a, Value b) { return createOrFold<arith::SubIOp>(a, b); }
  Value mul(Value a, Value b) { return createOrFold<arith::MulIOp>(a, b); }
  Value mul(Value a, int64_t b) { return mul(a, constant(b)); }
  /// These three are for values that are not negative.
  Value div(Value a, Value b) { return createOrFold<arith::DivUIOp>(a, b); }
  Value rem(Value a, Value b) { return createOrFold<arith::RemUIOp>(a, b); }
  Value ceilDiv(Value a, Value b) { return div(add(a, add(b, -1)), b); }

  Value compare(Predicate predicate, Value a, Value b) {
    return createOrFold<arith::CmpIOp>(predicate, a, b);
  }
  Value less(Value a, Value b) { return compare(Predicate::slt, a, b); }
  Value equal(Value a, int64_t b) { return compare(Predicate::eq, a, constant(b)); }
  Value select(Value condition, Value a, Value b) {
    return createOrFold<arith::SelectOp>(condition, a, b);
  }
  Value negate(Value condition) { return createOrFold<arith::XOrIOp>(condition, truth(true)); }

  /// Whether an index is within an axis of a memref. As unsigned, it rejects negatives too.
  Value isInside(Value memory, size_t axis, Value index) {
    return compare(Predicate::ult, index, createOrFold<memref::DimOp>(memory, axis));
  }
  /// Null for a memref of no axes.
  Value isInside(Value memory, ValueRange indices) {
    Value inside;
    for (auto [axis, index] : llvm::enumerate(indices))
      inside = both(inside, isInside(memory, axis, index));
    return inside;
  }

  /// The address of an element, counted in elements. That of a buffer counts from its start.
  Value getPosition(Value memory, ValueRange indices);

  /// A parallel loop over a shape. The builder moves into its body.
  ParallelOp enterLoop(ArrayRef<int64_t> shape);
  /// The indices of a buffer, given those of its axes whose extent is not 1.
  SmallVector<Value> unsqueeze(Value buffer, ValueRange indices);

  /// Builds a value again, from those that `copies` maps and those that `isAvailable` here. Null if
  /// that takes more than arithmetic.
  Value recompute(Value value, IRMapping &copies, function_ref<bool(Value)> isAvailable,
                  unsigned depth = 0);

  /// Lets `recompute` load again what never changes. The place must run only if the load would.
  bool repeatsLoads = false;

  /// A null condition stands for true.
  Value both(Value a, Value b) {
    if (!a || !b)
      return a ? a : b;
    return createOrFold<arith::AndIOp>(a, b);
  }
  Value either(Value a, Value b) { return createOrFold<arith::OrIOp>(a, b); }
};

/// Moves the ops of one block, less its terminator, to the end of another, before its terminator.
inline void moveBody(Block *from, Block *to) {
  to->getOperations().splice(std::prev(to->end()), from->getOperations(), from->begin(),
                             std::prev(from->end()));
}

} // namespace mlir::tilec

#endif
