// Takes the loads from global memory out of a loop that unpacks an operand.
//
//     scf.for %k {
//       tile.parallel (%i, %j) { %a[%i, %j] = f(%codes[%i, (128 * %k + %j) / 2], %scales[%i, %k]) }
//     }
//
// becomes
//
//     scf.for %k {
//       if %k % 64 == 0: tile.parallel (%i, %d) { %batch[%i, %d] = %scales[%i, %k + %d] }
//       tile.parallel (%i, %j) { %tile[%i, %j] = %codes[%i, (128 * %k + 2 * %j) / 2] }
//       tile.parallel (%i, %j) { %a[%i, %j] = f(%tile[%i, %j / 2], %batch[%i, %k % 64]) }
//     }
//
// The copy of the codes can then run ahead. Scales are too few for that, and each trip would wait
// for a sector of memory for every row, so they are loaded for a *batch* of trips at once.

#include "../Pipeline/Pipeline.h"
#include "Unpacking.h"
#include "tile/Analysis/Aliasing.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tilec {
namespace {

/// A row with more elements than this on each trip is a part of a tile.
constexpr int64_t kMostBatchedOfRow = 4;
constexpr int64_t kMostBatchTrips = 64, kFewestBatchTrips = 4;
/// Batches take their shared memory from the stages of the pipeline.
constexpr int64_t kBatchBytesOfThread = 128;

/// A load, or the guard around one, whose address and mask are arithmetic on the loop's indices.
struct Read {
  Operation *op;
  Access load;
  /// What it takes from outside itself.
  SmallVector<Value> inputs;
  /// For each of the loop's axes, the length of the aligned runs of iterations that read alike.
  std::array<int64_t, 2> runs;
  /// The loop's axis along which memory is contiguous, if there is one.
  std::optional<unsigned> contiguousAxis;

  Type getType() const { return op->getResult(0).getType(); }
};

class LoadStager {
public:
  explicit LoadStager(const Unpacking &unpacking)
      : loop(unpacking.loop), serial(dyn_cast<scf::ForOp>(loop->getParentOp())),
        shape(loop.getShape()), depthAxis(unpacking.getDepthAxis()), rowAxis(1 - depthAxis) {}

  void run() {
    dropSignsOfDivisions();
    SmallVector<Read> batched;
    for (const Read &read : findReads()) {
      int64_t ofRow = countDistinct(read, depthAxis);
      if (ofRow <= kMostBatchedOfRow && canBatch(read))
        batched.push_back(read);
      else if (ofRow > kMostBatchedOfRow && countDistinct(read, rowAxis) > 1)
        stageTile(read);
    }
    if (!batched.empty())
      stageBatches(batched);
  }

private:
  /// The lane analysis follows no division that rounds toward zero.
  void dropSignsOfDivisions() {
    loop.walk([](arith::DivSIOp op) {
      if (getConstantIntValue(op.getRhs()).value_or(0) > 0 &&
          IndexFacts(op).provesAtLeast(Quantity::of(op.getLhs()), 0)) {
        op.replaceAllUsesWith(IndexBuilder(op).div(op.getLhs(), op.getRhs()));
        op.erase();
      }
    });
  }

  bool isIndex(Value value) { return llvm::is_contained(loop.getIndices(), value); }

  SmallVector<Read> findReads() {
    SmallVector<Read> reads;
    IndexFacts facts(loop);
    for (Operation &op : loop.getBody()->without_terminator()) {
      std::optional<Access> load =
          op.getNumResults() == 1 ? findLoad(op.getResult(0)) : std::nullopt;
      SetVector<Value> inputs(op.operand_begin(), op.operand_end());
      getUsedValuesDefinedAbove(op.getRegions(), inputs);
      auto isGiven = [&](Value value) { return isIndex(value) || isDefinedOutside(value, loop); };
      if (!load ||
          !llvm::all_of(inputs, [&](Value input) { return isArithmeticOn(input, isGiven); }))
        continue;
      Read read = {&op, *load, inputs.takeVector(), {}, std::nullopt};
      for (unsigned axis : {0, 1}) {
        read.runs[axis] = findRun(op.getResult(0), axis, facts);
        if (LaneAnalysis pairs(loop, facts, axis, 2); findContiguousAxis(*load, pairs))
          read.contiguousAxis = axis;
      }
      reads.push_back(std::move(read));
    }
    return reads;
  }

  /// The load from global memory that a value is, wherever guards let it through.
  static std::optional<Access> findLoad(Value value) {
    Operation *op = value.getDefiningOp();
    SmallVector<Access> accesses = collectAccesses(op);
    if (accesses.size() != 1 || accesses.front().getBuffer() ||
        value.getType() != accesses.front().getElementType() || value.getType().isInteger(1))
      return std::nullopt;
    return accesses.front();
  }

  int64_t findRun(Value loaded, unsigned axis, IndexFacts &facts) {
    if (!followsAxis(loaded, loop, axis))
      return shape[axis];
    for (int64_t run = shape[axis] & -shape[axis]; run > 1; run /= 2)
      if (LaneAnalysis(loop, facts, axis, run).get(loaded).isUniform())
        return run;
    return 1;
  }

  int64_t countDistinct(const Read &read, unsigned axis) { return shape[axis] / read.runs[axis]; }

  /// Does the read for its distinct element at `place`, which is in the order of the loop's axes.
  Value buildRead(IndexBuilder &builder, const Read &read, std::array<Value, 2> place,
                  IRMapping copies, Operation *scope) {
    for (unsigned axis : {0, 1})
      copies.map(loop.getIndices()[axis], builder.mul(place[axis], read.runs[axis]));
    for (Value input : read.inputs)
      builder.recompute(input, copies, [&](Value from) { return isDefinedOutside(from, scope); });
    return builder.clone(*read.op, copies)->getResult(0);
  }

  /// Which of the read's distinct elements an iteration of the loop wants.
  Value locate(IndexBuilder &builder, const Read &read, unsigned axis) {
    if (countDistinct(read, axis) == 1)
      return builder.constant(0);
    return builder.div(loop.getIndices()[axis], builder.constant(read.runs[axis]));
  }

  static AllocOp allocate(IndexBuilder &builder, const Read &read, ArrayRef<int64_t> sizes) {
    SmallVector<Value, 2> roots = getRoots(read.load.memory);
    std::string name = Quantity{roots.size() == 1 ? roots.front() : read.load.memory}.describe();
    return AllocOp::create(builder, MemRefType::get(sizes, read.getType()), Space::Shared,
                           builder.getStringAttr("a copy of " + name));
  }

  static void replace(const Read &read, IndexBuilder &atRead, AllocOp copy, ValueRange indices) {
    read.op->replaceAllUsesWith(memref::LoadOp::create(atRead, copy, indices));
    read.op->erase();
  }

  void stageTile(const Read &read) {
    // The copy's rows run as those in memory do.
    unsigned last = read.contiguousAxis.value_or(read.runs[0] > read.runs[1] ? 0 : 1);
    auto order = [&]<typename T>(T first, T second) {
      return last == 1 ? std::array{first, second} : std::array{second, first};
    };
    IndexBuilder builder(loop), atRead(read.op);
    builder.setLoc(read.op->getLoc());
    auto sizes = order(countDistinct(read, 0), countDistinct(read, 1));
    AllocOp copy = allocate(builder, read, sizes);
    ValueRange at = builder.enterLoop(sizes).getIndices();
    memref::StoreOp::create(builder, buildRead(builder, read, order(at[0], at[1]), {}, loop), copy,
                            at);
    replace(read, atRead, copy, order(locate(atRead, read, 0), locate(atRead, read, 1)));
  }

  bool canBatch(const Read &read) {
    if (!serial || serial.getUnsignedCmp() || countDistinct(read, rowAxis) == 1 ||
        getConstantIntValue(serial.getStep()).value_or(0) < 1 ||
        Footprint::of(read.op).conflictsWith(Footprint::of(serial)))
      return false;
    auto isKnownAhead = [&](Value value) {
      return isIndex(value) || value == serial.getInductionVar() || isDefinedOutside(value, serial);
    };
    return llvm::all_of(read.inputs,
                        [&](Value input) { return isArithmeticOn(input, isKnownAhead); });
  }

  void stageBatches(ArrayRef<Read> reads) {
    int64_t tripBytes = 0;
    for (const Read &read : reads)
      tripBytes += countDistinct(read, 0) * countDistinct(read, 1) * read.load.getElementBytes();
    int64_t room = kBatchBytesOfThread * loop->getParentOfType<GroupOp>().getThreads();
    auto batch = static_cast<int64_t>(
        llvm::bit_floor<uint64_t>(std::min(room / tripBytes, kMostBatchTrips)));
    std::optional<APInt> trips = serial.getStaticTripCount();
    bool isOnce = trips && trips->ule(batch);
    if (isOnce)
      batch = static_cast<int64_t>(trips->getZExtValue());
    if (batch < kFewestBatchTrips)
      return;

    IndexBuilder builder(serial);
    auto toIndex = [&](Value value) { return castInteger(builder, value, builder.getIndexType()); };
    int64_t step = getConstantIntValue(serial.getStep()).value_or(1);
    Value lower = toIndex(serial.getLowerBound()), upper = toIndex(serial.getUpperBound());
    SmallVector<AllocOp> copies = llvm::map_to_vector(reads, [&](const Read &read) {
      // The padding puts the rows that a warp reads in different banks.
      std::array<int64_t, 2> sizes = getBatchShape(read, batch);
      if (!hasRowsAcross(read))
        sizes[1] += kVectorBytes / read.load.getElementBytes();
      return allocate(builder, read, sizes);
    });
    // Barriers that were left to be placed would stand before the reads, and so on every trip.
    if (!isOnce)
      BarrierOp::create(builder);

    builder.setInsertionPoint(loop);
    Value trip =
        builder.div(builder.sub(toIndex(serial.getInductionVar()), lower), builder.constant(step));
    Value inBatch = trip, first = lower;
    if (isOnce) {
      builder.setInsertionPoint(serial);
    } else {
      inBatch = builder.rem(trip, builder.constant(batch));
      first =
          builder.add(builder.mul(builder.div(trip, builder.constant(batch)), batch * step), lower);
      builder.setInsertionPointToStart(
          scf::IfOp::create(builder, builder.equal(inBatch, 0)).thenBlock());
    }
    // Reads of one shape share a loop, so that the block waits for memory once.
    std::map<std::array<int64_t, 2>, ParallelOp> fills;
    for (auto [read, copy] : llvm::zip_equal(reads, copies)) {
      OpBuilder::InsertionGuard insertion(builder);
      std::array<int64_t, 2> sizes = getBatchShape(read, batch);
      ParallelOp &fill = fills[sizes];
      if (!fill)
        fill = builder.enterLoop(sizes);
      builder.setInsertionPoint(fill.getBody()->getTerminator());
      builder.setLoc(read.op->getLoc());
      fillBatch(builder, read, copy, fill.getIndices(), first, upper);
      remark::passed(read.op->getLoc(), remark::RemarkOpts::name("gemm").category("tile"))
          << remark::add("{0} is loaded for {1} trips at a time", *copy.getLabel(), batch);

      IndexBuilder atRead(read.op);
      std::array at = {locate(atRead, read, rowAxis),
                       atRead.add(atRead.mul(inBatch, countDistinct(read, depthAxis)),
                                  locate(atRead, read, depthAxis))};
      if (hasRowsAcross(read))
        std::swap(at[0], at[1]);
      replace(read, atRead, copy, at);
    }
    BarrierOp::create(builder);
  }

  /// Whether neighbours in memory belong to neighbouring rows of the operand.
  bool hasRowsAcross(const Read &read) const { return read.contiguousAxis == rowAxis; }

  std::array<int64_t, 2> getBatchShape(const Read &read, int64_t batch) {
    int64_t rows = countDistinct(read, rowAxis), along = batch * countDistinct(read, depthAxis);
    return hasRowsAcross(read) ? std::array{along, rows} : std::array{rows, along};
  }

  /// `first` is the serial loop's value on the batch's first trip, and `upper` its bound.
  void fillBatch(IndexBuilder &builder, const Read &read, AllocOp copy, ValueRange at, Value first,
                 Value upper) {
    Value along = at[hasRowsAcross(read) ? 0 : 1];
    Value ofTrip = builder.constant(countDistinct(read, depthAxis));
    std::array<Value, 2> place;
    place[rowAxis] = at[hasRowsAcross(read) ? 1 : 0];
    place[depthAxis] = builder.rem(along, ofTrip);
    Value step = castInteger(builder, serial.getStep(), builder.getIndexType());
    Value later = builder.add(builder.mul(builder.div(along, ofTrip), step), first);
    IRMapping copies;
    copies.map(serial.getInductionVar(),
               castInteger(builder, later, serial.getInductionVar().getType()));
    auto guard =
        GuardOp::create(builder, builder.less(later, upper), builder.zero(read.getType()), [&] {
          return SmallVector<Value>{buildRead(builder, read, place, copies, serial)};
        });
    memref::StoreOp::create(builder, guard.getResult(0), copy, at);
  }

  ParallelOp loop;
  /// Null if the loop is not directly in one.
  scf::ForOp serial;
  SmallVector<int64_t> shape;
  unsigned depthAxis, rowAxis;
};

} // namespace

void stageLoads(const Unpacking &unpacking) { LoadStager(unpacking).run(); }

} // namespace mlir::tilec
