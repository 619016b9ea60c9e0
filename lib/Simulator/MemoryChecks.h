// The checks of an access, for the models of instructions that make their own.

#ifndef TILE_LIB_SIMULATOR_MEMORYCHECKS_H
#define TILE_LIB_SIMULATOR_MEMORYCHECKS_H

#include "Block.h"

namespace tile::sim {

struct Attempt {
  uint32_t site;
  /// That of the site, but for what only the run tells.
  const Access &access;
  Accessor accessor;
};

// Each returns only if the access may be made.

void checkGlobal(Block &block, const Attempt &attempt, uintptr_t address);

/// In the shared memory of the cluster's block `rank`. Threads may store the same bytes to one
/// place, if `stored` tells what those are.
void checkShared(Block &block, const Attempt &attempt, unsigned rank, uintptr_t address,
                 const std::byte *stored = nullptr);

/// As `SharedMemory::describe`, with the block if that is another.
std::string describeShared(Block &block, unsigned rank, const Access &access, uintptr_t address);

/// Some thread of the block `rank` must know that the access is over before that block ends.
inline void requireOutlasting(Block &block, const Attempt &attempt, unsigned rank) {
  auto [thread, end] = attempt.accessor;
  block.getAsyncState().lastUses[{rank, end.agent}] = {end.time, thread,
                                                       &block.getSite(attempt.site)};
}

} // namespace tile::sim

#endif
