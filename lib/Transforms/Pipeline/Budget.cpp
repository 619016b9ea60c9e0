#include "Budget.h"

#include "../Gemm/Units.h"
#include "Overlap.h"
#include "tile/Analysis/Lifetimes.h"
#include "tile/Target/Registers.h"

namespace mlir::tilec {
namespace {

/// Fewer stages cost more than another block on the multiprocessor gains.
constexpr int64_t kAmpleStages = 4;
/// A trip of several products lasts longer than a copy.
constexpr int64_t kAmpleChainedStages = 2;
constexpr int64_t kMostStages = 8;
/// More would not hide more latency.
constexpr int64_t kMostBlocks = 4;
/// A loop that only multiplies into so many sums needs no second block, which on an H200 costs it
/// up to 12%.
constexpr int64_t kFillingSums = int64_t{128} * 128;
/// What the hardware sets aside for each block, and what aligning a buffer may waste.
constexpr int64_t kReservedBytes = 1024;
/// With these, a producer is sure not to spill.
constexpr int64_t kProducerRegisters = 40;

/// ptxas refuses an instruction that does not fit the registers which the launch gives. That holds
/// for the products outside the loop too.
int64_t countFewestAtLaunch(GroupOp group) {
  int64_t widest = 0;
  group.walk([&](GemmOp product) {
    if (std::optional<Tiling> tiling = Tiling::of(product);
        tiling && product.getUnit() == MatrixUnit::Warpgroups)
      widest = std::max(widest, tiling->getRegisters() / tiling->tilesDown);
  });
  return widest + kSpareRegisters;
}

class Divider {
public:
  Divider(const Pipeline &pipeline, Budget::Request request)
      : pipeline(pipeline), request(request), group(pipeline.serial->getParentOfType<GroupOp>()),
        products(collectWarpgroupProducts(pipeline.getTrip())),
        isChained(request.hasProducer && products.size() > 1),
        fewestAtLaunch(countFewestAtLaunch(group)),
        needed(std::max(estimateRegisters(), fewestAtLaunch)) {}

  Budget divide(const ::tile::Architecture &arch) const {
    int64_t most = kMostStages;
    if (!request.hasProducer)
      most = feedsWarpgroups(pipeline.copies) ? kAmpleStages + 1 : kAmpleStages;
    if (std::optional<int64_t> trips = countTrips(pipeline.serial); trips && !request.takesTurns)
      most = std::min(most, std::max<int64_t>(*trips, 1) + 1);
    int64_t ample = kAmpleStages - (pipeline.getStageBytes() >= 32 << 10 ? 1 : 0);
    ample = std::min(most, isChained ? kAmpleChainedStages : ample);

    Budget budget = {.blocks = fillsTensorCores() ? 1 : kMostBlocks,
                     .fewestStages = isChained ? kAmpleChainedStages : kAmpleStages - 1};
    while (budget.blocks > 1 &&
           grant(budget.blocks).value_or(getPlainLimit(budget.blocks)) < needed)
      --budget.blocks;
    int64_t others = countOtherBytes() + std::ssize(pipeline.copies) * kReservedBytes / 2;
    for (;; --budget.blocks) {
      int64_t share = (arch.maxSharedBytes + kReservedBytes) / budget.blocks - kReservedBytes;
      budget.stages = std::min(most, (share - others) / pipeline.getStageBytes());
      if (budget.stages >= ample || budget.blocks == 1)
        break;
    }
    // Several blocks that unpack have enough in flight between them, and are slower with more.
    if (unpacks() && budget.blocks > 1)
      budget.stages = std::min(budget.stages, kAmpleStages);
    budget.registers = grant(budget.blocks);
    return budget;
  }

private:
  bool fillsTensorCores() const {
    SmallVector<GemmOp> inFlight = pipeline.findAsyncProducts();
    return request.hasProducer && llvm::any_of(inFlight, [](GemmOp product) {
             return product.getC().getType().getNumElements() >= kFillingSums;
           });
  }

  /// Whether the threads make an operand for warpgroups from what the producer loads.
  bool unpacks() const {
    return request.hasProducer && feedsThreads(pipeline.copies) && !products.empty();
  }

  /// What lies between chained products is mostly copies and functions of their sums, which take
  /// those sums' registers.
  int64_t estimateRegisters() const {
    SetVector<AllocOp> held;
    for (GemmOp product : products)
      held.insert(product.getC().getDefiningOp<AllocOp>());
    if (request.isRotated)
      held.insert(GemmOp(products.back()).getA().getDefiningOp<AllocOp>());
    int64_t bytes = isChained ? llvm::sum_of(llvm::map_range(held, getBufferBytes), int64_t{0})
                              : countLiveBytes(group);
    bool isLight = request.hasProducer && !feedsThreads(pipeline.copies);
    int64_t spare = kSpareRegisters * (isLight ? 1 : 2);
    // The operand has been counted as a fragment.
    if (unpacks())
      spare -= kSpareRegisters / 2;
    return bytes / 4 / GroupOp(group).getThreads() + spare;
  }

  int64_t getPlainLimit(int64_t blocks) const {
    int64_t warps = llvm::divideCeilSigned(GroupOp(group).getThreads(), kWarpSize);
    return ::tile::countLaunchRegisters(blocks * (warps + (request.hasProducer ? 1 : 0)));
  }

  /// The estimate is rough for chained products, so they take all that they can get.
  std::optional<int64_t> grant(int64_t blocks) const {
    int64_t plain = getPlainLimit(blocks);
    if (!request.hasProducer || products.empty() || !(isChained || (blocks == 1 && needed > plain)))
      return std::nullopt;
    ::tile::RegisterPool pool = {GroupOp(group).getThreads() / kWarpgroupSize, blocks};
    if (fewestAtLaunch > pool.countAtLaunch())
      return std::nullopt;
    int64_t granted = pool.countGranted(kProducerRegisters);
    if (granted < needed)
      granted = pool.countGranted(::tile::kFewestThreadRegisters);
    return granted > plain ? std::optional(granted) : std::nullopt;
  }

  /// The shared memory that cannot be the rings' too.
  int64_t countOtherBytes() const {
    SmallVector<Lifetime> others;
    Lifetime rings = {nullptr, request.hasProducer ? 0 : INT64_MAX,
                      request.takesTurns ? INT64_MAX : 0};
    for (Lifetime life : findLifetimes(group, Space::Shared)) {
      if (llvm::none_of(pipeline.copies,
                        [&](const StagedCopy &copy) { return copy.buffer == life.buffer; })) {
        others.push_back(life);
        continue;
      }
      rings.first = std::min(rings.first, life.first);
      rings.last = std::max(rings.last, life.last);
    }
    // A ring outlives every trip, and every run of the loop if a producer fills it.
    bool isRepeated = pipeline.serial->getParentOfType<LoopLikeOpInterface>();
    int64_t bytes = request.hasProducer ? kReservedBytes : 0;
    for (Lifetime life : others)
      if (isRepeated || request.followsProducer || life.overlaps(rings) ||
          getBufferBytes(life.buffer) < kMinSwizzledBytes ||
          llvm::any_of(life.buffer->getUsers(),
                       [&](Operation *user) { return pipeline.serial->isAncestor(user); }))
        bytes += getBufferBytes(life.buffer) + kReservedBytes;
    return bytes;
  }

  const Pipeline &pipeline;
  Budget::Request request;
  GroupOp group;
  SmallVector<GemmOp> products;
  bool isChained;
  /// The registers of a thread.
  int64_t fewestAtLaunch, needed;
};

} // namespace

std::optional<int64_t> countTrips(scf::ForOp serial) {
  std::optional<APInt> trips = serial.getStaticTripCount();
  return trips ? std::optional<int64_t>(trips->getLimitedValue(INT32_MAX)) : std::nullopt;
}

Budget Budget::of(const Pipeline &pipeline, Request request, const ::tile::Architecture &arch) {
  return Divider(pipeline, request).divide(arch);
}

} // namespace mlir::tilec
