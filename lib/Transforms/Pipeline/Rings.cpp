// What both kinds of pipeline are made of.

#include "Pipeline.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::tilec {

void makeRings(ArrayRef<StagedCopy> copies, int64_t stages) {
  for (StagedCopy copy : copies) {
    Block *start = copy.buffer->getParentOfType<GroupOp>().getBody();
    MemRefType type = copy.buffer.getType();
    SmallVector<int64_t> shape = {stages};
    llvm::append_range(shape, type.getShape());
    copy.buffer.getResult().setType(MemRefType::get(shape, type.getElementType()));
    if (copy.buffer != &start->front())
      copy.buffer->moveBefore(&start->front());
  }
}

void selectStage(ArrayRef<StagedCopy> copies, Operation *root, Value stage) {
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

IRMapping mapLaterTrip(IndexBuilder &builder, scf::ForOp serial, Value counter, ValueRange carried,
                       Value distance) {
  auto toIndex = [&](Value value) { return castInteger(builder, value, builder.getIndexType()); };
  auto isInvariant = [&](Value value) { return isDefinedOutside(value, serial); };
  IRMapping later;
  Value moved = builder.add(toIndex(counter), builder.mul(distance, toIndex(serial.getStep())));
  later.map(serial.getInductionVar(), castInteger(builder, moved, counter.getType()));
  for (auto [argument, now] : llvm::zip(serial.getRegionIterArgs(), carried)) {
    std::optional<Induction> advancing = matchInduction(argument);
    if (!advancing || !isArithmeticOn(advancing->step, isInvariant))
      continue;
    Value step = builder.recompute(advancing->step, later, isInvariant);
    if (isa<PointerType>(now.getType()))
      later.map(argument, OffsetOp::create(builder, now.getType(), now,
                                           builder.mul(distance, toIndex(step))));
    else
      later.map(
          argument,
          builder.add(now, builder.mul(castInteger(builder, distance, step.getType()), step)));
  }
  return later;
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

} // namespace mlir::tilec
