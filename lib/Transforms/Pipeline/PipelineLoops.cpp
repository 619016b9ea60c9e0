// Chooses which loops are pipelined, in which way, and with how many stages.

#include "Budget.h"
#include "Overlap.h"
#include "tile/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_PIPELINELOOPSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using ::tile::Architecture;

/// So many on a multiprocessor hide each other's waits as well as a rotated loop does.
constexpr int64_t kAmpleWarpgroups = 4;
/// With smaller stages, keeping two blocks in step costs more than sharing their loads saves.
constexpr int64_t kPairedStageBytes = 48 << 10;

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
    std::optional<unsigned> lengthening =
        group.getMergeable() ? findLengtheningAxis(group) : std::nullopt;
    for (scf::ForOp serial : loops) {
      absorbZeros(serial);
      Pipeline pipeline = Pipeline::find(serial, hints.contains(serial));
      if (!pipeline.copies.empty())
        schedule(pipeline, isExact ? hints.lookup(serial) : 0);
    }
    if (lengthening)
      visitLongestFirst(group, *lengthening);
    else if (wantsBands)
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
    if (wantsBoxes && !production)
      obstacle = findBoxes(pipeline);
    bool hasProducer = obstacle.empty();
    bool takesTurns = hasProducer && canTakeTurns(pipeline);
    Budget::Request request = {hasProducer, takesTurns, production.has_value()};
    std::optional<Rotation> rotation = hasProducer ? findRotation(pipeline, request) : std::nullopt;
    request.isRotated = rotation.has_value();
    Budget budget = Budget::of(pipeline, request, arch);
    // An epilogue may fit only in the rings' storage, which a next block's loads would be using.
    request.takesTurns = false;
    // And long blocks that share a multiprocessor are better dealt out as places come free.
    bool isChained = collectWarpgroupProducts(pipeline.getTrip()).size() > 1;
    if (Budget alone = Budget::of(pipeline, request, arch);
        takesTurns && (budget.stages < std::min(alone.stages, budget.fewestStages) ||
                       (isChained && alone.blocks > 1))) {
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
    if (rotation) {
      remark::passed(rotation->last.getLoc(), options) << remark::add(
          "this product runs a trip later, while the threads work on the next result");
      rotation->roundLate();
    }
    production = produceBoxes(pipeline, stages, rotation ? &*rotation : nullptr);
    // A pair keeps in step through a single channel.
    wantsPairs &= production->filling.size() == 1;
    if (isChained || budget.registers)
      production->producer.setBlocks(budget.blocks);
    production->producer.setRegisters(budget.registers);
    if (budget.registers)
      remark::passed(loc, options)
          << remark::add("the producer hands its registers over, so that each other thread has {0}",
                         *budget.registers);
    if (takesTurns) {
      resident = budget.blocks;
      remark::passed(loc, options) << remark::add(
          "{0} physical blocks on each multiprocessor take turns at the logical ones", *resident);
    }
  }

  std::optional<Rotation> findRotation(const Pipeline &pipeline, Budget::Request request) {
    StringRef obstacle;
    std::optional<Rotation> rotation = Rotation::find(pipeline, obstacle);
    auto countWarpgroups = [&](bool isRotated) {
      request.isRotated = isRotated;
      return Budget::of(pipeline, request, arch).blocks * group.getThreads() / kWarpgroupSize;
    };
    if (rotation &&
        countWarpgroups(false) >= std::max(kAmpleWarpgroups, countWarpgroups(true) + 1)) {
      obstacle = "the registers for that are better spent on another block";
      rotation.reset();
    }
    if (!obstacle.empty())
      remark::missed(pipeline.serial->getLoc(),
                     remark::RemarkOpts::name("pipeline").category("tile"))
          << remark::add("the loop's two products do not overlap its other work: {0}", obstacle);
    return rotation;
  }

  /// Turns are dealt out beforehand, so all blocks should take equally long.
  bool canTakeTurns(const Pipeline &pipeline) {
    scf::ForOp serial = pipeline.serial;
    auto isKnownAtLaunch = [&](Value value) {
      return isDefinedOutside(value, group->getParentOp());
    };
    return group.getMergeable() && serial->getParentOp() == group && !pipeline.branch &&
           llvm::all_of(serial->getOperands().take_front(3),
                        [&](Value bound) { return isArithmeticOn(bound, isKnownAtLaunch); });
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
    const Architecture *target = findArchitectureOrReport(getOperation(), arch);
    if (!target)
      return signalPassFailure();
    getOperation().walk([&](KernelOp kernel) {
      if (GroupOp group = getGroup(kernel); group && !group.getDistributed())
        Pipeliner(group, *target, schedule == "exact").run();
    });
  }
};

} // namespace
} // namespace mlir::tilec
