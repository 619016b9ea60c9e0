#include "Barriers.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace tile::sim {

namespace {
struct Warp {
  MutableArrayRef<Thread> lanes;
  Agent first;
};
} // namespace

static bool isWaiting(const Thread &thread) { return thread.state == Thread::State::Waiting; }

/// No barrier waits for a lane that has exited.
static bool haveArrived(Warp warp, uint32_t mask, const Wait &wait) {
  for (auto [lane, thread] : enumerate(warp.lanes))
    if (hasLane(mask, lane) && thread.state != Thread::State::Exited &&
        (!isWaiting(thread) || thread.wait != wait))
      return false;
  return true;
}

/// Hands each of the lanes that have met what it has waited for.
static void releaseLanes(Warp warp, Wait wait) {
  uint32_t met = 0, ballot = 0;
  for (auto [lane, thread] : enumerate(warp.lanes))
    if (hasLane(wait.key, lane) && isWaiting(thread)) {
      met |= 1U << lane;
      ballot |= (thread.operand & 1) << lane;
    }
  for (auto [lane, thread] : enumerate(warp.lanes)) {
    if (!hasLane(met, lane))
      continue;
    thread.state = Thread::State::Ready;
    thread.lanesMet = met;
    bool hasSource = wait.kind == Wait::Kind::Shuffle && hasLane(met, thread.sourceLane);
    thread.result = hasSource ? warp.lanes[thread.sourceLane].operand : ballot;
  }
}

static void orderLanes(ArrayRef<Warp> warps, uint32_t mask, Ordering &ordering) {
  SmallVector<Agent, 256> members;
  for (Warp warp : warps)
    for (size_t lane = 0; lane < warp.lanes.size(); ++lane)
      if (hasLane(mask, lane))
        members.push_back(warp.first + lane);
  ordering.meet(members);
}

static void releaseInWarp(Warp warp, Ordering &ordering, Released &released) {
  for (Thread &thread : warp.lanes) {
    if (isWaiting(thread) && thread.wait.kind == Wait::Kind::Condition) {
      if (thread.condition.holds()) {
        thread.state = Thread::State::Ready;
        released.isAny = true;
      }
      continue;
    }
    if (!isWaiting(thread) || thread.wait.kind == Wait::Kind::BlockBarrier ||
        !haveArrived(warp, thread.wait.key, thread.wait))
      continue;
    if (thread.wait.kind == Wait::Kind::WarpBarrier)
      orderLanes(warp, thread.wait.key, ordering);
    releaseLanes(warp, thread.wait);
    released.isAny = true;
  }
}

static void releaseWarps(ArrayRef<Warp> warps, Released &released) {
  uint32_t count = 0;
  for (Warp warp : warps) {
    const Thread *first = find_if(warp.lanes, isWaiting);
    for (const Thread &thread : make_filter_range(warp.lanes, isWaiting)) {
      count += thread.operand;
      if (thread.site != first->site && (thread.isAligned || first->isAligned) &&
          !released.divergent) {
        released.divergent = &thread;
        released.divergentFrom = first;
      }
    }
  }
  for (Warp warp : warps)
    for (Thread &thread : make_filter_range(warp.lanes, isWaiting)) {
      thread.state = Thread::State::Ready;
      thread.result = count;
    }
  released.isAny = true;
}

/// A block barrier counts warps: one arrives when all its live lanes have, and counts as full. Only
/// a barrier of the whole block stops waiting for a warp that has exited.
static void releaseBlockBarriers(ArrayRef<Warp> liveWarps, size_t allWarps, Ordering &ordering,
                                 std::vector<Wait> &passed, Released &released) {
  SmallVector<std::pair<Wait, SmallVector<Warp, 8>>, 2> arrivals;
  for (Warp warp : liveWarps) {
    const Thread *waiter = find_if(warp.lanes, isWaiting);
    if (waiter == warp.lanes.end() || waiter->wait.kind != Wait::Kind::BlockBarrier ||
        !haveArrived(warp, kAllLanes, waiter->wait))
      continue;
    auto *entry = find_if(arrivals, [&](const auto &entry) { return entry.first == waiter->wait; });
    auto &[wait, arrived] = entry != arrivals.end()
                                ? *entry
                                : arrivals.emplace_back(waiter->wait, SmallVector<Warp, 8>());
    arrived.push_back(warp);
    if (arrived.size() + count(passed, wait) <
        (wait.count == 0 ? liveWarps.size() : wait.count / kWarpSize))
      continue;
    std::erase(passed, wait);
    if (wait.count == 0 || arrived.size() == allWarps)
      released.isWholeBlock = true;
    else
      orderLanes(arrived, kAllLanes, ordering);
    releaseWarps(arrived, released);
    arrived.clear();
  }
}

Released releaseWaits(MutableArrayRef<Thread> threads, Agent first, Ordering &ordering,
                      std::vector<Wait> &passed) {
  auto isLive = [](const Thread &thread) { return thread.state != Thread::State::Exited; };
  SmallVector<Warp, 32> liveWarps;
  for (size_t start = 0; start < threads.size(); start += kWarpSize)
    if (auto lanes = threads.drop_front(start).take_front(kWarpSize); any_of(lanes, isLive))
      liveWarps.push_back({lanes, static_cast<Agent>(first + start)});
  Released released;
  releaseBlockBarriers(liveWarps, divideCeil(threads.size(), kWarpSize), ordering, passed,
                       released);
  for (Warp warp : liveWarps)
    releaseInWarp(warp, ordering, released);
  return released;
}

std::string describe(const Wait &wait) {
  if (wait.kind == Wait::Kind::WarpBarrier)
    return formatv("a warp barrier for lanes {0:x8}", wait.key);
  if (wait.kind == Wait::Kind::Shuffle)
    return formatv("a shuffle for lanes {0:x8}", wait.key);
  if (wait.kind == Wait::Kind::Vote)
    return formatv("a vote for lanes {0:x8}", wait.key);
  if (wait.kind == Wait::Kind::WholeWarp)
    return "an instruction for the whole warp";
  if (wait.count == 0)
    return formatv("barrier {0} for the whole block", wait.key);
  return formatv("barrier {0} for {1} threads", wait.key, wait.count);
}

} // namespace tile::sim
