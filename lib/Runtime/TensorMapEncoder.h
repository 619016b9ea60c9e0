#ifndef TILE_LIB_RUNTIME_TENSORMAPENCODER_H
#define TILE_LIB_RUNTIME_TENSORMAPENCODER_H

#include "tile/Runtime/CudaDriver.h"

namespace tile {

/// Replaces the `TensorMap` at `place` by the driver's encoding of it. The device's context must be
/// current. It touches no device and no stream, so a graph may be under capture.
Status encodeTensorMap(const CudaDevice &device, void *place);

} // namespace tile

#endif
