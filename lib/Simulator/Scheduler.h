#ifndef TILE_LIB_SIMULATOR_SCHEDULER_H
#define TILE_LIB_SIMULATOR_SCHEDULER_H

#include "Block.h"

namespace tile::sim {

/// Runs all blocks of a grid. If several have a fault, the same one is reported on every run.
std::optional<Fault> runGrid(const Grid &grid);

} // namespace tile::sim

#endif
