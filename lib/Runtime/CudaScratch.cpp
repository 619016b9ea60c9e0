// Scratch memory comes from the driver's stream-ordered allocator, which gives a launch the memory
// of the one before it in the stream. Under capture, the graph owns the memory instead.
//
// A kernel that starts early writes nothing until the one before it has ended, so reuse is safe.

#include "RelaxedCapture.h"
#include "tile/Runtime/CudaDriver.h"

namespace tile {

/// At a synchronization, the pool gives back what it holds beyond this. The device's default pool
/// keeps nothing, and is not tilec's to change.
constexpr uint64_t kKeptBytes = uint64_t{512} << 20;

Result<cuda::MemoryPool> CudaDevice::getPool() const {
  if (cuda::MemoryPool existing = std::atomic_ref(pool).load())
    return existing;
  std::scoped_lock lock(makingPool);
  if (pool)
    return pool;
  cuda::PoolProperties properties{.allocationType = cuda::kAllocationPinned,
                                  .locationType = cuda::kLocationDevice,
                                  .location = handle};
  uint64_t kept = kKeptBytes;
  cuda::MemoryPool made = nullptr;
  cuda::Code code = driver.getAPI().poolCreate(&made, &properties);
  code = code ? code : driver.getAPI().poolSetAttribute(made, cuda::kPoolReleaseThreshold, &kept);
  if (code)
    return driver.check(code, "make a pool of scratch memory on " + describe());
  return std::atomic_ref(pool) = made;
}

Result<void *> CudaDevice::allocateScratch(size_t bytes, void *stream) const {
  // The capture of another stream would forbid these calls, though they do not touch it.
  RelaxedCapture relaxed(driver.getAPI());
  Result<cuda::MemoryPool> from = getPool();
  if (from.failed())
    return from.takeStatus();
  void *scratch = nullptr;
  if (cuda::Code code = driver.getAPI().allocInStream(&scratch, bytes, *from, stream))
    return driver.check(code,
                        concat("allocate ", bytes, " bytes of scratch memory on ", describe()));
  return scratch;
}

Status CudaDevice::freeScratch(void *scratch, void *stream) const {
  RelaxedCapture relaxed(driver.getAPI());
  if (cuda::Code code = driver.getAPI().freeInStream(scratch, stream))
    return driver.check(code, "free scratch memory on " + describe());
  return {};
}

} // namespace tile
