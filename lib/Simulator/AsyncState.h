// What a block's asynchronous instructions keep between one and the next.

#ifndef TILE_LIB_SIMULATOR_ASYNCSTATE_H
#define TILE_LIB_SIMULATOR_ASYNCSTATE_H

#include "Ordering.h"
#include "Program.h"
#include "Thread.h"

#include <limits>
#include <map>

namespace tile::sim {

/// Work that is committed in groups, which end in order.
struct Queue {
  /// Its times are the groups, from 1.
  Agent agent;
  uint32_t committed = 0;
  uint32_t waitedFor = 0;

  Moment getOpenGroup() const { return {agent, committed + 1}; }

  /// The last group that has ended once at most so many are pending.
  Moment wait(uint64_t pending) {
    if (pending < committed)
      waitedFor = std::max<uint32_t>(waitedFor, committed - pending);
    return {agent, waitedFor};
  }
};

/// A TMA store is done with shared memory before its writes are visible, so it is in two queues.
enum class QueueKind : uint8_t { Copies, BoxReads, BoxWrites, Products };
inline constexpr size_t kQueueKinds = 4;

struct MBarrier {
  /// Its times count the phases that are complete.
  Agent agent = 0;
  uint32_t phase = 0;
  uint32_t expectedArrivals = 0;
  uint32_t pendingArrivals = 0;
  int64_t pendingBytes = 0;
  Moment initialized = {};
  bool isShownToCopyEngine = false;
  /// What all arrivals so far pass on, and what those up to the last complete phase do.
  Ordering::Clock arrived, completed;
  /// What each arrival or copy of this phase, and of the last, says is over.
  std::vector<Moment> promises, keptPromises;
};

/// The instructions that all four warps must run alike.
struct Warpgroup {
  static constexpr unsigned kWarps = 4;

  struct Step {
    uint32_t site;
    std::array<uint64_t, 2> operands;
  };

  std::vector<Step> steps;
  /// By warp: how many of the steps it has run, and more.
  std::array<size_t, kWarps> counts = {};
  std::array<bool, kWarps> hasFenced = {};
  /// How many more registers than at the launch each of its threads has.
  std::array<int64_t, kWarps> gainedRegisters = {};
};

struct ClusterBarrier {
  /// By thread.
  std::vector<uint32_t> arrivals, waits;
  /// By round.
  std::vector<Ordering::Clock> clocks;
  /// So many rounds have had a thread go on.
  uint32_t completeRounds = 0;
};

class AsyncState {
public:
  /// An access to a block's shared memory that the block must outlast.
  struct Use {
    uint32_t time;
    Agent thread;
    const Site *site;
  };

  explicit AsyncState(size_t threadCount = 0) : threadCount(threadCount) {}

  /// Leaves room for every queue of every thread.
  bool hasRoomForMBarrier() const {
    return ((kQueueKinds + 1) * threadCount) + starters.size() < std::numeric_limits<Agent>::max();
  }

  Agent addAgent(Agent thread) {
    starters.push_back(thread);
    return threadCount + starters.size() - 1;
  }

  /// The thread that last started work of an agent. For a thread, itself.
  Agent getThread(Agent agent) const {
    return agent < threadCount ? agent : starters[agent - threadCount];
  }
  void setThread(Agent agent, Agent thread) { starters[agent - threadCount] = thread; }

  /// That of products belongs to the warp's first thread.
  Queue &getQueue(QueueKind kind, Agent thread) {
    auto [entry, isNew] = queues.try_emplace({kind, thread});
    if (isNew)
      entry->second.agent = addAgent(thread);
    return entry->second;
  }

  /// By address.
  std::map<uintptr_t, MBarrier> mbarriers;
  /// By first thread.
  std::map<Agent, Warpgroup> warpgroups;
  /// By block: the registers for one lane that warps have given up and none has taken.
  std::map<unsigned, int64_t> spareRegisters;
  /// By block: the barrier of each warp that has arrived at one and gone on.
  std::map<unsigned, std::vector<Wait>> arrivals;
  ClusterBarrier clusterBarrier;
  /// By the block that is used, and the agent whose time tells the end.
  std::map<std::pair<unsigned, Agent>, Use> lastUses;

private:
  size_t threadCount;
  std::vector<Agent> starters;
  std::map<std::pair<QueueKind, Agent>, Queue> queues;
};

} // namespace tile::sim

#endif
