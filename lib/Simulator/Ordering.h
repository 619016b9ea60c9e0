// The happens-before relation in a block, as vector clocks.

#ifndef TILE_LIB_SIMULATOR_ORDERING_H
#define TILE_LIB_SIMULATOR_ORDERING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"

#include <memory>
#include <vector>

namespace tile::sim {

/// Whatever accesses memory in an order of its own. Agents from 0 on are the block's threads.
///
/// An asynchronous copy fits as one more agent, which `meet`s its thread when it is issued, and
/// whose `release` the wait that observes it `acquire`s.
using Agent = uint16_t;

/// A stretch of one agent's run, between two points at which it lets others know how far it is.
struct Moment {
  Agent agent;
  uint32_t time;
};

class Ordering {
public:
  explicit Ordering(size_t agentCount) : agents(agentCount) {}

  Moment now(Agent agent) const { return {agent, agents[agent].time}; }

  /// Whether `moment` happens before all that `agent` does from now on.
  bool precedes(Moment moment, Agent agent) const {
    const Clock &known = agents[agent].known;
    return moment.agent == agent || (known && (*known)[moment.agent] >= moment.time);
  }

  // For the order between blocks. A fence counts as an acquire or a release by itself.

  bool followsAcquire(Agent agent) const { return agents[agent].followsAcquire; }
  bool precedesRelease(Moment moment) const {
    return released && (*released)[moment.agent] >= moment.time;
  }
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

private:
  /// For each agent, its last time that is known. Null knows nothing. A clock never changes, so the
  /// threads that have met at a barrier share one.
  using Clock = std::shared_ptr<const std::vector<uint32_t>>;

  struct State {
    uint32_t time = 1;
    bool followsAcquire = false;
    Clock known;
    /// What it had done and known at its last releasing fence.
    Clock fenced;
    /// What its relaxed reads have found, for the next acquiring fence.
    Clock observed;
  };

  static void join(Clock &into, const Clock &from);
  /// All that the members have done and known. Their time moves on.
  Clock publish(llvm::ArrayRef<Agent> members);

  std::vector<State> agents;
  llvm::DenseMap<uintptr_t, Clock> releasedAt;
  /// All that has been released or fenced.
  Clock released;
  Clock relayed;
  bool isFresh = true;
};

} // namespace tile::sim

#endif
