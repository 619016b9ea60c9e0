#include "Handles.h"
#include "tile/Runtime/CudaDriver.h"

using namespace tile;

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
