#include "Barriers.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace tile::sim {

using Warp = MutableArrayRef<Thread>;

static bool isWaiting(const Thread &thread) { return thread.state == Thread::State::Waiting; }

/// No barrier waits for a lane that has exited.
static bool haveArrived(Warp warp, uint32_t mask, const Wait &wait) {
  for (auto [lane, thread] : enumerate(warp))
    if (hasLane(mask, lane) && thread.state != Thread::State::Exited &&
        (!isWaiting(thread) || thread.wait != wait))
      return false;
  return true;
}

/// Hands each of the lanes that have met what it has waited for.
static void releaseLanes(Warp warp, Wait wait) {
  uint32_t met = 0, ballot = 0;
  for (auto [lane, thread] : enumerate(warp))
    if (hasLane(wait.key, lane) && isWaiting(thread)) {
      met |= 1U << lane;
      ballot |= (thread.operand & 1) << lane;
    }
  for (auto [lane, thread] : enumerate(warp)) {
    if (!hasLane(met, lane))
      continue;
    thread.state = Thread::State::Ready;
    thread.lanesMet = met;
    bool hasSource = wait.kind == Wait::Kind::Shuffle && hasLane(met, thread.sourceLane);
    thread.result = hasSource ? warp[thread.sourceLane].operand : ballot;
  }
}

static bool releaseWarpBarriers(Warp warp) {
  bool released = false;
  for (const Thread &thread : warp)
    if (isWaiting(thread) && thread.wait.kind != Wait::Kind::BlockBarrier &&
        haveArrived(warp, thread.wait.key, thread.wait)) {
      releaseLanes(warp, thread.wait);
      released = true;
    }
  return released;
}

static void releaseWarps(ArrayRef<Warp> warps) {
  uint32_t count = 0;
  for (Warp warp : warps)
    for (const Thread &thread : make_filter_range(warp, isWaiting))
      count += thread.operand;
  for (Warp warp : warps)
    for (Thread &thread : make_filter_range(warp, isWaiting)) {
      thread.state = Thread::State::Ready;
      thread.result = count;
    }
}

/// A block barrier counts warps: one arrives when all its live lanes have, and counts as full. Only
/// a barrier of the whole block stops waiting for a warp that has exited.
static bool releaseBlockBarriers(ArrayRef<Warp> liveWarps) {
  constexpr uint32_t kAllLanes = ~uint32_t{0};
  SmallVector<std::pair<Wait, SmallVector<Warp>>, 2> arrivals;
  bool released = false;
  for (Warp warp : liveWarps) {
    const Thread *waiter = find_if(warp, isWaiting);
    if (waiter == warp.end() || waiter->wait.kind != Wait::Kind::BlockBarrier ||
        !haveArrived(warp, kAllLanes, waiter->wait))
      continue;
    auto *entry = find_if(arrivals, [&](const auto &entry) { return entry.first == waiter->wait; });
    auto &[wait, arrived] =
        entry != arrivals.end() ? *entry : arrivals.emplace_back(waiter->wait, SmallVector<Warp>());
    arrived.push_back(warp);
    if (arrived.size() < (wait.count == 0 ? liveWarps.size() : wait.count / kWarpSize))
      continue;
    releaseWarps(arrived);
    arrived.clear();
    released = true;
  }
  return released;
}

bool releaseBarriers(MutableArrayRef<Thread> threads) {
  SmallVector<Warp, 32> liveWarps;
  for (size_t first = 0; first < threads.size(); first += kWarpSize)
    if (Warp warp = threads.drop_front(first).take_front(kWarpSize); any_of(warp, isWaiting))
      liveWarps.push_back(warp);
  bool released = releaseBlockBarriers(liveWarps);
  for (Warp warp : liveWarps)
    released |= releaseWarpBarriers(warp);
  return released;
}

std::string describe(const Wait &wait) {
  if (wait.kind == Wait::Kind::WarpBarrier)
    return formatv("a warp barrier for lanes {0:x8}", wait.key);
  if (wait.kind == Wait::Kind::Shuffle)
    return formatv("a shuffle for lanes {0:x8}", wait.key);
  if (wait.kind == Wait::Kind::Vote)
    return formatv("a vote for lanes {0:x8}", wait.key);
  if (wait.count == 0)
    return formatv("barrier {0} for the whole block", wait.key);
  return formatv("barrier {0} for {1} threads", wait.key, wait.count);
}

} // namespace tile::sim
