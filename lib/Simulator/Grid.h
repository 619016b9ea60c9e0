#ifndef TILE_LIB_SIMULATOR_GRID_H
#define TILE_LIB_SIMULATOR_GRID_H

#include "GlobalMemory.h"
#include "Program.h"

namespace tile::sim {

/// What the blocks of a launch share. None of them changes it.
struct Grid {
  Grid(const Program &program, const Kernel &kernel, const SimulatedLaunch &launch)
      : program(program), kernel(kernel), launch(launch), memory(launch, program, kernel) {}

  int64_t getBlockCount() const { return launch.grid[0] * launch.grid[1] * launch.grid[2]; }
  int64_t getClusterCount() const { return getBlockCount() / kernel.clusterSize; }
  size_t getThreadCount() const {
    return launch.threads[0] * launch.threads[1] * launch.threads[2];
  }

  std::string describeBlock(int64_t block) const;
  std::string describeThread(int64_t thread) const;

  const Program &program;
  const Kernel &kernel;
  const SimulatedLaunch &launch;
  GlobalMemory memory;
};

struct Fault {
  SourceLocation location;
  std::string message;
  bool isAssertion = false;
};

/// As in " (kernel.py:7:5)". Empty if the place is not known.
std::string describeInParentheses(const SourceLocation &location);

/// The coordinate along `axis` of a point that is numbered with axis 0 fastest.
int64_t getCoordinate(int64_t index, const std::array<int64_t, 3> &extents, unsigned axis);

} // namespace tile::sim

#endif
