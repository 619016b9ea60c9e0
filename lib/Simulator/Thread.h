#ifndef TILE_LIB_SIMULATOR_THREAD_H
#define TILE_LIB_SIMULATOR_THREAD_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <string>

namespace tile::sim {

class Fiber;
struct Site;
struct Slot;

inline constexpr unsigned kWarpSize = 32;
inline constexpr uint32_t kAllLanes = ~uint32_t{0};

inline bool hasLane(uint32_t mask, uint64_t lane) { return ((mask >> lane) & 1) != 0; }

/// What a thread waits for. Threads meet if they wait for the same.
struct Wait {
  enum class Kind : uint8_t {
    /// `bar.sync`: `key` is the barrier, and `count` its threads, or 0 for the whole block.
    BlockBarrier,
    /// `bar.warp.sync`: `key` is the mask of lanes.
    WarpBarrier,
    /// `shfl.sync`: `key` is the mask of lanes, and `count` the mode.
    Shuffle,
    /// `vote.sync`: `key` is the mask of lanes.
    Vote,
    /// An instruction that a whole warp runs as one: `key` is all lanes, and `count` the site.
    WholeWarp,
    /// Until the thread's `condition` holds.
    Condition,
  };
  Kind kind = Kind::BlockBarrier;
  uint32_t key = 0;
  uint32_t count = 0;

  bool operator==(const Wait &) const = default;
};

struct Condition {
  llvm::function_ref<bool()> holds;
  /// As in "the cluster's barrier".
  llvm::function_ref<std::string()> describe;
};

struct Thread {
  /// A thread that is halted has a fault, and never goes on.
  enum class State : uint8_t { Ready, Waiting, Halted, Exited };
  State state = State::Ready;
  Wait wait;
  /// Where it waits.
  const Site *site = nullptr;
  Fiber *fiber = nullptr;
  /// Where it last came round a loop that polls.
  const Site *poll = nullptr;
  /// Its time at its last access that was not atomic.
  uint32_t lastAccess = 0;

  // What it brings to the place where it waits.

  /// A shuffle's value, or else a predicate.
  uint32_t operand = 0;
  uint8_t sourceLane = 0;
  /// Its whole warp must come to the same block barrier instruction.
  bool isAligned = false;
  /// The operands of an instruction of the whole warp, which become its results.
  Slot *slots = nullptr;
  Condition condition;

  // What it takes away.

  /// A shuffle's value, a vote's ballot, or how many predicates at a block barrier were true.
  uint32_t result = 0;
  uint32_t lanesMet = 0;
};

} // namespace tile::sim

#endif
