#ifndef TILE_LIB_SIMULATOR_WARPGROUPS_H
#define TILE_LIB_SIMULATOR_WARPGROUPS_H

#include "Block.h"

namespace tile::sim {

/// For the first lane of a warp: checks that the other warps of its warpgroup run the same
/// instruction at this point, with the same operands. None waits for another.
Warpgroup &runInWarpgroup(Block &block, uint32_t site, std::array<uint64_t, 2> operands = {});

/// The number of the running thread's warp in its warpgroup.
inline unsigned getWarpInGroup(const Block &block) {
  return block.getThreadIndex() / kWarpSize % Warpgroup::kWarps;
}

/// That of the running thread's warp.
inline Queue &getProductQueue(Block &block) {
  return block.getAsyncState().getQueue(QueueKind::Products, block.getAgent() - block.getLane());
}

} // namespace tile::sim

#endif
