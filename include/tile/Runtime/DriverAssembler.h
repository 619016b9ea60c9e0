// The assembler inside the CUDA driver. It takes half the time of a `ptxas` process for a small
// kernel, but is slow to start, once in a process.

#ifndef TILE_RUNTIME_DRIVERASSEMBLER_H
#define TILE_RUNTIME_DRIVERASSEMBLER_H

#include "tile/Runtime/CudaDriver.h"

#include <optional>

#include <pthread.h>

namespace tile {

/// A cubin for `device`, through the disk cache, or nothing if the driver refuses the PTX or its
/// linker makes slow code of it. The device's context must be current.
std::optional<std::string> assembleWithDriver(const CudaDevice &device, const std::string &ptx,
                                              std::string_view architecture);

/// Starts the driver's assembler on another thread, if that is needed and has not been done, while
/// its owner makes the PTX. The destructor waits, so no later fork or exit meets the thread.
class AssemblerWarmUp {
public:
  /// With no device it does nothing.
  explicit AssemblerWarmUp(const CudaDevice *device);
  ~AssemblerWarmUp();
  AssemblerWarmUp(const AssemblerWarmUp &) = delete;
  AssemblerWarmUp &operator=(const AssemblerWarmUp &) = delete;

private:
  const CudaDevice *device;
  std::optional<pthread_t> thread;
};

} // namespace tile

#endif
