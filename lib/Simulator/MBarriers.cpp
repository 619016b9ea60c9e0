// Models of mbarriers. A wait blocks until it can succeed, which `try_wait` is free to do.

#include "MBarriers.h"

#include "Hooks.h"
#include "MemoryChecks.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>

using llvm::formatv;

namespace tile::sim {

static constexpr uint32_t kMaxCount = (1 << 20) - 1;
/// Stands in memory for the hardware's state, so that a store over it shows.
static constexpr uint64_t kMark = 0x7FF5'6D62'6172'7FF5;

static uint64_t &getWord(uintptr_t address) { return *std::bit_cast<uint64_t *>(address); }

static std::string getName(Block &block, uintptr_t address) {
  return "the mbarrier at " + describeShared(block, block.findRank(address), {}, address);
}

static MBarrier &findMBarrier(Block &block, uint32_t site, unsigned rank, uintptr_t address) {
  checkShared(block, {site, block.getSite(site).access, block.getAccessor()}, rank, address);
  auto found = block.getAsyncState().mbarriers.find(address);
  if (found == block.getAsyncState().mbarriers.end() || getWord(address) != kMark)
    block.fail(block.getSite(site), [&] {
      return getName(block, address) + " is not initialized, or has been overwritten";
    });
  return found->second;
}

/// Unless the thread knows that the last phase is over, timing decides which phase it counts in.
/// That is harmless only if it knows all that the phase stands for, and so can stand in for any
/// arrival.
static void checkPhase(Block &block, uint32_t site, const MBarrier &barrier, uintptr_t address) {
  auto knows = [&](Moment moment) {
    return moment.time == 0 || block.getOrdering().precedes(moment, block.getAgent());
  };
  if (!knows({barrier.agent, barrier.phase}) && !llvm::all_of(barrier.keptPromises, knows))
    block.fail(block.getSite(site), [&] {
      return formatv("this {0} counts in phase {1} of {2}, but follows no wait for phase {3}",
                     block.getSite(site).access.name, barrier.phase, getName(block, address),
                     barrier.phase - 1)
          .str();
    });
}

static void advance(Block &block, MBarrier &barrier) {
  block.getOrdering().tell(block.getAgent(), barrier.arrived);
  if (barrier.pendingArrivals != 0 || barrier.pendingBytes != 0)
    return;
  barrier.pendingArrivals = barrier.expectedArrivals;
  Ordering::include(barrier.arrived, {barrier.agent, ++barrier.phase});
  barrier.completed = barrier.arrived;
  barrier.keptPromises = std::exchange(barrier.promises, {});
  block.getProgress().note();
}

Moment beginTransaction(Block &block, uint32_t site, unsigned rank, uintptr_t address) {
  MBarrier &barrier = findMBarrier(block, site, rank, address);
  if (!barrier.isShownToCopyEngine)
    block.fail(block.getSite(site), [&] {
      return "no fence stands between this TMA load and the initialization of " +
             getName(block, address);
    });
  checkPhase(block, site, barrier, address);
  block.getAsyncState().setThread(barrier.agent, block.getAgent());
  return {barrier.agent, barrier.phase + 1};
}

void completeTransaction(Block &block, uintptr_t address, uint64_t bytes) {
  MBarrier &barrier = block.getAsyncState().mbarriers[address];
  barrier.promises.push_back({barrier.agent, barrier.phase + 1});
  barrier.pendingBytes -= static_cast<int64_t>(bytes);
  advance(block, barrier);
}

void showMBarriersToCopyEngine(Block &block) {
  for (auto &[address, barrier] : block.getAsyncState().mbarriers)
    barrier.isShownToCopyEngine |=
        block.getOrdering().precedes(barrier.initialized, block.getAgent());
}

static void initialize(uint32_t site, const Slot *slots) {
  Block &block = Block::current();
  auto address = slots[0].get<uintptr_t>();
  auto count = slots[1].get<uint32_t>();
  checkShared(block, {site, block.getSite(site).access, block.getAccessor()}, block.getRank(),
              address);
  if (count == 0 || count > kMaxCount)
    block.fail(block.getSite(site), [&] {
      return formatv("an mbarrier for {0} arrivals; it takes 1 to {1}", count, kMaxCount).str();
    });
  getWord(address) = kMark;
  AsyncState &state = block.getAsyncState();
  if (!state.hasRoomForMBarrier())
    block.fail(block.getSite(site), [] {
      return "the simulator cannot follow so many initializations of mbarriers in one block";
    });
  state.mbarriers[address] = {.agent = state.addAgent(block.getAgent()),
                              .expectedArrivals = count,
                              .pendingArrivals = count,
                              .initialized = block.getAccessor().end};
}

static void invalidate(uint32_t site, const Slot *slots) {
  Block &block = Block::current();
  auto address = slots[0].get<uintptr_t>();
  findMBarrier(block, site, block.getRank(), address);
  getWord(address) = 0;
}

static void arrive(uint32_t site, const Slot *slots) {
  Block &block = Block::current();
  auto address = slots[0].get<uintptr_t>();
  auto arrivals = slots[1].get<uint32_t>(), bytes = slots[2].get<uint32_t>();
  unsigned rank = block.findRank(address);
  MBarrier &barrier = findMBarrier(block, site, rank, address);
  checkPhase(block, site, barrier, address);
  barrier.pendingBytes += bytes;
  if (arrivals > barrier.pendingArrivals || barrier.pendingBytes > kMaxCount)
    block.fail(block.getSite(site), [&] {
      return formatv("too many {0} for phase {1} of {2}",
                     barrier.pendingBytes > kMaxCount ? "bytes" : "arrivals", barrier.phase,
                     getName(block, address))
          .str();
    });
  if (rank != block.getRank())
    requireOutlasting(block, {site, block.getSite(site).access, block.getAccessor()}, rank);
  Moment now = block.getAccessor().end;
  bool hasAccessed = block.getThread().lastAccess == now.time;
  barrier.promises.push_back({now.agent, hasAccessed ? now.time : now.time - 1});
  barrier.pendingArrivals -= arrivals;
  advance(block, barrier);
}

static void wait(uint32_t site, Slot *slots) {
  Block &block = Block::current();
  auto address = slots[0].get<uintptr_t>();
  uint32_t parity = slots[1].get<uint32_t>() % 2;
  unsigned rank = block.getRank();
  const MBarrier &barrier = findMBarrier(block, site, rank, address);
  auto holds = [&] { return barrier.phase % 2 != parity; };
  auto describe = [&] {
    return formatv("the mbarrier at {0}, whose phase {1} lacks {2} of {3} arrivals and {4} bytes",
                   block.getSharedMemory(rank).describe({}, 0, address), barrier.phase,
                   barrier.pendingArrivals, barrier.expectedArrivals, barrier.pendingBytes)
        .str();
  };
  block.waitUntil(block.getSite(site), {holds, describe});
  block.getOrdering().learn(block.getAgent(), barrier.completed);
  slots[0].bits = 1;
}

/// It is also the release that a relaxed arrival at the cluster's barrier passes on.
static void fenceInitialization(uint32_t /*site*/) {
  Block &block = Block::current();
  showMBarriersToCopyEngine(block);
  block.getOrdering().fence(block.getAgent(), /*acquires=*/false, /*releases=*/true);
}

llvm::ArrayRef<HostSymbol> getMBarrierHooks() {
  static const std::array hooks = {
      HostSymbol::of(kInitMBarrier, &initialize),
      HostSymbol::of(kInvalidateMBarrier, &invalidate),
      HostSymbol::of(kArriveAtMBarrier, &arrive),
      HostSymbol::of(kWaitAtMBarrier, &wait),
      HostSymbol::of("tile.sim.nvvm.fence.mbarrier_init.release.cluster", &fenceInitialization),
  };
  return hooks;
}

} // namespace tile::sim
