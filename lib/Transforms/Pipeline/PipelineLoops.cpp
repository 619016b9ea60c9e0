// Chooses which loops are pipelined, in which way, and with how many stages.

#include "Pipeline.h"
#include "tile/Analysis/Lifetimes.h"
#include "tile/Target/Architecture.h"
#include "tile/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"

namespace mlir::tile {
#define GEN_PASS_DEF_PIPELINELOOPSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using ::tile::Architecture;

/// Fewer stages cost more than another block on the multiprocessor gains.
constexpr int64_t kAmpleStages = 4;
constexpr int64_t kMostStages = 8;
/// More would not hide more latency.
constexpr int64_t kMostBlocks = 4;
/// With smaller stages, keeping two blocks in step costs more than sharing their loads saves.
constexpr int64_t kPairedStageBytes = 48 << 10;
/// What the hardware sets aside for each block, and what aligning a buffer may waste.
constexpr int64_t kReservedBytes = 1024;
/// A multiprocessor is four parts, each with this many registers for each lane of its warps.
constexpr int64_t kParts = 4;
constexpr int64_t kLaneRegisters = 512;
constexpr int64_t kRegisterGranule = 8;
/// What a thread needs beside its fragments, if it holds no operands and no addresses of copies.
constexpr int64_t kSpareRegisters = 32;

/// The most bytes of a kind of buffer that are in use at one step.
int64_t countPeakBytes(ArrayRef<Lifetime> lives) {
  int64_t peak = 0;
  for (Lifetime start : lives) {
    int64_t bytes = 0;
    for (Lifetime life : lives)
      if (life.overlaps({start.buffer, start.first, start.first}))
        bytes += getBufferBytes(life.buffer);
    peak = std::max(peak, bytes);
  }
  return peak;
}

/// How a multiprocessor's shared memory is divided.
struct Budget {
  int64_t blocks = 1;
  /// Below 2 if there is no room for a ring.
  int64_t stages = 0;
};

class Pipeliner {
public:
  Pipeliner(GroupOp group, const Architecture &arch, bool isExact)
      : group(group), arch(arch), isExact(isExact) {}

  void run() {
    SmallVector<scf::ForOp> loops;
    DenseMap<Operation *, int64_t> hints;
    bool multiplies = false;
    group.walk([&](Operation *op) {
      multiplies |= isa<GemmOp>(op);
      if (auto serial = dyn_cast<scf::ForOp>(op); serial && !op->getParentOfType<ParallelOp>())
        loops.push_back(serial);
      if (auto hint = dyn_cast<PipelinedOp>(op)) {
        hints[op->getParentOp()] = hint.getStagesAttr().getInt();
        hint.erase();
      }
    });
    // A group that has been through here has no loop left that would change.
    if (group.walk([](StartCopiesOp) { return WalkResult::interrupt(); }).wasInterrupted() ||
        !group.getOps<ProducerOp>().empty())
      return;
    bool wantsBands = multiplies && group.getMergeable() && sharesDownColumns(group);
    for (scf::ForOp serial : loops) {
      Pipeline pipeline = Pipeline::find(serial, hints.contains(serial));
      if (!pipeline.copies.empty())
        schedule(pipeline, isExact ? hints.lookup(serial) : 0);
    }
    if (wantsBands)
      visitInBands(group);
    if (!production)
      return;
    if (scf::ForOp turns = group.getMergeable() ? flattenGrid(group, resident) : nullptr;
        turns && wantsPairs && succeeded(pairBlocks(*production, turns)))
      remark::passed(production->producer.getLoc(),
                     remark::RemarkOpts::name("pipeline").category("tile"))
          << remark::add("blocks run in pairs, which load once what both need");
    hoistProducer(*production);
  }

private:
  /// `forced` is 0 if the number of stages is free.
  void schedule(Pipeline &pipeline, int64_t forced) {
    Location loc = pipeline.serial.getLoc();
    auto options = remark::RemarkOpts::name("pipeline").category("tile");
    auto decline = [&](StringRef reason) {
      remark::missed(loc, options) << remark::add("the loop is not pipelined: {0}", reason);
    };
    if (!arch.copiesAsync())
      return decline("this architecture has no asynchronous copies");
    if (forced == 1)
      return decline("it asks for one stage");

    StringRef obstacle = "the block's producer serves another loop";
    bool wantsBoxes = arch.loadsBoxes() && pipeline.feedsProducts();
    SmallVector<Rectangle> rectangles;
    if (wantsBoxes && !production)
      rectangles = findBoxes(pipeline, obstacle);
    bool hasProducer = !rectangles.empty();
    bool takesTurns = hasProducer && canTakeTurns(pipeline.serial);
    Budget budget = divideMemory(pipeline, hasProducer, takesTurns);
    // An epilogue may fit only in the rings' storage, which a next block's loads would be using.
    if (Budget alone = divideMemory(pipeline, hasProducer, /*takesTurns=*/false);
        takesTurns && budget.stages < std::min(alone.stages, kAmpleStages - 1)) {
      takesTurns = false;
      budget = alone;
    }
    // Any more are refused by the allocator just the same.
    int64_t stages = forced != 0 ? std::min(forced, arch.maxSharedBytes) : budget.stages;
    if (stages < 2)
      return decline("shared memory has no room for a second stage");
    if (!hasProducer && countTrips(pipeline.serial).value_or(2) < 2)
      return decline("it has no second trip");

    remark::passed(loc, options) << remark::add(
        "the loop is pipelined in {0} stages of {1} bytes, which {2}", stages,
        pipeline.getStageBytes(), hasProducer ? "the copy engine fills" : "its threads fill");
    if (!hasProducer) {
      if (wantsBoxes)
        remark::missed(loc, options) << remark::add("the copy engine is not used: {0}", obstacle);
      return copyAhead(pipeline, stages);
    }
    wantsPairs = takesTurns && budget.blocks == 1 && pipeline.getStageBytes() >= kPairedStageBytes;
    production = produceBoxes(pipeline, rectangles, stages);
    if (takesTurns) {
      resident = budget.blocks;
      remark::passed(loc, options) << remark::add(
          "{0} physical blocks on each multiprocessor take turns at the logical ones", *resident);
    }
  }

  static std::optional<int64_t> countTrips(scf::ForOp serial) {
    std::optional<APInt> trips = serial.getStaticTripCount();
    return trips ? std::optional<int64_t>(trips->getLimitedValue(INT32_MAX)) : std::nullopt;
  }

  /// Turns are dealt out beforehand, so all blocks should take equally long.
  bool canTakeTurns(scf::ForOp serial) {
    auto isKnownAtLaunch = [&](Value value) {
      return isDefinedOutside(value, group->getParentOp());
    };
    return group.getMergeable() && serial->getParentOp() == group &&
           llvm::all_of(serial->getOperands().take_front(3),
                        [&](Value bound) { return isArithmeticOn(bound, isKnownAtLaunch); });
  }

  int64_t countBlocksByRegisters(const Pipeline &pipeline, bool hasProducer) {
    int64_t held = countPeakBytes(findLifetimes(group, Space::Fragment)) / 4 / group.getThreads();
    int64_t spare = kSpareRegisters * (hasProducer && !pipeline.feedsThreads() ? 1 : 2);
    int64_t registers = llvm::divideCeilSigned(held + spare, kRegisterGranule) * kRegisterGranule;
    int64_t warps = llvm::divideCeilSigned(group.getThreads(), kWarpSize) + (hasProducer ? 1 : 0);
    return std::clamp<int64_t>(kLaneRegisters / registers * kParts / warps, 1, kMostBlocks);
  }

  /// The shared memory that cannot be the rings' too.
  int64_t countOtherBytes(const Pipeline &pipeline, bool hasProducer, bool takesTurns) {
    SmallVector<Lifetime> others;
    Lifetime rings = {nullptr, hasProducer ? 0 : INT64_MAX, takesTurns ? INT64_MAX : 0};
    for (Lifetime life : findLifetimes(group, Space::Shared)) {
      if (llvm::none_of(pipeline.copies,
                        [&](StagedCopy copy) { return copy.buffer == life.buffer; })) {
        others.push_back(life);
        continue;
      }
      rings.first = std::min(rings.first, life.first);
      rings.last = std::max(rings.last, life.last);
    }
    // A ring outlives every trip, and every run of the loop if a producer fills it.
    bool isRepeated = pipeline.serial->getParentOfType<LoopLikeOpInterface>();
    int64_t bytes = hasProducer ? kReservedBytes : 0;
    for (Lifetime life : others)
      if (isRepeated || production || life.overlaps(rings) ||
          getBufferBytes(life.buffer) < kMinSwizzledBytes ||
          llvm::any_of(life.buffer->getUsers(),
                       [&](Operation *user) { return pipeline.serial->isAncestor(user); }))
        bytes += getBufferBytes(life.buffer) + kReservedBytes;
    return bytes;
  }

  /// As many blocks as have ample stages each.
  Budget divideMemory(const Pipeline &pipeline, bool hasProducer, bool takesTurns) {
    int64_t most = kMostStages;
    if (!hasProducer)
      most = pipeline.feedsWarpgroups() ? kAmpleStages + 1 : kAmpleStages;
    if (std::optional<int64_t> trips = countTrips(pipeline.serial); trips && !takesTurns)
      most = std::min(most, std::max<int64_t>(*trips, 1) + 1);
    int64_t ample = std::min(most, kAmpleStages - (pipeline.getStageBytes() >= 32 << 10 ? 1 : 0));
    int64_t others = countOtherBytes(pipeline, hasProducer, takesTurns);
    Budget budget = {countBlocksByRegisters(pipeline, hasProducer) + 1};
    while (budget.stages < ample && budget.blocks > 1) {
      int64_t share = (arch.maxSharedBytes + kReservedBytes) / --budget.blocks - kReservedBytes;
      int64_t padding = std::ssize(pipeline.copies) * kReservedBytes / 2;
      budget.stages = std::min(most, (share - others - padding) / pipeline.getStageBytes());
    }
    return budget;
  }

  GroupOp group;
  const Architecture &arch;
  bool isExact;
  std::optional<Production> production;
  /// The physical blocks of each multiprocessor, if they take turns.
  std::optional<int64_t> resident;
  bool wantsPairs = false;
};

struct PipelineLoopsPass : impl::PipelineLoopsPassBase<PipelineLoopsPass> {
  using Base::Base;

  void runOnOperation() override {
    const Architecture *target = ::tile::findArchitecture(arch.getValue());
    if (!target) {
      emitError(getOperation().getLoc(), ::tile::describeUnknownArchitecture(arch.getValue()));
      return signalPassFailure();
    }
    getOperation().walk([&](KernelOp kernel) {
      if (GroupOp group = getGroup(kernel); group && !group.getDistributed())
        Pipeliner(group, *target, schedule == "exact").run();
    });
  }
};

} // namespace
} // namespace mlir::tile
