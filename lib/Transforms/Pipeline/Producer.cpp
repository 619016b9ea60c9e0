// The pipeline in which one more thread has the copy engine fill the rings.
//
//     tile.producer {
//       scf.for %k { await empty[stage]; expect the bytes on full[stage]; load the boxes }
//     }
//     scf.for %k { await full[stage]; work; release empty[stage] }
//
// Each side keeps its own place in the ring, also from one run of the loop to the next, so the
// producer is as far ahead as the ring allows, and no barrier is needed. Async products release a
// stage one trip later.
//
// Where the copies are rectangles only under a condition, a block that fails it is handed one
// stage, and runs the loop as it was written in that.

#include "Pipeline.h"
#include "Repack.h"

#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tile {
namespace {

using ::tile::SharedLayout;

constexpr int64_t kMaxBoxSide = 256;
/// The rows after which every swizzle repeats.
constexpr int64_t kSwizzleRows = 8;
constexpr int64_t kMaxBlockThreads = 1024;

/// How the last two axes of a buffer are cut into boxes.
struct Boxes {
  int64_t rows, columns, swizzleBytes;

  static std::optional<Boxes> of(AllocOp buffer) {
    ArrayRef<int64_t> shape = buffer.getType().getShape().take_back(2);
    SharedLayout layout = buffer.getSwizzle() ? buffer.getSwizzleAttr().getValue() : SharedLayout();
    Boxes boxes = {std::min(shape[0], kMaxBoxSide), layout.panel != 0 ? layout.panel : shape[1],
                   layout.bits == 0 ? 0 : SharedLayout::kChunkBytes << layout.bits};
    while (shape[0] % boxes.rows != 0)
      --boxes.rows;
    int64_t rowBytes = boxes.columns * getElementBytes(buffer.getType().getElementType());
    bool fits = layout.bits == 0 ? rowBytes % SharedLayout::kChunkBytes == 0
                                 : rowBytes == boxes.swizzleBytes && layout.shift == 3;
    if (!fits || boxes.columns > kMaxBoxSide || boxes.rows % kSwizzleRows != 0)
      return std::nullopt;
    return boxes;
  }
};

/// The loops and branches between an op and its group, outermost first.
SmallVector<Operation *> getControl(Operation *op) {
  SmallVector<Operation *> control;
  for (Operation *outer = op->getParentOp(); !isa<GroupOp>(outer); outer = outer->getParentOp())
    control.insert(control.begin(), outer);
  return control;
}

/// Whether a thread that does none of the block's work can tell what the copies need.
bool canFollow(const Pipeline &pipeline) {
  scf::ForOp serial = pipeline.serial;
  auto group = serial->getParentOfType<GroupOp>();
  SmallVector<Operation *> control = getControl(serial);
  control.push_back(serial);
  SetVector<Value> needed;
  for (Operation *op : control) {
    if (!isa<scf::ForOp, scf::IfOp>(op))
      return false;
    needed.insert_range(op->getOperands().take_front(3));
  }
  for (StagedCopy copy : pipeline.copies)
    getUsedValuesDefinedAbove(copy.loop.getRegion(), needed);
  auto isGiven = [&](Value value) {
    if (std::optional<Induction> induction = matchInduction(value);
        induction && induction->loop == serial) {
      needed.insert_range(ArrayRef{induction->start, induction->step});
      return true;
    }
    return isDefinedOutside(value, group) || isa<MemRefType>(value.getType()) ||
           scf::getForInductionVarOwner(value);
  };
  for (size_t next = 0; next < needed.size(); ++next)
    if (!isArithmeticOn(needed[next], isGiven))
      return false;
  return true;
}

class BoxPipeline {
public:
  BoxPipeline(Pipeline &pipeline, ArrayRef<Rectangle> rectangles, int64_t stages)
      : pipeline(pipeline), rectangles(rectangles), stages(stages), serial(pipeline.serial),
        group(serial->getParentOfType<GroupOp>()), builder(serial) {}

  Production build() {
    Value fits;
    for (const Rectangle &rectangle : rectangles)
      fits = builder.both(fits, rectangle.buildCondition(builder));
    pipeline.makeRings(stages);

    builder.setInsertionPointToStart(group.getBody());
    auto signals = MemRefType::get(stages, builder.getI64Type());
    full = AllocOp::create(builder, signals, Space::Shared, builder.getStringAttr("full stages"));
    empty = AllocOp::create(builder, signals, Space::Shared, builder.getStringAttr("empty stages"));
    Cursor cursor(builder, stages);

    builder.setInsertionPoint(serial);
    auto producer = ProducerOp::create(builder, full, empty);
    builder.createBlock(&producer.getRegion());
    Cursor filling(builder, stages);
    auto run = scf::IfOp::create(builder, builder.truth(true));
    builder.setInsertionPointToStart(run.thenBlock());
    buildProducer(fits, filling);
    if (fits)
      buildFallback(fits, cursor);
    buildConsumer(cursor);
    return {producer, filling, cursor, run, tests, releases};
  }

private:
  void buildProducer(Value fits, const Cursor &cursor) {
    auto claimStage = [&](int64_t bytes) {
      Value stage = cursor.getStage(builder);
      AwaitOp::create(builder, empty, stage, cursor.getParity(builder, /*isPrevious=*/true));
      ExpectBytesOp::create(builder, bytes, full, stage);
      cursor.advance(builder);
      return stage;
    };
    if (fits) {
      auto branch = scf::IfOp::create(builder, fits, /*withElseRegion=*/true);
      tests.push_back(branch);
      builder.setInsertionPointToStart(branch.elseBlock());
      claimStage(0);
      builder.setInsertionPointToStart(branch.thenBlock());
    }
    auto toIndex = [&](Value value) { return castInteger(builder, value, builder.getIndexType()); };
    Value length = builder.sub(toIndex(serial.getUpperBound()), toIndex(serial.getLowerBound()));
    Value trips = builder.createOrFold<arith::CeilDivSIOp>(length, toIndex(serial.getStep()));
    auto loop = scf::ForOp::create(builder, builder.constant(0), trips, builder.constant(1));
    builder.setInsertionPointToStart(loop.getBody());
    int64_t bytes = 0;
    for (StagedCopy copy : pipeline.copies)
      bytes += copy.buffer.getType().getNumElements() / stages *
               getElementBytes(copy.buffer.getType().getElementType());
    Value stage = claimStage(bytes);
    for (auto [copy, rectangle] : llvm::zip(pipeline.copies, rectangles))
      loadBoxes(copy.buffer, rectangle, loop.getInductionVar(), stage);
  }

  Value buildMap(const Rectangle &rectangle, Boxes boxes) {
    IndexBuilder prologue(group->getParentOp());
    TensorDescription tensor = rectangle.buildTensor(prologue);
    SmallVector<int64_t> box = {boxes.columns, boxes.rows};
    box.resize(rectangle.getRank(), 1);
    auto map = TensorMapOp::create(prologue, prologue.getType<TensorMapType>(), tensor.source,
                                   tensor.extents, tensor.strides, box, boxes.swizzleBytes,
                                   /*repack=*/nullptr);
    if (rectangle.needsRepacking())
      addRepacking(map);
    return map;
  }

  void loadBoxes(AllocOp ring, const Rectangle &rectangle, Value trip, Value stage) {
    Boxes boxes = Boxes::of(ring).value_or(Boxes());
    // No later pass may choose a swizzle that the map does not know.
    if (!ring.getSwizzle())
      ring.setSwizzleAttr(builder.getAttr<SharedLayoutAttr>(0, 0, 3));
    Value map = buildMap(rectangle, boxes);
    SmallVector<Value> start = rectangle.buildStart(builder, trip);
    ArrayRef<int64_t> shape = ring.getType().getShape();
    for (int64_t column = 0; column < shape.back(); column += boxes.columns)
      for (int64_t row = 0; row < shape.end()[-2]; row += boxes.rows) {
        SmallVector<Value> origin = start, indices(shape.size() - 2, builder.constant(0));
        origin[0] = builder.add(origin[0], column);
        origin[1] = builder.add(origin[1], row);
        for (Value &coordinate : origin)
          coordinate = castInteger(builder, coordinate, builder.getI32Type());
        indices.front() = stage;
        indices.append({builder.constant(row), builder.constant(column)});
        LoadBoxOp::create(builder, map, origin, ring, indices, full, stage);
      }
  }

  Value awaitStage(const Cursor &cursor) {
    Value stage = cursor.getStage(builder);
    AwaitOp::create(builder, full, stage, cursor.getParity(builder));
    return stage;
  }

  void release(Value stage, bool fenced) {
    releases.push_back(ReleaseOp::create(builder, empty, stage, fenced, /*partner=*/Value()));
  }

  void buildFallback(Value fits, const Cursor &cursor) {
    builder.setInsertionPoint(serial);
    auto branch = scf::IfOp::create(builder, serial.getResultTypes(), fits, /*addThenBlock=*/true,
                                    /*addElseBlock=*/true);
    serial->replaceAllUsesWith(branch);
    tests.push_back(branch);

    builder.setInsertionPointToStart(branch.elseBlock());
    Value stage = awaitStage(cursor);
    IRMapping copies;
    Operation *plain = builder.clone(*serial, copies);
    pipeline.selectStage(plain, stage);
    // As batches, they are hidden from the placing of barriers, which sees a ring as one place.
    for (StagedCopy copy : pipeline.copies) {
      Operation *loop = copies.lookup(copy.loop.getOperation());
      IndexBuilder around(loop);
      BarrierOp::create(around);
      auto batch = StartCopiesOp::create(around);
      WaitCopiesOp::create(around, 0, pipeline.feedsWarpgroups());
      BarrierOp::create(around);
      Block &body = batch.getRegion().emplaceBlock();
      loop->moveBefore(&body, body.end());
    }
    release(stage, /*fenced=*/true);
    cursor.advance(builder);
    scf::YieldOp::create(builder, plain->getResults());

    builder.setInsertionPointToStart(branch.thenBlock());
    serial->moveBefore(scf::YieldOp::create(builder, serial.getResults()));
  }

  void buildConsumer(const Cursor &cursor) {
    SmallVector<GemmOp> products =
        stages > 1 ? pipeline.findAsyncProducts() : SmallVector<GemmOp>();
    for (StagedCopy copy : pipeline.copies)
      copy.loop.erase();
    builder.setInsertionPointToStart(serial.getBody());
    Value stage = awaitStage(cursor);
    pipeline.selectStage(serial, stage);
    builder.setInsertionPoint(serial.getBody()->getTerminator());
    if (products.empty()) {
      release(stage, pipeline.feedsThreads());
      return cursor.advance(builder);
    }

    auto releasePreviousIfPast = [&](Value induction) {
      Value ran = builder.less(serial.getLowerBound(), induction);
      OpBuilder::InsertionGuard insertion(builder);
      builder.setInsertionPointToStart(scf::IfOp::create(builder, ran).thenBlock());
      release(cursor.getPreviousStage(builder), /*fenced=*/false);
    };
    WaitGemmsOp::create(builder, products.size(), ValueRange());
    releasePreviousIfPast(serial.getInductionVar());
    cursor.advance(builder);
    keepInFlight(builder, serial, products);
    releasePreviousIfPast(serial.getUpperBound());
  }

  Pipeline &pipeline;
  ArrayRef<Rectangle> rectangles;
  int64_t stages;
  scf::ForOp serial;
  GroupOp group;
  IndexBuilder builder;
  Value full, empty;
  SmallVector<scf::IfOp, 2> tests;
  SmallVector<ReleaseOp> releases;
};

} // namespace

SmallVector<Rectangle> findBoxes(const Pipeline &pipeline, StringRef &obstacle) {
  auto group = pipeline.serial->getParentOfType<GroupOp>();
  if (group.getCount() != 1 || group.getThreads() % kWarpSize != 0 ||
      group.getThreads() + kWarpSize > kMaxBlockThreads) {
    obstacle = "the block has no room for a producer";
    return {};
  }
  SmallVector<Rectangle> rectangles;
  for (StagedCopy copy : pipeline.copies) {
    std::optional<Rectangle> rectangle = Rectangle::ofCopy(copy.loop, pipeline.serial, obstacle);
    if (!rectangle)
      return {};
    if (!Boxes::of(copy.buffer)) {
      obstacle = "a buffer cannot be cut into boxes";
      return {};
    }
    rectangles.push_back(*rectangle);
  }
  if (canFollow(pipeline))
    return rectangles;
  obstacle = "what is copied depends on the block's work";
  return {};
}

Production produceBoxes(Pipeline &pipeline, ArrayRef<Rectangle> rectangles, int64_t stages) {
  return BoxPipeline(pipeline, rectangles, stages).build();
}

void hoistProducer(const Production &production) {
  ProducerOp producer = production.producer;
  auto group = producer->getParentOfType<GroupOp>();
  SmallVector<Operation *> control = getControl(producer);
  scf::IfOp repeated = production.run;
  IndexBuilder builder(repeated);
  IRMapping copies;
  SetVector<AllocOp> buffers;
  auto recompute = [&](Value value) {
    return builder.recompute(value, copies, [&](Value given) {
      if (auto buffer = given.getDefiningOp<AllocOp>(); buffer && !producer->isAncestor(buffer))
        buffers.insert(buffer);
      return isDefinedOutside(given, group) || isa<MemRefType>(given.getType());
    });
  };
  for (Operation *op : control) {
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      auto bounds = llvm::map_to_vector(op->getOperands().take_front(3), recompute);
      auto copy = scf::ForOp::create(builder, bounds[0], bounds[1], bounds[2]);
      copy.setUnsignedCmp(loop.getUnsignedCmp());
      copies.map(loop.getInductionVar(), copy.getInductionVar());
      builder.setInsertionPointToStart(copy.getBody());
      continue;
    }
    Value taken = recompute(op->getOperand(0));
    if (!op->getRegion(0).isAncestor(producer->getParentRegion()))
      taken = builder.negate(taken);
    builder.setInsertionPointToStart(scf::IfOp::create(builder, taken).thenBlock());
  }
  SetVector<Value> used;
  getUsedValuesDefinedAbove(repeated.getThenRegion(), used);
  llvm::for_each(used, recompute);
  for (Operation &op : repeated.thenBlock()->without_terminator())
    builder.clone(op, copies);
  repeated.erase();

  producer->moveBefore(&group.getBody()->front());
  buffers.insert(producer.getEmpty().getDefiningOp<AllocOp>());
  buffers.insert(producer.getFull().getDefiningOp<AllocOp>());
  for (AllocOp buffer : buffers)
    buffer->moveBefore(producer);
  production.reading.restartAfter(producer);
  auto grid = cast<GridOp>(group->getParentOp());
  grid.getThreadsMutable().assign(IndexBuilder(grid).constant(group.getThreads() + kWarpSize));
}

} // namespace mlir::tile
