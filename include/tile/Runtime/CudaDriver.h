// The CUDA driver, opened at first use. tilec works in each device's primary context, as PyTorch
// and CuPy do, and leaves the calling thread's current context as it found it.

#ifndef TILE_RUNTIME_CUDADRIVER_H
#define TILE_RUNTIME_CUDADRIVER_H

#include "tile-c/Device.h"
#include "tile/Runtime/CudaAPI.h"
#include "tile/Runtime/Error.h"

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

namespace tile {

class CudaDriver;

class CudaDevice {
public:
  CudaDevice(const CudaDriver &driver, int ordinal, int handle, std::string name,
             int computeCapability, int multiprocessors);

  const CudaDriver &getDriver() const { return driver; }
  int getOrdinal() const { return ordinal; }
  const TileDeviceInfo &getInfo() const { return info; }
  int getMultiprocessors() const { return multiprocessors; }
  /// The size of the L2 cache, or 0 if the driver does not say.
  size_t getCacheBytes() const;

  /// Whether work queued on `stream` would go into a graph, or spoil a capture.
  Result<bool> isCapturing(void *stream) const;

  /// Such as "cuda:0 (NVIDIA H200, compute capability 9.0)".
  std::string describe() const;

  /// Calls `body`, which returns a `Status`, with this device's primary context current.
  template <typename Body>
  Status withContext(const Body &body) const {
    Result<bool> pushed = enter();
    if (pushed.failed())
      return pushed.takeStatus();
    Status status = body();
    if (*pushed)
      leave();
    return status;
  }

  /// Memory for what is queued on `stream` between these two calls, which wait for nothing and may
  /// be captured. The context must be current.
  Result<void *> allocateScratch(size_t bytes, void *stream) const;
  Status freeScratch(void *scratch, void *stream) const;

private:
  friend class CudaDriver;

  /// Tells whether the context had to be pushed.
  Result<bool> enter() const;
  void leave() const;
  Result<cuda::MemoryPool> getPool() const;

  const CudaDriver &driver;
  int ordinal;
  int handle;
  int multiprocessors;
  std::string name;
  TileDeviceInfo info;
  /// Retained at first need, since a context takes time and device memory.
  mutable std::atomic<cuda::Context> context = nullptr;
  /// Made at first need too.
  mutable cuda::MemoryPool pool = nullptr;
  mutable std::mutex makingPool;
};

class CudaDriver {
public:
  /// The machine's driver. The first call's outcome stands for the life of the process.
  static Result<const CudaDriver *> get();

  /// Opens and starts a driver. Fails unless it is new enough and has a GPU.
  static Result<std::unique_ptr<CudaDriver>> open(const char *library);

  const cuda::API &getAPI() const { return api; }
  /// The file that it was loaded from.
  const std::string &getPath() const { return path; }
  /// 12080 for CUDA 12.8.
  int getVersion() const { return version; }
  /// Such as "CUDA 12.8".
  std::string describeVersion() const;

  int getDeviceCount() const { return static_cast<int>(devices.size()); }
  Result<const CudaDevice *> getDevice(int ordinal) const;
  /// That of the thread's context, or else the first.
  const CudaDevice &getCurrentDevice() const;
  Result<const CudaDevice *> getDeviceOf(const void *pointer) const;

  /// Turns a failure into "cannot `action`: " and the driver's reason.
  Status check(cuda::Code code, std::string_view action) const {
    return code == cuda::kSuccess ? Status() : explain(code, action);
  }

private:
  Status explain(cuda::Code code, std::string_view action) const;
  Status findDevices();

  cuda::API api;
  std::string path;
  int version = 0;
  std::deque<CudaDevice> devices;
};

} // namespace tile

#endif
