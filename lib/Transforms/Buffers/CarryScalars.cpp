#include "CarryScalars.h"

#include "ElementBuilder.h"

namespace mlir::tilec {

/// The scalar that every element of a tile is, built at the builder's place; or null.
static Value buildSplatValue(Value tile, IndexBuilder &builder) {
  SplatElementsAttr constant;
  if (matchPattern(tile, m_Constant(&constant)))
    return arith::ConstantOp::create(builder, constant.getSplatValue<TypedAttr>());
  auto broadcast = tile.getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return nullptr;
  Value source = broadcast.getSource();
  return isTile(source) ? buildSplatValue(source, builder) : source;
}

/// What `next` adds to every element of `carried`, as a scalar of `type`; or null.
static Value buildStep(Value carried, Value next, Type type, IndexBuilder &builder) {
  Value total = builder.zero(type);
  while (next != carried) {
    Operation *op = next.getDefiningOp();
    if (!isa_and_nonnull<OffsetOp, arith::AddIOp>(op))
      return nullptr;
    unsigned stepAt = isa<arith::AddIOp>(op) && op->getOperand(1) == carried ? 0 : 1;
    Value step = buildSplatValue(op->getOperand(stepAt), builder);
    if (!step)
      return nullptr;
    if (step.getType().isIndex() && !type.isIndex())
      step = arith::IndexCastOp::create(builder, type, step);
    else if (step.getType() != type)
      step = arith::ExtSIOp::create(builder, type, step);
    total = builder.add(step, total);
    next = op->getOperand(1 - stepAt);
  }
  return total;
}

void carryScalars(scf::ForOp loop) {
  Operation *yield = loop.getBody()->getTerminator();
  for (auto [number, carried] : llvm::enumerate(loop.getRegionIterArgs())) {
    Type tile = carried.getType(), element = getElementTypeOrSelf(tile);
    bool isPointer = isa<PointerType>(element);
    if (!isTile(carried) || !(isPointer || element.isIntOrIndex()))
      continue;
    IndexBuilder builder(yield);
    Type type = isPointer ? builder.getI64Type() : element;
    Value step = buildStep(carried, yield->getOperand(number), type, builder);
    if (!step)
      continue;

    Value start = loop.getInitArgs()[number];
    auto advance = [&](Value distance) {
      distance.setType(type);
      Value spread = BroadcastOp::create(builder, cast<ShapedType>(tile).clone(type), distance);
      Value moved = isPointer ? Value(OffsetOp::create(builder, tile, start, spread))
                              : arith::AddIOp::create(builder, start, spread);
      distance.replaceAllUsesExcept(moved, spread.getDefiningOp());
    };
    builder.setInsertionPointToStart(loop.getBody());
    advance(carried);
    builder.setInsertionPointAfter(loop);
    advance(loop.getResult(number));
    builder.setInsertionPoint(yield);
    yield->setOperand(number, builder.add(carried, step));
    builder.setInsertionPoint(loop);
    loop.getInitArgsMutable()[number].assign(builder.zero(type));
  }
}

} // namespace mlir::tilec
