// What tilec can compile for, and what the machine has.

#ifndef TILE_C_DEVICE_H
#define TILE_C_DEVICE_H

#include "tile-c/Error.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The names of the GPU architectures, such as "sm_90a"; null past the last.
TILE_API const char *tileGetArchitectureName(size_t index);

/// The paths of the `ptxas` programs that tilec would try, in order; null past the last.
TILE_API TileBuffer *tileFindAssembler(size_t index);

// The functions below start the CUDA driver.

/// Fails, with the reason, where there is no usable driver or no GPU.
TILE_API TileError *tileCudaGetDeviceCount(int32_t *count);

/// The library owns it for the life of the process, and fields may be added at the end.
typedef struct TileDeviceInfo {
  const char *name;
  /// Ten times the major version plus the minor.
  int32_t computeCapability;
  /// The CUDA version of the driver, as 1000 times the major version plus 10 times the minor.
  int32_t driverVersion;
} TileDeviceInfo;

TILE_API TileError *tileCudaGetDeviceInfo(int32_t device, const TileDeviceInfo **info);

/// The device that holds an address, for protocols that do not say.
TILE_API TileError *tileCudaGetPointerDevice(const void *pointer, int32_t *device);

/// Whether work queued on a `CUstream` of the device would go into a graph, or spoil a capture.
TILE_API TileError *tileCudaStreamIsCapturing(int32_t device, void *stream, int32_t *isCapturing);

#ifdef __cplusplus
}
#endif

#endif
