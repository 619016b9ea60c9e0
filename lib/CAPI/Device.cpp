#include "Handles.h"
#include "tile/Runtime/Assembler.h"
#include "tile/Runtime/CudaDriver.h"
#include "tile/Target/Architecture.h"

using namespace tile;

const char *tileGetArchitectureName(size_t index) {
  // The table's names are string literals, so each ends in a zero.
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return index < getArchitectures().size() ? getArchitectures()[index].name.data() : nullptr;
}

TileBuffer *tileFindAssembler(size_t index) {
  std::vector<std::string> paths = findAssemblers();
  return index < paths.size() ? new TileBuffer{paths[index]} : nullptr;
}

TileError *tileCudaGetDeviceCount(int32_t *count) {
  Result<const CudaDriver *> driver = CudaDriver::get();
  *count = driver.failed() ? 0 : (*driver)->getDeviceCount();
  return toHandle(driver);
}

TileError *tileCudaGetDeviceInfo(int32_t device, const TileDeviceInfo **info) {
  Result<const CudaDriver *> driver = CudaDriver::get();
  Result<const CudaDevice *> found =
      driver.failed() ? driver.takeStatus() : (*driver)->getDevice(device);
  *info = found.failed() ? nullptr : &(*found)->getInfo();
  return toHandle(found);
}

TileError *tileCudaGetPointerDevice(const void *pointer, int32_t *device) {
  Result<const CudaDriver *> driver = CudaDriver::get();
  Result<const CudaDevice *> found =
      driver.failed() ? driver.takeStatus() : (*driver)->getDeviceOf(pointer);
  *device = found.failed() ? TILE_DEVICE_HOST : (*found)->getOrdinal();
  return toHandle(found);
}

TileError *tileCudaStreamIsCapturing(int32_t device, void *stream, int32_t *isCapturing) {
  Result<const CudaDriver *> driver = CudaDriver::get();
  Result<const CudaDevice *> found =
      driver.failed() ? driver.takeStatus() : (*driver)->getDevice(device);
  Result<bool> answer = found.failed() ? found.takeStatus() : (*found)->isCapturing(stream);
  *isCapturing = !answer.failed() && *answer;
  return toHandle(answer);
}
