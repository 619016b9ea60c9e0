#include "ElementBuilder.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tilec {

static ArrayRef<int64_t> getShape(Value tile) {
  return cast<RankedTensorType>(tile.getType()).getShape();
}

Value ElementBuilder::allocate(Value tile) {
  Type element = getElementTypeOrSelf(tile);
  if (isa<PointerType>(element))
    element = builder.getI64Type();
  return AllocOp::create(builder, MemRefType::get(squeeze(getShape(tile)), element),
                         Space::Fragment);
}

void ElementBuilder::forEach(Value tile, function_ref<void(Coordinates)> buildBody) {
  OpBuilder::InsertionGuard insertion(builder);
  elements.clear();
  zero = builder.constant(0);
  ParallelOp loop = builder.enterLoop(squeeze(getShape(tile)));
  SmallVector<Value> at;
  unsigned next = 0;
  for (int64_t extent : getShape(tile))
    at.push_back(extent == 1 ? zero : loop.getIndices()[next++]);
  buildBody(at);
}

void ElementBuilder::fill(Value buffer, Value tile) {
  forEach(tile, [&](Coordinates at) { store(get(tile, at), buffer, tile, at); });
}

Value ElementBuilder::getOnly(Value tile) {
  elements.clear();
  zero = builder.constant(0);
  return get(tile, SmallVector<Value>(getShape(tile).size(), zero));
}

SmallVector<Value> ElementBuilder::getBufferIndices(Value tile, Coordinates at) {
  SmallVector<Value> indices;
  for (auto [index, extent] : llvm::zip_equal(at, getShape(tile)))
    if (extent != 1)
      indices.push_back(index);
  return indices.empty() ? SmallVector<Value>{zero} : indices;
}

void ElementBuilder::store(Value element, Value buffer, Value tile, Coordinates at) {
  if (isa<PointerType>(element.getType()))
    element = CastPointerOp::create(builder, builder.getI64Type(), element);
  memref::StoreOp::create(builder, element, buffer, getBufferIndices(tile, at));
}

Value ElementBuilder::get(Value tile, Coordinates at) {
  if (!isTile(tile))
    return tile;
  SmallVector<const void *, 4> key = {tile.getAsOpaquePointer()};
  for (Value index : at)
    key.push_back(index.getAsOpaquePointer());
  Value &element = elements[key];
  if (element)
    return element;

  Location outer = builder.getLoc();
  builder.setLoc(tile.getLoc());
  if (Value buffer = getBuffer(tile)) {
    element = memref::LoadOp::create(builder, buffer, getBufferIndices(tile, at));
    if (Type type = getElementTypeOrSelf(tile); isa<PointerType>(type))
      element = CastPointerOp::create(builder, type, element);
  } else {
    element = compute(tile.getDefiningOp(), tile, at);
  }
  builder.setLoc(outer);
  return element;
}

Value ElementBuilder::compute(Operation *op, Value tile, Coordinates at) {
  Type type = getElementTypeOrSelf(tile);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return arith::ConstantOp::create(
        builder, cast<SplatElementsAttr>(constant.getValue()).getSplatValue<TypedAttr>());
  if (isa<IotaOp>(op)) {
    if (type.isIndex())
      return at.front();
    Value wide = arith::IndexCastOp::create(builder, builder.getI64Type(), at.front());
    return type.isInteger(64) ? wide : arith::TruncIOp::create(builder, type, wide);
  }
  if (auto broadcast = dyn_cast<BroadcastOp>(op)) {
    Value source = broadcast.getSource();
    if (!isTile(source))
      return source;
    SmallVector<Value> from(at.take_back(getShape(source).size()));
    for (auto [index, extent] : llvm::zip(from, getShape(source)))
      if (extent == 1)
        index = zero;
    return get(source, from);
  }
  if (auto permute = dyn_cast<PermuteOp>(op)) {
    SmallVector<Value> from(at.size());
    for (auto [index, axis] : llvm::zip(at, permute.getOrder()))
      from[axis] = index;
    return get(permute.getSource(), from);
  }
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return computeReshape(reshape, at);
  if (auto take = dyn_cast<TakeOp>(op)) {
    SmallVector<Value> from;
    Value inside;
    for (auto [indices, extent] : llvm::zip(take.getIndices(), getShape(take.getSource()))) {
      from.push_back(get(indices, at));
      inside = builder.both(inside, builder.compare(arith::CmpIPredicate::ult, from.back(),
                                                    builder.constant(extent)));
    }
    Value element = get(take.getSource(), from);
    return builder.select(inside, element, builder.zero(type));
  }

  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value from) { return get(from, at); });
  Operation *scalar = builder.clone(*op);
  scalar->setOperands(operands);
  for (Value result : scalar->getResults())
    result.setType(getElementTypeOrSelf(result));
  return scalar->getResult(cast<OpResult>(tile).getResultNumber());
}

Value ElementBuilder::computeReshape(ReshapeOp reshape, Coordinates at) {
  Value source = reshape.getSource();
  ArrayRef<int64_t> shape = getShape(source);
  SmallVector<Value> from(shape.size(), zero);
  if (squeeze(shape) == squeeze(getShape(reshape))) {
    SmallVector<Value> kept = getBufferIndices(reshape, at);
    unsigned next = 0;
    for (auto [index, extent] : llvm::zip(from, shape))
      if (extent != 1)
        index = kept[next++];
    return get(source, from);
  }
  Value flat = zero;
  for (auto [index, extent] : llvm::zip(at, getShape(reshape)))
    flat = builder.add(builder.mul(flat, extent), index);
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    from[axis] = builder.rem(flat, builder.constant(shape[axis]));
    flat = builder.div(flat, builder.constant(shape[axis]));
  }
  from.front() = flat;
  return get(source, from);
}

} // namespace mlir::tilec
