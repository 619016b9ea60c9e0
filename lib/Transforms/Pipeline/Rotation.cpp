// Puts the last product of each trip off until the next trip, where it runs behind the first.
//
//     scf.for %k { S = Q K[k];  P = f(S);  O = g(O);  O += P V[k] }
//
// becomes
//
//     scf.for %k {
//       start S = Q K[k];  if a trip came before { start O += P V[k - 1] }
//       wait for S;  f(S);  wait for O;  P = its result;  O = g(O)
//     }
//     if there was a trip { O += P V[last] }
//
// So the tensor cores work while the threads compute `f`. A flag tells the first trip, and not the
// counter, since a trip may be skipped. Nothing is in flight between two trips. Several
// warpgroups start their products in turns, so that their work falls at different times too.

#include "Channel.h"
#include "Overlap.h"
#include "tile/Analysis/Aliasing.h"

namespace mlir::tilec {
namespace {

bool isStep(Operation &op) { return !isMemoryEffectFree(&op) && !readsConstant(&op); }

bool hidesEffects(Operation *op) {
  return !isa<MemoryEffectOpInterface>(op) && !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
}

/// Whether a loop stores nothing but a copy or a conversion of a fragment, to a buffer of these.
bool onlyConvertsTo(Operation *step, const DenseSet<Value> &buffers, Value &source) {
  SmallVector<Access> accesses = collectAccesses(step);
  if (!isa<ParallelOp>(step) || accesses.size() != 2 || !accesses[0].isToFragment() ||
      accesses[0].isStore() || !accesses[1].isStore() || !buffers.contains(accesses[1].memory))
    return false;
  Value stored = accesses[1].op->getOperand(0);
  if (auto conversion = stored.getDefiningOp<arith::TruncFOp>())
    stored = conversion.getIn();
  source = accesses[0].memory;
  return stored.getDefiningOp() == accesses[0].op;
}

/// The steps that only hand a value on to the operand. Any sooner they would need registers of
/// their own, and a move for each.
DenseSet<Operation *> findConversions(ArrayRef<Operation *> steps, Value operand) {
  DenseSet<Operation *> conversions;
  DenseSet<Value> buffers = {operand};
  for (Operation *step : llvm::reverse(steps))
    if (Value source; onlyConvertsTo(step, buffers, source)) {
      conversions.insert(step);
      // A reduction of it would have to wait too.
      if (llvm::hasNItems(source.getUsers(), 2))
        buffers.insert(source);
    }
  return conversions;
}

/// The fragments of f32 that some steps write and later ones read.
SmallVector<Value> findHandedOn(ArrayRef<Operation *> writers, ArrayRef<Operation *> readers) {
  SetVector<Value> handed;
  for (Operation *reader : readers)
    for (const Access &access : collectAccesses(reader)) {
      Footprint read;
      read.add(access.memory, /*isWrite=*/false);
      if (access.isToFragment() && access.getElementType().isF32() &&
          llvm::any_of(writers,
                       [&](Operation *step) { return Footprint::of(step).conflictsWith(read); }))
        handed.insert(access.memory);
    }
  return handed.takeVector();
}

StringRef findObstacle(const Pipeline &pipeline, GemmOp last) {
  scf::ForOp serial = pipeline.serial;
  auto isLastOperand = [&](const StagedCopy &copy) {
    return AllocOp(copy.buffer).getResult() == last.getB();
  };
  if (!last.getA().getDefiningOp<AllocOp>().getLayout() || pipeline.copies.size() < 2 ||
      llvm::none_of(pipeline.copies, isLastOperand) || !llvm::hasNItems(last.getB().getUsers(), 2))
    return "the last does not multiply registers by a tile that is copied for it alone";
  auto isInvariant = [&](Value value) {
    return isDefinedOutside(value, serial) || getConstantIntValue(value);
  };
  if (!llvm::all_of(last.getAOrigin(), isInvariant) ||
      !llvm::all_of(last.getBOrigin(), isInvariant) || !isDefinedOutside(last.getC(), serial))
    return "the last does not add the same parts of its operands to the same sum on each trip";

  Block *trip = pipeline.getTrip();
  // The order of two steps rests on the memory that they name.
  auto check = [&](Operation *op) {
    return WalkResult(success(isa<GemmOp>(op) ? op->getBlock() == trip
                                              : !isa<PrintOp, AssertOp>(op) && !hidesEffects(op)));
  };
  bool isPlain = !serial.getRegion().walk(check).wasInterrupted();
  for (Operation &op : *trip)
    isPlain &= !isStep(op) || isa<AllocOp>(op) || op.use_empty();
  if (scf::IfOp branch = pipeline.branch)
    isPlain &= llvm::none_of(*serial.getBody(),
                             [&](Operation &op) { return &op != branch && isStep(op); }) &&
               llvm::none_of(branch.getElseRegion().getOps(), isStep);
  return isPlain ? "" : "a trip also prints, sends a result, reads a variable, or branches";
}

/// Lets LLVM keep it in a predicate.
class Flag {
public:
  explicit Flag(IndexBuilder &builder)
      : place(AllocOp::create(builder, MemRefType::get(1, builder.getI1Type()), Space::Local)) {
    set(builder, false);
  }
  void set(IndexBuilder &builder, bool truth) const {
    memref::StoreOp::create(builder, builder.truth(truth), place, builder.constant(0));
  }
  Value get(IndexBuilder &builder) const {
    return memref::LoadOp::create(builder, place, builder.constant(0));
  }

private:
  Value place;
};

} // namespace

std::optional<Rotation> Rotation::find(const Pipeline &pipeline, StringRef &obstacle) {
  SmallVector<GemmOp> products = collectWarpgroupProducts(pipeline.getTrip());
  if (products.size() != 2 || !llvm::hasNItems(pipeline.getTrip()->getOps<GemmOp>(), 2))
    return std::nullopt;
  Rotation rotation = {products.front(), products.back(), {}, {}, {}};
  obstacle = findObstacle(pipeline, rotation.last);
  if (!obstacle.empty())
    return std::nullopt;

  Footprint ofLast = Footprint::of(rotation.last);
  SmallVector<Operation *> rest;
  for (Operation &op : *pipeline.getTrip()) {
    if (!isStep(op) || isa<AllocOp>(op) || &op == rotation.last ||
        llvm::any_of(pipeline.copies, [&](const StagedCopy &copy) { return copy.loop == &op; }))
      continue;
    bool isAhead = !rotation.first->isBeforeInBlock(&op);
    if ((isAhead || rotation.last->isBeforeInBlock(&op)) &&
        Footprint::of(&op).conflictsWith(ofLast)) {
      obstacle = "the next trip cannot start without the last";
      return std::nullopt;
    }
    if (&op != rotation.first)
      (isAhead ? rotation.before : rest).push_back(&op);
  }

  DenseSet<Operation *> conversions = findConversions(rest, rotation.last.getA());
  Footprint late = ofLast;
  for (Operation *step : rest) {
    Footprint footprint = Footprint::of(step);
    bool isLate = conversions.contains(step) || footprint.conflictsWith(late);
    (isLate ? rotation.after : rotation.during).push_back(step);
    if (isLate)
      late.add(footprint);
  }
  return rotation;
}

void Rotation::roundLate() const {
  for (Operation *step : findConversions(after, GemmOp(last).getA())) {
    Access read = collectAccesses(step).front();
    if (!llvm::hasNItems(read.memory.getUsers(), 2))
      continue;
    Operation *write =
        *llvm::find_if(read.memory.getUsers(), [&](Operation *user) { return user != read.op; });
    auto rounding = isa<memref::StoreOp>(write)
                        ? write->getOperand(0).getDefiningOp<arith::TruncFOp>()
                        : nullptr;
    if (!rounding || !rounding.getIn().getType().isF32() ||
        !llvm::is_contained(during, step->getBlock()->findAncestorOpInBlock(*write)))
      continue;
    Type wide = rounding.getIn().getType();
    read.memory.setType(cast<MemRefType>(read.memory.getType()).clone(wide));
    write->setOperand(0, rounding.getIn());
    Value loaded = read.op->getResult(0);
    Operation *late = OpBuilder(read.op->getNextNode()).clone(*rounding);
    loaded.replaceAllUsesWith(late->getResult(0));
    loaded.setType(wide);
    late->setOperand(0, loaded);
    if (rounding->use_empty())
      rounding.erase();
  }
}

void Rotation::apply(const Pipeline &pipeline, const Channel &ofOthers,
                     const Channel &ofLast) const {
  scf::ForOp serial = pipeline.serial;
  GemmOp opening = first, closing = last;
  Block *trip = pipeline.getTrip();
  if (Operation *operand = closing.getA().getDefiningOp(); serial->isAncestor(operand))
    operand->moveBefore(serial);
  // Otherwise the stage is free as soon as the first product is over.
  bool isReadLater = llvm::any_of(ofOthers.copies, [&](const StagedCopy &copy) {
    return llvm::any_of(copy.buffer->getUsers(), [&](Operation *user) {
      Operation *step = trip->findAncestorOpInBlock(*user);
      return step && opening->isBeforeInBlock(step);
    });
  });
  SmallVector<Value> results = findHandedOn(during, after);
  bool isFenced = feedsThreads(ofOthers.copies);
  bool takesTurns = serial->getParentOfType<GroupOp>().getThreads() > kWarpgroupSize;

  IndexBuilder builder(serial);
  Flag hasBegun(builder);
  auto startLast = [&] {
    Value stage = ofLast.await(builder);
    IRMapping copies;
    for (Value operand : closing->getOperands())
      builder.recompute(operand, copies,
                        [&](Value value) { return isDefinedOutside(value, serial); });
    auto product = cast<GemmOp>(builder.clone(*closing, copies));
    selectStage(ofLast.copies, product, stage);
    return product;
  };
  builder.setInsertionPoint(trip->getTerminator());
  Value stage = ofOthers.await(builder);
  auto run = [&](ArrayRef<Operation *> steps) {
    for (Operation *step : steps) {
      step->moveBefore(trip->getTerminator());
      selectStage(ofOthers.copies, step, stage);
    }
  };
  auto ifBegun = [&](bool hasElse) {
    auto branch = scf::IfOp::create(builder, hasBegun.get(builder), hasElse);
    builder.setInsertionPointToStart(branch.thenBlock());
    return branch;
  };

  run(before);
  if (takesTurns)
    TakeTurnOp::create(builder);
  run(opening.getOperation());
  opening.setAsync(true);
  scf::IfOp branch = ifBegun(/*hasElse=*/true);
  startLast().setAsync(true);
  builder.setInsertionPointToStart(branch.elseBlock());
  WaitGemmsOp::create(builder, 0, ValueRange());
  builder.setInsertionPointAfter(branch);
  if (takesTurns)
    PassTurnOp::create(builder);
  WaitGemmsOp::create(builder, 1, ValueRange{opening.getC()});
  if (!isReadLater)
    ofOthers.release(builder, isFenced);
  run(during);

  // These two pass at once, and keep the work above from ending up below the real wait. LLVM
  // moves nothing past a wait that names it. ptxas moves a wait for products to the top of its
  // basic block, and a wait for a signal starts a new one.
  WaitGemmsOp::create(builder, 1, results);
  branch = ifBegun(/*hasElse=*/false);
  ofLast.await(builder);
  builder.setInsertionPointAfter(branch);
  WaitGemmsOp::create(builder, 0, ValueRange{closing.getC()});
  branch = ifBegun(/*hasElse=*/false);
  ofLast.release(builder, /*fenced=*/false);
  builder.setInsertionPointAfter(branch);
  run(after);
  if (isReadLater)
    ofOthers.release(builder, isFenced);
  hasBegun.set(builder, true);

  builder.setInsertionPointAfter(serial);
  ifBegun(/*hasElse=*/false);
  startLast();
  ofLast.release(builder, /*fenced=*/false);
  closing.erase();
}

} // namespace mlir::tilec
