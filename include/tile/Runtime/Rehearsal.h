// Timing a launch without its effects, which is what lets an autotuner try kernels on live data.

#ifndef TILE_RUNTIME_REHEARSAL_H
#define TILE_RUNTIME_REHEARSAL_H

#include "tile/Runtime/BoundArguments.h"
#include "tile/Runtime/CudaDriver.h"

#include <functional>

namespace tile {

struct Rehearsal {
  const Signature &signature;
  std::span<const TileArgument> arguments;
  /// The same arguments, bound.
  const BoundArguments &bound;
  /// Null for host arrays.
  const CudaDevice *device;
  void *stream;
  std::function<Status(std::span<const TileArgument>)> launch;

  /// Launches once for each element of `microseconds`. The arrays that the kernel writes are
  /// replaced by copies, which keep their alignment and overlaps, and are refilled for each run.
  /// On a GPU each run starts with a cold cache, and this waits for the last.
  Status time(std::span<double> microseconds) const;
};

} // namespace tile

#endif
