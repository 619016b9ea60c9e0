// Models of what the blocks of a cluster have in common: a barrier, and each other's addresses.

#include "Block.h"
#include "Hooks.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim {

static ClusterBarrier &getBarrier(Block &block) {
  ClusterBarrier &barrier = block.getAsyncState().clusterBarrier;
  barrier.arrivals.resize(block.getThreads().size());
  barrier.waits.resize(block.getThreads().size());
  return barrier;
}

/// An aligned instruction waits for the lanes of its warp that have not exited.
static void converge(Block &block, uint32_t site) {
  block.waitFor(block.getSite(site), {Wait::Kind::WholeWarp, kAllLanes, site});
}

template <bool IsAligned, bool IsRelaxed>
static void arrive(uint32_t site) {
  Block &block = Block::current();
  if (IsAligned)
    converge(block, site);
  ClusterBarrier &barrier = getBarrier(block);
  Agent thread = block.getAgent();
  uint32_t round = barrier.arrivals[thread]++;
  if (round != barrier.waits[thread])
    block.fail(block.getSite(site),
               [] { return "a second arrival at the cluster's barrier, with no wait"; });
  barrier.clocks.resize(std::max<size_t>(barrier.clocks.size(), round + 1));
  block.getOrdering().tell(thread, barrier.clocks[round], IsRelaxed);
}

template <bool IsAligned>
static void wait(uint32_t site) {
  Block &block = Block::current();
  if (IsAligned)
    converge(block, site);
  ClusterBarrier &barrier = getBarrier(block);
  uint32_t round = barrier.waits[block.getAgent()]++;
  auto holds = [&] {
    return round < barrier.completeRounds ||
           llvm::all_of(
               llvm::zip_equal(block.getThreads(), barrier.arrivals),
               [&](auto entry) {
                 auto [thread, arrivals] = entry;
                 return arrivals > round || thread.state == Thread::State::Exited;
               });
  };
  block.waitUntil(block.getSite(site),
                  {holds, [] { return std::string("the cluster's barrier"); }});
  if (round == barrier.completeRounds) {
    ++barrier.completeRounds;
    // To exit is to arrive.
    for (auto [thread, arrivals] : llvm::enumerate(barrier.arrivals))
      if (arrivals <= round)
        block.getOrdering().tell(thread, barrier.clocks[round]);
  }
  block.getOrdering().learn(block.getAgent(), barrier.clocks[round]);
}

static uintptr_t mapAddress(uint32_t site, uintptr_t address, uint32_t rank) {
  Block &block = Block::current();
  if (int64_t size = block.getGrid().kernel.clusterSize; rank >= size)
    block.fail(block.getSite(site), [&] {
      return formatv("an address in block {0} of a cluster of {1}", rank, size).str();
    });
  return address - block.getSharedMemory().getBase() + block.getSharedMemory(rank).getBase();
}

static uint32_t readRank(uint32_t /*site*/) { return Block::current().getRank(); }

llvm::ArrayRef<HostSymbol> getClusterHooks() {
  static const std::array hooks = {
      HostSymbol::of("tile.sim.nvvm.barrier.cluster.arrive", &arrive<false, false>),
      HostSymbol::of("tile.sim.nvvm.barrier.cluster.arrive.aligned", &arrive<true, false>),
      HostSymbol::of("tile.sim.nvvm.barrier.cluster.arrive.relaxed", &arrive<false, true>),
      HostSymbol::of("tile.sim.nvvm.barrier.cluster.arrive.relaxed.aligned", &arrive<true, true>),
      HostSymbol::of("tile.sim.nvvm.barrier.cluster.wait", &wait<false>),
      HostSymbol::of("tile.sim.nvvm.barrier.cluster.wait.aligned", &wait<true>),
      HostSymbol::of("tile.sim.nvvm.mapa.shared.cluster", &mapAddress),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.cluster.ctarank", &readRank),
  };
  return hooks;
}

} // namespace tile::sim
