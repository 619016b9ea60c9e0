// What both kinds of pipeline are made of.

#include "Pipeline.h"

namespace mlir::tile {

void Pipeline::makeRings(int64_t stages) {
  Block *start = serial->getParentOfType<GroupOp>().getBody();
  for (StagedCopy copy : copies) {
    MemRefType type = copy.buffer.getType();
    SmallVector<int64_t> shape = {stages};
    llvm::append_range(shape, type.getShape());
    copy.buffer.getResult().setType(MemRefType::get(shape, type.getElementType()));
    if (copy.buffer != &start->front())
      copy.buffer->moveBefore(&start->front());
  }
}

void Pipeline::selectStage(Operation *root, Value stage) const {
  auto prepend = [&](Value memory, MutableOperandRange indices) {
    if (llvm::none_of(copies, [&](StagedCopy copy) { return copy.buffer.getResult() == memory; }))
      return;
    SmallVector<Value> staged = {stage};
    llvm::append_range(staged, indices.getAsOperandRange());
    indices.assign(staged);
  };
  root->walk([&](Operation *op) {
    if (auto load = dyn_cast<memref::LoadOp>(op)) {
      prepend(load.getMemref(), load.getIndicesMutable());
    } else if (auto store = dyn_cast<memref::StoreOp>(op)) {
      prepend(store.getMemref(), store.getIndicesMutable());
    } else if (auto product = dyn_cast<GemmOp>(op)) {
      prepend(product.getA(), product.getAOriginMutable());
      prepend(product.getB(), product.getBOriginMutable());
    }
  });
}

void keepInFlight(IndexBuilder &builder, scf::ForOp serial, ArrayRef<GemmOp> products) {
  SetVector<Value> accumulators;
  for (GemmOp product : products) {
    product.setAsync(true);
    accumulators.insert(product.getC());
  }
  builder.setInsertionPointAfter(serial);
  WaitGemmsOp::create(builder, 0, accumulators.getArrayRef());
}

Value castInteger(IndexBuilder &builder, Value value, Type type) {
  return value.getType() == type ? value : builder.createOrFold<arith::IndexCastOp>(type, value);
}

static Value buildWord(IndexBuilder &builder, int64_t number) {
  return arith::ConstantIntOp::create(builder, number, 32);
}

Cursor::Cursor(IndexBuilder &builder, int64_t stages)
    : position(AllocOp::create(builder, MemRefType::get(1, builder.getI32Type()), Space::Local)),
      start(memref::StoreOp::create(builder, buildWord(builder, 0), position, builder.constant(0))),
      stages(stages) {}

void Cursor::restartAfter(Operation *op) const {
  position.getDefiningOp()->moveAfter(op);
  start->moveAfter(position.getDefiningOp());
  IndexBuilder builder(start);
  start->setOperands({buildWord(builder, 0), position, builder.constant(0)});
}

Value Cursor::getStage(IndexBuilder &builder, int64_t distance) const {
  Value now = memref::LoadOp::create(builder, position, builder.constant(0));
  Value stage =
      builder.rem(builder.add(now, buildWord(builder, distance)), buildWord(builder, stages));
  return castInteger(builder, stage, builder.getIndexType());
}

Value Cursor::getParity(IndexBuilder &builder, bool isPrevious) const {
  Value now = memref::LoadOp::create(builder, position, builder.constant(0));
  auto predicate = isPrevious ? IndexBuilder::Predicate::ult : IndexBuilder::Predicate::uge;
  return arith::ExtUIOp::create(builder, builder.getI32Type(),
                                builder.compare(predicate, now, buildWord(builder, stages)));
}

void Cursor::advance(IndexBuilder &builder) const {
  Value now = memref::LoadOp::create(builder, position, builder.constant(0));
  Value next = builder.add(now, buildWord(builder, 1));
  Value isInside = builder.less(next, buildWord(builder, 2 * stages));
  memref::StoreOp::create(builder, builder.select(isInside, next, buildWord(builder, 0)), position,
                          builder.constant(0));
}

} // namespace mlir::tile
