// The pipeline in which one more thread has the copy engine fill the rings.
//
//     tile.producer {
//       scf.for %k { await empty[stage]; expect the bytes on full[stage]; load the boxes }
//     }
//     scf.for %k { await full[stage]; work; release empty[stage] }
//
// The producer is as far ahead as the rings allow, and no barrier is needed. Async products release
// a stage one trip later. An operand that is copied once before the loop is a ring of one stage.
//
// Where the copies are rectangles only under a condition, a block that fails it is handed one
// stage, and runs the loop as it was written in that.

#include "Channel.h"
#include "Halves.h"
#include "Overlap.h"

#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tilec {
namespace {

constexpr int64_t kMaxBlockThreads = 1024;

/// The loops and branches between an op and its group, outermost first.
SmallVector<Operation *> getControl(Operation *op) {
  SmallVector<Operation *> control;
  for (Operation *outer = op->getParentOp(); !isa<GroupOp>(outer); outer = outer->getParentOp())
    control.insert(control.begin(), outer);
  return control;
}

/// Whether a thread that does none of the block's work can tell what the copies need.
bool canFollow(const Pipeline &pipeline, ArrayRef<StagedCopy> copies) {
  scf::ForOp serial = pipeline.serial;
  auto group = serial->getParentOfType<GroupOp>();
  SmallVector<Operation *> control = getControl(serial);
  control.push_back(serial);
  if (pipeline.branch)
    control.push_back(pipeline.branch);
  SetVector<Value> needed;
  for (Operation *op : control) {
    if (!isa<scf::ForOp, scf::IfOp>(op))
      return false;
    needed.insert_range(op->getOperands().take_front(3));
  }
  for (StagedCopy copy : copies)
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

/// Those that the producer can load in every block.
SmallVector<StagedCopy> findResidentBoxes(const Pipeline &pipeline) {
  SmallVector<StagedCopy> residents = pipeline.findResidents();
  StringRef obstacle;
  for (StagedCopy &copy : residents)
    copy.rectangle = Rectangle::ofCopy(copy.loop, nullptr, obstacle);
  llvm::erase_if(residents, [&](const StagedCopy &copy) {
    return !copy.rectangle || copy.rectangle->hasCondition() || copy.rectangle->needsRepacking() ||
           !fitsBoxes(copy.buffer) || !canFollow(pipeline, copy);
  });
  return residents;
}

class BoxPipeline {
public:
  BoxPipeline(Pipeline &pipeline, int64_t stages, const Rotation *rotation)
      : pipeline(pipeline), stages(stages), serial(pipeline.serial),
        group(serial->getParentOfType<GroupOp>()), builder(serial), rotation(rotation) {}

  Production build() {
    Value fits;
    for (const StagedCopy &copy : pipeline.copies)
      fits = builder.both(fits, copy.getRectangle().buildCondition(builder));
    makeChannels();
    buildProducer(fits);
    Operation *whole = fits ? buildFallback(fits) : serial;
    buildConsumer();
    if (resident)
      readResidents(whole);
    return production;
  }

private:
  void makeChannels() {
    SmallVector<StagedCopy> residents = findResidentBoxes(pipeline);
    // The last product's operand is in use a trip longer than the others.
    SmallVector<SmallVector<StagedCopy>, 2> sets(rotation ? 2 : 1);
    for (StagedCopy copy : pipeline.copies)
      sets[rotation && copy.buffer.getResult() == GemmOp(rotation->last).getB() ? 1 : 0].push_back(
          copy);

    builder.setInsertionPointToStart(group.getBody());
    int64_t count = std::ssize(sets) * stages;
    auto signals = MemRefType::get(count + (residents.empty() ? 0 : 1), builder.getI64Type());
    Value full =
        AllocOp::create(builder, signals, Space::Shared, builder.getStringAttr("full stages"));
    Value empty =
        AllocOp::create(builder, signals, Space::Shared, builder.getStringAttr("empty stages"));
    builder.setInsertionPoint(serial);
    production.producer =
        ProducerOp::create(builder, full, empty, /*paired=*/false, nullptr, nullptr);
    builder.createBlock(&production.producer.getRegion());
    production.run = scf::IfOp::create(builder, builder.truth(true));

    auto add = [&](ArrayRef<StagedCopy> copies, int64_t depth, int64_t firstSignal) {
      Channel channel(copies, depth, production.producer, firstSignal);
      production.filling.push_back(channel.filling);
      production.reading.push_back(channel.reading);
      return channel;
    };
    for (ArrayRef<StagedCopy> copies : sets)
      channels.push_back(add(copies, stages, std::ssize(channels) * stages));
    if (!residents.empty())
      resident = add(residents, 1, count);
  }

  void buildProducer(Value fits) {
    builder.setInsertionPointToStart(production.run.thenBlock());
    if (resident)
      resident->fill(builder, nullptr);
    if (fits) {
      auto branch = scf::IfOp::create(builder, fits, /*withElseRegion=*/true);
      production.tests.push_back(branch);
      builder.setInsertionPointToStart(branch.elseBlock());
      for (const Channel &channel : channels)
        channel.skip(builder);
      builder.setInsertionPointToStart(branch.thenBlock());
    }
    auto toIndex = [&](Value value) { return castInteger(builder, value, builder.getIndexType()); };
    Value length = builder.sub(toIndex(serial.getUpperBound()), toIndex(serial.getLowerBound()));
    Value trips = builder.createOrFold<arith::CeilDivSIOp>(length, toIndex(serial.getStep()));
    auto loop = scf::ForOp::create(builder, builder.constant(0), trips, builder.constant(1));
    builder.setInsertionPointToStart(loop.getBody());
    if (pipeline.branch)
      enterTakenTrips(loop);
    for (const Channel &channel : channels)
      channel.fill(builder, loop.getInductionVar());
  }

  /// Repeats the loop's branch in the producer's loop of `trips`.
  void enterTakenTrips(scf::ForOp trips) {
    builder.repeatsLoads = true;
    IRMapping trip = mapLaterTrip(builder, serial, serial.getLowerBound(), serial.getInitArgs(),
                                  trips.getInductionVar());
    Value isTaken = builder.recompute(pipeline.branch.getCondition(), trip,
                                      [&](Value value) { return isDefinedOutside(value, serial); });
    auto taken = scf::IfOp::create(builder, isTaken);
    // A counter that the branch does not read may start from what only the group knows.
    for (Operation *op = taken->getPrevNode(); op;)
      if (Operation *last = std::exchange(op, op->getPrevNode()); isOpTriviallyDead(last))
        last->erase();
    builder.setInsertionPointToStart(taken.thenBlock());
  }

  /// Returns the branch that holds both forms of the loop.
  Operation *buildFallback(Value fits) {
    builder.setInsertionPoint(serial);
    auto branch = scf::IfOp::create(builder, serial.getResultTypes(), fits, /*addThenBlock=*/true,
                                    /*addElseBlock=*/true);
    serial->replaceAllUsesWith(branch);
    production.tests.push_back(branch);

    builder.setInsertionPointToStart(branch.elseBlock());
    auto handed = llvm::map_to_vector(
        channels, [&](const Channel &channel) { return channel.await(builder); });
    IRMapping copies;
    Operation *plain = builder.clone(*serial, copies);
    for (auto [channel, stage] : llvm::zip(channels, handed)) {
      selectStage(channel.copies, plain, stage);
      production.releases.push_back(channel.release(builder, /*fenced=*/true));
    }
    // As batches, they are hidden from the placing of barriers, which sees a ring as one place.
    for (StagedCopy copy : pipeline.copies) {
      Operation *loop = copies.lookup(copy.loop.getOperation());
      IndexBuilder around(loop);
      BarrierOp::create(around);
      auto batch = StartCopiesOp::create(around);
      WaitCopiesOp::create(around, 0, feedsWarpgroups(pipeline.copies));
      BarrierOp::create(around);
      Block &body = batch.getRegion().emplaceBlock();
      loop->moveBefore(&body, body.end());
    }
    scf::YieldOp::create(builder, plain->getResults());

    builder.setInsertionPointToStart(branch.thenBlock());
    serial->moveBefore(scf::YieldOp::create(builder, serial.getResults()));
    return branch;
  }

  void buildConsumer() {
    SmallVector<GemmOp> products =
        stages > 1 ? pipeline.findAsyncProducts() : SmallVector<GemmOp>();
    for (StagedCopy copy : pipeline.copies)
      copy.loop.erase();
    if (rotation)
      return rotation->apply(pipeline, channels.front(), channels.back());

    const Channel &channel = channels.front();
    Block *trip = pipeline.getTrip();
    if (products.empty() && collectWarpgroupProducts(trip).size() > 1)
      deferWaits(trip);
    GemmOp firstHalf = splitUnpackedProduct(pipeline, stages);
    builder.setInsertionPointToStart(trip);
    selectStage(channel.copies, serial, channel.await(builder));
    builder.setInsertionPoint(trip->getTerminator());
    if (firstHalf) {
      products = {firstHalf};
      builder.setInsertionPointAfter(firstHalf);
    }
    if (products.empty())
      return production.releases.push_back(channel.release(builder, feedsThreads(channel.copies)));

    auto releasePreviousIfPast = [&](Value induction) {
      Value ran = builder.less(serial.getLowerBound(), induction);
      OpBuilder::InsertionGuard insertion(builder);
      builder.setInsertionPointToStart(scf::IfOp::create(builder, ran).thenBlock());
      production.releases.push_back(channel.releasePrevious(builder));
      production.releases.back().setFenced(feedsThreads(channel.copies));
    };
    WaitGemmsOp::create(builder, products.size(), ValueRange());
    releasePreviousIfPast(serial.getInductionVar());
    channel.reading.advance(builder);
    keepInFlight(builder, serial, products);
    releasePreviousIfPast(serial.getUpperBound());
  }

  /// The stage is held from the first reader to the last. One of them is `loop`.
  void readResidents(Operation *loop) {
    Block *block = loop->getBlock();
    SetVector<Operation *> readers;
    for (StagedCopy copy : resident->copies) {
      copy.loop.erase();
      for (Operation *user : copy.buffer->getUsers())
        if (!isa<LoadBoxOp>(user))
          readers.insert(user);
    }
    Operation *first = loop, *last = loop;
    for (Operation *reader : readers) {
      Operation *step = block->findAncestorOpInBlock(*reader);
      first = step->isBeforeInBlock(first) ? step : first;
      last = last->isBeforeInBlock(step) ? step : last;
    }
    builder.setInsertionPoint(first);
    Value stage = resident->await(builder);
    for (Operation *reader : readers)
      selectStage(resident->copies, reader, stage);
    builder.setInsertionPointAfter(last);
    resident->release(builder, feedsThreads(resident->copies));
  }

  Pipeline &pipeline;
  int64_t stages;
  scf::ForOp serial;
  GroupOp group;
  IndexBuilder builder;
  const Rotation *rotation;
  SmallVector<Channel, 2> channels;
  std::optional<Channel> resident;
  Production production;
};

} // namespace

StringRef findBoxes(Pipeline &pipeline) {
  auto group = pipeline.serial->getParentOfType<GroupOp>();
  if (group.getCount() != 1 || group.getThreads() % kWarpSize != 0 ||
      group.getThreads() + kWarpSize > kMaxBlockThreads)
    return "the block has no room for a producer";
  // A vector is no box. It is cheaper to leave it to its trip than to give up the copy engine.
  auto boxes = llvm::filter_to_vector<2>(
      pipeline.copies, [](StagedCopy copy) { return copy.buffer.getType().getRank() > 1; });
  if (boxes.empty())
    return "the loop copies only vectors";
  for (StagedCopy &copy : boxes) {
    StringRef obstacle;
    copy.rectangle = Rectangle::ofCopy(copy.loop, pipeline.serial, obstacle);
    if (!copy.rectangle)
      return obstacle;
    if (!fitsBoxes(copy.buffer))
      return "a buffer cannot be cut into boxes";
  }
  if (!canFollow(pipeline, boxes))
    return "what is copied depends on the block's work";
  pipeline.copies = boxes;
  return "";
}

Production produceBoxes(Pipeline &pipeline, int64_t stages, const Rotation *rotation) {
  return BoxPipeline(pipeline, stages, rotation).build();
}

void hoistProducer(const Production &production) {
  ProducerOp producer = production.producer;
  auto group = producer->getParentOfType<GroupOp>();
  SmallVector<Operation *> control = getControl(producer);
  scf::IfOp repeated = production.run;
  IndexBuilder builder(repeated);
  builder.repeatsLoads = true;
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
  for (const Cursor &cursor : production.reading)
    cursor.restartAfter(producer);
  auto grid = cast<GridOp>(group->getParentOp());
  grid.getThreadsMutable().assign(
      IndexBuilder(grid).constant(group.getThreads() + producer.countThreads()));
}

} // namespace mlir::tilec
