// Calls a kernel that was compiled ahead of time: on the CPU, and on a GPU if there is one.

#include "blas.h"

#include <cstdio>
#include <numeric>
#include <vector>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

static constexpr int64_t kLength = 100003;

static bool succeeded(TileError *error) {
  if (!error)
    return true;
  std::fputs(tileErrorGetText(error), stdout);
  tileErrorDestroy(error);
  return false;
}

static bool check(const char *where, const std::vector<float> &y) {
  int64_t wrong = 0;
  for (int64_t i = 0; i < kLength; ++i)
    wrong += y[i] != 2.0F * i + 1;
  std::printf("%s: %ld of %ld elements are wrong\n", where, wrong, kLength);
  return wrong == 0;
}

static bool runOnCPU(const std::vector<float> &x, std::vector<float> y) {
  return succeeded(blas_launch_saxpy(TILE_DEVICE_HOST, nullptr, 2.0, x.data(), kLength, y.data(),
                                     kLength)) &&
         check("CPU", y);
}

#ifdef WITH_CUDA
static bool runOnGPU(const std::vector<float> &x, std::vector<float> y) {
  size_t bytes = kLength * sizeof(float);
  float *both = nullptr;
  bool ran = cudaMalloc(reinterpret_cast<void **>(&both), 2 * bytes) == cudaSuccess &&
             cudaMemcpy(both, x.data(), bytes, cudaMemcpyDefault) == cudaSuccess &&
             cudaMemcpy(both + kLength, y.data(), bytes, cudaMemcpyDefault) == cudaSuccess &&
             succeeded(blas_launch_saxpy(/*device=*/0, /*stream=*/nullptr, 2.0, both, kLength,
                                         both + kLength, kLength)) &&
             cudaMemcpy(y.data(), both + kLength, bytes, cudaMemcpyDefault) == cudaSuccess;
  cudaFree(both);
  return check("GPU", y) && ran;
}
#endif

int main() {
  std::vector<float> x(kLength), y(kLength, 1);
  std::iota(x.begin(), x.end(), 0.0F);
  if (!runOnCPU(x, y))
    return 1;
#ifdef WITH_CUDA
  if (int count = 0; cudaGetDeviceCount(&count) == cudaSuccess && count > 0 && !runOnGPU(x, y))
    return 1;
#endif
  // Arguments that do not fit are an error, and nothing is launched.
  return succeeded(blas_launch_saxpy(TILE_DEVICE_HOST, nullptr, 2.0, x.data(), 8, y.data(), 7));
}
