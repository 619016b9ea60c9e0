// What the copy engine does with mbarriers.

#ifndef TILE_LIB_SIMULATOR_MBARRIERS_H
#define TILE_LIB_SIMULATOR_MBARRIERS_H

#include "Block.h"

namespace tile::sim {

/// Checks that a copy of the running thread may signal the mbarrier at an address in the block
/// `rank`, and returns the moment at which the copy is known to be over.
Moment beginTransaction(Block &block, uint32_t site, unsigned rank, uintptr_t address);

void completeTransaction(Block &block, uintptr_t address, uint64_t bytes);

/// For a fence: the copy engine may now use those whose initialization precedes it.
void showMBarriersToCopyEngine(Block &block);

} // namespace tile::sim

#endif
