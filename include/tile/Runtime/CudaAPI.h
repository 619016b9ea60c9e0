// The part of the CUDA driver's ABI that tilec uses, declared here so that building needs no CUDA.

#ifndef TILE_RUNTIME_CUDAAPI_H
#define TILE_RUNTIME_CUDAAPI_H

#include <array>
#include <cstddef>
#include <cstdint>

namespace tile::cuda {

using Code = int;
using Context = struct OpaqueContext *;
using Event = struct OpaqueEvent *;
using Link = struct OpaqueLink *;
using MemoryPool = struct OpaqueMemoryPool *;
using Module = struct OpaqueModule *;
using Function = struct OpaqueFunction *;

constexpr Code kSuccess = 0;
constexpr Code kErrorNotInitialized = 3;
constexpr Code kErrorNoDevice = 100;
constexpr Code kErrorCaptureImplicit = 906;

constexpr int kDeviceMultiprocessors = 16;
constexpr int kDeviceCacheBytes = 38;
constexpr int kDeviceComputeCapabilityMajor = 75;
constexpr int kDeviceComputeCapabilityMinor = 76;
constexpr int kFunctionLocalBytes = 3;
constexpr int kFunctionRegisters = 4;
constexpr int kFunctionMaxDynamicSharedBytes = 8;
constexpr int kPointerDeviceOrdinal = 9;
constexpr int kJitErrorLogBuffer = 5;
constexpr int kJitErrorLogBufferSize = 6;
constexpr int kJitTarget = 9;
constexpr int kJitGenerateLineInfo = 13;
constexpr int kJitInputPTX = 1;
constexpr int kExactTargetBase = 0x10000;
constexpr int kCaptureModeRelaxed = 2;
constexpr int kLaunchProgrammaticStreamSerialization = 6;
constexpr int kAllocationPinned = 1, kLocationDevice = 1;
constexpr int kPoolReleaseThreshold = 4;
constexpr int kTensorUInt8 = 0, kTensorUInt16 = 1, kTensorUInt32 = 2, kTensorUInt64 = 4;
constexpr int kTensorFloat32 = 7;
constexpr int kTensorSwizzle32 = 1, kTensorSwizzle64 = 2, kTensorSwizzle128 = 3;
constexpr int kTensorPromoteTo128 = 2;

struct LaunchAttribute {
  int id;
  alignas(8) std::array<int, 16> value;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned sharedBytes;
  void *stream;
  LaunchAttribute *attributes;
  unsigned attributeCount;
};

struct PoolProperties {
  int allocationType;
  int handleTypes;
  int locationType;
  int location;
  std::array<uint64_t, 9> unused;
};

// X(member, symbol, parameters...). A device address is a pointer here, which is passed alike.
#define TILE_CUDA_FUNCTIONS(X)                                                                     \
  X(init, cuInit, unsigned)                                                                        \
  X(getErrorName, cuGetErrorName, Code, const char **)                                             \
  X(getErrorString, cuGetErrorString, Code, const char **)                                         \
  X(deviceGetCount, cuDeviceGetCount, int *)                                                       \
  X(deviceGet, cuDeviceGet, int *, int)                                                            \
  X(deviceGetName, cuDeviceGetName, char *, int, int)                                              \
  X(deviceGetAttribute, cuDeviceGetAttribute, int *, int, int)                                     \
  X(primaryCtxRetain, cuDevicePrimaryCtxRetain, Context *, int)                                    \
  X(ctxGetCurrent, cuCtxGetCurrent, Context *)                                                     \
  X(ctxGetDevice, cuCtxGetDevice, int *)                                                           \
  X(ctxPushCurrent, cuCtxPushCurrent_v2, Context)                                                  \
  X(ctxPopCurrent, cuCtxPopCurrent_v2, Context *)                                                  \
  X(ctxSynchronize, cuCtxSynchronize, void)                                                        \
  X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode, int *)                                 \
  X(streamIsCapturing, cuStreamIsCapturing, void *, int *)                                         \
  X(eventCreate, cuEventCreate, Event *, unsigned)                                                 \
  X(eventRecord, cuEventRecord, Event, void *)                                                     \
  X(eventSynchronize, cuEventSynchronize, Event)                                                   \
  X(eventElapsedTime, cuEventElapsedTime, float *, Event, Event)                                   \
  X(eventDestroy, cuEventDestroy_v2, Event)                                                        \
  X(linkCreate, cuLinkCreate_v2, unsigned, int *, void **, Link *)                                 \
  X(linkAddData, cuLinkAddData_v2, Link, int, const void *, size_t, const char *, unsigned, int *, \
    void **)                                                                                       \
  X(linkComplete, cuLinkComplete, Link, void **, size_t *)                                         \
  X(linkDestroy, cuLinkDestroy, Link)                                                              \
  X(moduleLoadData, cuModuleLoadDataEx, Module *, const void *, unsigned, int *, void **)          \
  X(moduleGetFunction, cuModuleGetFunction, Function *, Module, const char *)                      \
  X(functionGetAttribute, cuFuncGetAttribute, int *, int, Function)                                \
  X(functionSetAttribute, cuFuncSetAttribute, Function, int, int)                                  \
  X(launchKernel, cuLaunchKernelEx, const LaunchConfig *, Function, void **, void **)              \
  X(encodeTensorMap, cuTensorMapEncodeTiled, void *, int, unsigned, void *, const uint64_t *,      \
    const uint64_t *, const uint32_t *, const uint32_t *, int, int, int, int)                      \
  X(encodePatchMap, cuTensorMapEncodeIm2col, void *, int, unsigned, void *, const uint64_t *,      \
    const uint64_t *, const int *, const int *, unsigned, unsigned, const uint32_t *, int, int,    \
    int, int)                                                                                      \
  X(pointerGetAttribute, cuPointerGetAttribute, void *, int, const void *)                         \
  X(poolCreate, cuMemPoolCreate, MemoryPool *, const PoolProperties *)                             \
  X(poolSetAttribute, cuMemPoolSetAttribute, MemoryPool, int, void *)                              \
  X(allocInStream, cuMemAllocFromPoolAsync, void **, size_t, MemoryPool, void *)                   \
  X(freeInStream, cuMemFreeAsync, void *, void *)                                                  \
  X(memAlloc, cuMemAlloc_v2, void **, size_t)                                                      \
  X(memFree, cuMemFree_v2, void *)                                                                 \
  X(fillBytes, cuMemsetD8Async, void *, unsigned char, size_t, void *)                             \
  X(copyOnDevice, cuMemcpyDtoDAsync_v2, void *, const void *, size_t, void *)                      \
  X(copyToDevice, cuMemcpyHtoD_v2, void *, const void *, size_t)                                   \
  X(copyToHost, cuMemcpyDtoH_v2, void *, const void *, size_t)

struct API {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is being declared.
#define TILE_DECLARE(member, symbol, ...) Code (*member)(__VA_ARGS__) = nullptr;
  TILE_CUDA_FUNCTIONS(TILE_DECLARE)
#undef TILE_DECLARE
};

} // namespace tile::cuda

#endif
