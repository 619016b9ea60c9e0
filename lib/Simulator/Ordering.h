// The happens-before relation in a block, as vector clocks.

#ifndef TILE_LIB_SIMULATOR_ORDERING_H
#define TILE_LIB_SIMULATOR_ORDERING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"

#include <array>
#include <memory>
#include <vector>

namespace tile::sim {

/// Whatever accesses memory in an order of its own. Agents from 0 on are the block's threads.
///
/// The others stand for asynchronous work: a queue, whose times are its groups, or an mbarrier,
/// whose times are its phases. They know nothing themselves. Work starts after all that its thread
/// knows, and precedes only those who `learn` of its end.
using Agent = uint16_t;

/// A stretch of one agent's run, between two points at which it lets others know how far it is.
struct Moment {
  Agent agent;
  uint32_t time;
};

/// What lies on the way from one access to another. TMA and `wgmma` go through the async proxy, and
/// follow an ordinary access only by way of a proxy fence for that memory.
enum class Path : uint8_t { Any, SharedFence, GlobalFence };

class Ordering {
public:
  /// For each path and agent, its last time that is known. Agents past the end have none.
  using Times = std::array<std::vector<uint32_t>, 3>;
  /// Null knows nothing. A clock never changes, so the threads that have met at a barrier share
  /// one.
  using Clock = std::shared_ptr<const Times>;

  explicit Ordering(size_t threadCount) : agents(threadCount) {}

  Moment now(Agent agent) const { return {agent, agents[agent].time}; }

  /// Whether `moment` happens before all that `agent` does from now on.
  bool precedes(Moment moment, Agent agent, Path path = Path::Any) const {
    return (moment.agent == agent && path == Path::Any) || knows(agents[agent].known, moment, path);
  }

  // For the order between blocks. A fence counts as an acquire or a release by itself.

  bool followsAcquire(Agent agent) const { return agents[agent].followsAcquire; }
  bool precedesRelease(Moment moment) const { return knows(released, moment, Path::Any); }
  /// Since the last restart.
  bool hasReleased() const { return released != nullptr; }

  /// Starts afresh, for another block.
  void reset();

  /// Says that all that has happened precedes all that will. Earlier moments are of no more use.
  void restart();

  /// Orders all that the members have done before all that they will do.
  void meet(llvm::ArrayRef<Agent> members);

  /// An atomic read of `address`. If it is relaxed, it takes effect at the next fence.
  void acquire(Agent agent, uintptr_t address, bool isRelaxed);
  /// An atomic write to `address`. If it is relaxed, it passes on what preceded the last fence.
  void release(Agent agent, uintptr_t address, bool isRelaxed);
  void fence(Agent agent, bool acquires, bool releases);

  /// Says that other blocks have run. They may have passed on any release so far to any address.
  void admitOtherBlocks() { relayed = released; }

  // For asynchronous work, and for barriers at which arriving and waiting are apart.

  /// Adds all that `agent` has done and known to a clock, or if it is relaxed, what preceded its
  /// last fence.
  void tell(Agent agent, Clock &clock, bool isRelaxed = false);
  void learn(Agent agent, const Clock &clock);
  /// So many agents, from `first` on, learn that asynchronous work has ended.
  void learn(Agent first, unsigned count, Moment moment);
  static void include(Clock &clock, Moment moment);
  void fenceProxies(Agent agent, Path path);

private:
  struct State {
    uint32_t time = 1;
    bool followsAcquire = false;
    Clock known;
    /// What it had done and known at its last releasing fence.
    Clock fenced;
    /// What its relaxed reads have found, for the next acquiring fence.
    Clock observed;
  };

  static bool knows(const Clock &clock, Moment moment, Path path) {
    if (!clock)
      return false;
    const std::vector<uint32_t> &times = (*clock)[static_cast<size_t>(path)];
    return moment.agent < times.size() && times[moment.agent] >= moment.time;
  }

  void join(Clock &into, const Clock &from);
  /// All that the members have done and known. Their time moves on.
  Clock publish(llvm::ArrayRef<Agent> members);

  std::vector<State> agents;
  llvm::DenseMap<uintptr_t, Clock> releasedAt;
  /// All that has been released or fenced.
  Clock released;
  Clock relayed;
  /// The last call of `join`, which the other lanes of a warp are about to repeat.
  Clock lastInto, lastFrom, lastJoined;
  bool isFresh = true;
};

} // namespace tile::sim

#endif
