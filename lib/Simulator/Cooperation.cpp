// Models of the instructions at which threads meet: barriers, shuffles and votes.

#include "Barriers.h"
#include "Block.h"
#include "Hooks.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>

using llvm::formatv;

namespace tile::sim {
namespace {

enum class Shuffle : uint8_t { Up, Down, Butterfly, Index };
enum class Tally : uint8_t { Count, All, Any };

/// The host returns it in the registers in which LLVM returns `{T, i1}`.
template <typename T>
struct Shuffled {
  T value;
  uint64_t isInRange;
};

} // namespace

static void checkBarrier(uint32_t site, Wait wait) {
  Block &block = Block::current();
  if (wait.key >= kBlockBarriers)
    block.fail(block.getSite(site), [&] {
      return formatv("there is no barrier {0}; a block has {1}", wait.key, kBlockBarriers).str();
    });
}

static const Thread &meetInBlock(uint32_t site, Wait wait, bool isAligned, uint32_t operand) {
  checkBarrier(site, wait);
  Block &block = Block::current();
  Thread &thread = block.getThread();
  thread.operand = operand;
  thread.isAligned = isAligned;
  block.waitFor(block.getSite(site), wait);
  return thread;
}

static Wait waitForThreads(uint32_t site, uint32_t barrier, uint32_t count) {
  Block &block = Block::current();
  if (count == 0 || count % kWarpSize != 0)
    block.fail(block.getSite(site), [&] {
      return formatv("a barrier for {0} threads, which is not a whole number of warps", count)
          .str();
    });
  return {Wait::Kind::BlockBarrier, barrier, count};
}

template <bool IsAligned>
static void syncBlock(uint32_t site, uint32_t barrier) {
  meetInBlock(site, {Wait::Kind::BlockBarrier, barrier}, IsAligned, 0);
}

template <bool IsAligned>
static void syncThreads(uint32_t site, uint32_t barrier, uint32_t count) {
  meetInBlock(site, waitForThreads(site, barrier, count), IsAligned, 0);
}

/// It is taken to order no memory, which can only add reports of races.
static void arrive(uint32_t site, uint32_t barrier, uint32_t count) {
  Block &block = Block::current();
  Wait wait = waitForThreads(site, barrier, count);
  checkBarrier(site, wait);
  if (block.meetWholeWarp(site).empty())
    return;
  std::vector<Wait> &arrivals = block.getAsyncState().arrivals[block.getRank()];
  arrivals.push_back(wait);
  // The hardware would start the barrier afresh, and leave the threads that it was for waiting.
  if (std::cmp_greater_equal(llvm::count(arrivals, wait) * kWarpSize, wait.count))
    block.fail(block.getSite(site),
               [&] { return describe(wait) + " is completed by threads that do not wait"; });
}

template <Tally Kind>
static uint32_t reduce(uint32_t site, Wait wait, uint32_t predicate) {
  // All agree if none disagrees.
  uint32_t count = meetInBlock(site, wait, true, predicate ^ (Kind == Tally::All ? 1 : 0)).result;
  if (Kind == Tally::Count)
    return count;
  return (count == 0) == (Kind == Tally::All) ? 1 : 0;
}

template <Tally Kind>
static uint32_t reduceBlock(uint32_t site, uint32_t barrier, uint32_t predicate) {
  return reduce<Kind>(site, {Wait::Kind::BlockBarrier, barrier}, predicate);
}

template <Tally Kind>
static uint32_t reduceThreads(uint32_t site, uint32_t barrier, uint32_t count, uint32_t predicate) {
  return reduce<Kind>(site, waitForThreads(site, barrier, count), predicate);
}

static const Thread &meetInWarp(uint32_t site, Wait wait, uint32_t operand) {
  Block &block = Block::current();
  if (!hasLane(wait.key, block.getLane()))
    block.fail(block.getSite(site), [&] {
      return formatv("{0}, which leave out its own lane {1}", describe(wait), block.getLane())
          .str();
    });
  Thread &thread = block.getThread();
  thread.operand = operand;
  block.waitFor(block.getSite(site), wait);
  return thread;
}

static void syncWarp(uint32_t site, uint32_t mask) {
  meetInWarp(site, {Wait::Kind::WarpBarrier, mask}, 0);
}

/// Nothing if the lane is out of range, and then a thread keeps its own value.
static std::optional<int> findSourceLane(Shuffle mode, int lane, int distance, int clamp) {
  constexpr int kLaneBits = kWarpSize - 1;
  distance &= kLaneBits;
  int segment = (clamp >> 8) & kLaneBits;
  int bound = (lane & segment) | (clamp & kLaneBits & ~segment);
  if (mode == Shuffle::Up)
    return lane - distance >= bound ? std::optional(lane - distance) : std::nullopt;
  int source = (lane & segment) | (distance & ~segment);
  if (mode != Shuffle::Index)
    source = mode == Shuffle::Down ? lane + distance : lane ^ distance;
  return source <= bound ? std::optional(source) : std::nullopt;
}

template <Shuffle Mode, typename T>
static Shuffled<T> shuffleAndTest(uint32_t site, uint32_t mask, T value, int distance, int clamp) {
  Block &block = Block::current();
  auto lane = static_cast<int>(block.getLane());
  std::optional<int> found = findSourceLane(Mode, lane, distance, clamp);
  int source = found.value_or(lane);
  block.getThread().sourceLane = source;
  const Thread &thread = meetInWarp(site, {Wait::Kind::Shuffle, mask, static_cast<uint32_t>(Mode)},
                                    std::bit_cast<uint32_t>(value));
  if (!hasLane(thread.lanesMet, source))
    block.fail(block.getSite(site), [&] {
      return formatv("{0} reads lane {1}, which {2}", describe(thread.wait), source,
                     hasLane(mask, source) ? "has exited or does not exist" : "is not one of them")
          .str();
    });
  return {std::bit_cast<T>(thread.result), found.has_value()};
}

template <Shuffle Mode, typename T>
static T shuffle(uint32_t site, uint32_t mask, T value, int distance, int clamp) {
  return shuffleAndTest<Mode>(site, mask, value, distance, clamp).value;
}

static uint32_t voteBallot(uint32_t site, uint32_t mask, uint32_t predicate) {
  return meetInWarp(site, {Wait::Kind::Vote, mask}, predicate).result;
}

static uint32_t voteAny(uint32_t site, uint32_t mask, uint32_t predicate) {
  return voteBallot(site, mask, predicate) != 0 ? 1 : 0;
}

static uint32_t voteAll(uint32_t site, uint32_t mask, uint32_t predicate) {
  const Thread &thread = meetInWarp(site, {Wait::Kind::Vote, mask}, predicate);
  return thread.result == thread.lanesMet ? 1 : 0;
}

static uint32_t voteUniform(uint32_t site, uint32_t mask, uint32_t predicate) {
  const Thread &thread = meetInWarp(site, {Wait::Kind::Vote, mask}, predicate);
  return thread.result == 0 || thread.result == thread.lanesMet ? 1 : 0;
}

/// Which lane it is, is up to the hardware.
static Shuffled<uint32_t> elect(uint32_t site, uint32_t mask) {
  unsigned leader = std::countr_zero(meetInWarp(site, {Wait::Kind::Vote, mask}, 0).lanesMet);
  return {leader, leader == Block::current().getLane()};
}

llvm::ArrayRef<HostSymbol> getCooperationHooks() {
  using enum Shuffle;
  using enum Tally;
  static const std::array hooks = {
      HostSymbol::of("tile.sim.nvvm.barrier.cta.sync.all", &syncBlock<false>),
      HostSymbol::of("tile.sim.nvvm.barrier.cta.sync.aligned.all", &syncBlock<true>),
      HostSymbol::of("tile.sim.nvvm.barrier.cta.sync.count", &syncThreads<false>),
      HostSymbol::of("tile.sim.nvvm.barrier.cta.sync.aligned.count", &syncThreads<true>),
      HostSymbol::of("tile.sim.nvvm.barrier.cta.arrive.aligned.count", &arrive),
      HostSymbol::of("tile.sim.nvvm.barrier.cta.red.popc.aligned.all", &reduceBlock<Count>),
      HostSymbol::of("tile.sim.nvvm.barrier.cta.red.and.aligned.all", &reduceBlock<All>),
      HostSymbol::of("tile.sim.nvvm.barrier.cta.red.or.aligned.all", &reduceBlock<Any>),
      HostSymbol::of("tile.sim.nvvm.barrier.cta.red.popc.aligned.count", &reduceThreads<Count>),
      HostSymbol::of("tile.sim.nvvm.barrier.cta.red.and.aligned.count", &reduceThreads<All>),
      HostSymbol::of("tile.sim.nvvm.barrier.cta.red.or.aligned.count", &reduceThreads<Any>),
      HostSymbol::of("tile.sim.nvvm.bar.warp.sync", &syncWarp),
      HostSymbol::of("tile.sim.nvvm.elect.sync", &elect),
      HostSymbol::of("tile.sim.nvvm.vote.all.sync", &voteAll),
      HostSymbol::of("tile.sim.nvvm.vote.any.sync", &voteAny),
      HostSymbol::of("tile.sim.nvvm.vote.uni.sync", &voteUniform),
      HostSymbol::of("tile.sim.nvvm.vote.ballot.sync", &voteBallot),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.up.i32", &shuffle<Up, uint32_t>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.up.i32p", &shuffleAndTest<Up, uint32_t>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.up.f32", &shuffle<Up, float>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.up.f32p", &shuffleAndTest<Up, float>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.down.i32", &shuffle<Down, uint32_t>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.down.i32p", &shuffleAndTest<Down, uint32_t>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.down.f32", &shuffle<Down, float>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.down.f32p", &shuffleAndTest<Down, float>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.bfly.i32", &shuffle<Butterfly, uint32_t>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.bfly.i32p", &shuffleAndTest<Butterfly, uint32_t>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.bfly.f32", &shuffle<Butterfly, float>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.bfly.f32p", &shuffleAndTest<Butterfly, float>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.idx.i32", &shuffle<Index, uint32_t>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.idx.i32p", &shuffleAndTest<Index, uint32_t>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.idx.f32", &shuffle<Index, float>),
      HostSymbol::of("tile.sim.nvvm.shfl.sync.idx.f32p", &shuffleAndTest<Index, float>),
  };
  return hooks;
}

} // namespace tile::sim
