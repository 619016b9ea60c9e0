#ifndef TILE_LIB_RUNTIME_RELAXEDCAPTURE_H
#define TILE_LIB_RUNTIME_RELAXEDCAPTURE_H

#include "tile/Runtime/CudaAPI.h"

namespace tile {

/// While it lives, a graph that is being captured forbids none of this thread's calls.
class RelaxedCapture {
public:
  explicit RelaxedCapture(const cuda::API &api) : api(api) { api.exchangeCaptureMode(&mode); }
  RelaxedCapture(const RelaxedCapture &) = delete;
  RelaxedCapture &operator=(const RelaxedCapture &) = delete;
  ~RelaxedCapture() { api.exchangeCaptureMode(&mode); }

private:
  const cuda::API &api;
  int mode = cuda::kCaptureModeRelaxed;
};

} // namespace tile

#endif
