#include "tile/Runtime/CudaAPI.h"

#include <cuda.h>
#include <gtest/gtest.h>

#include <vector>

namespace tile::cuda {
namespace {

template <typename Result, typename... Parameters>
std::vector<size_t> getSizes(Result (*)(Parameters...)) {
  return {sizeof(Result), sizeof(Parameters)...}; // NOLINT(bugprone-sizeof-expression)
}

TEST(CudaAPI, FunctionsMatchTheHeader) {
#define TILE_COMPARE(member, symbol, ...)                                                          \
  EXPECT_EQ(getSizes(API().member), getSizes(decltype (&symbol)())) << #symbol;
  TILE_CUDA_FUNCTIONS(TILE_COMPARE)
#undef TILE_COMPARE
}

TEST(CudaAPI, ConstantsMatchTheHeader) {
  EXPECT_EQ(kErrorNotInitialized, CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_EQ(kErrorNoDevice, CUDA_ERROR_NO_DEVICE);
  EXPECT_EQ(kErrorCaptureImplicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  EXPECT_EQ(kDeviceCacheBytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  EXPECT_EQ(kDeviceMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(kDeviceComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kDeviceComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(kFunctionMaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_EQ(kPointerDeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  EXPECT_EQ(kJitErrorLogBuffer, CU_JIT_ERROR_LOG_BUFFER);
  EXPECT_EQ(kJitErrorLogBufferSize, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  EXPECT_EQ(kJitTarget, CU_JIT_TARGET);
  EXPECT_EQ(kJitInputPTX, CU_JIT_INPUT_PTX);
  EXPECT_EQ(kExactTargetBase + 90, CU_TARGET_COMPUTE_90A);
  EXPECT_EQ(kJitGenerateLineInfo, CU_JIT_GENERATE_LINE_INFO);
  EXPECT_EQ(kFunctionLocalBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  EXPECT_EQ(kFunctionRegisters, CU_FUNC_ATTRIBUTE_NUM_REGS);
  EXPECT_EQ(kTensorUInt8, CU_TENSOR_MAP_DATA_TYPE_UINT8);
  EXPECT_EQ(kTensorUInt16, CU_TENSOR_MAP_DATA_TYPE_UINT16);
  EXPECT_EQ(kTensorUInt32, CU_TENSOR_MAP_DATA_TYPE_UINT32);
  EXPECT_EQ(kTensorUInt64, CU_TENSOR_MAP_DATA_TYPE_UINT64);
  EXPECT_EQ(kTensorSwizzle32, CU_TENSOR_MAP_SWIZZLE_32B);
  EXPECT_EQ(kTensorSwizzle64, CU_TENSOR_MAP_SWIZZLE_64B);
  EXPECT_EQ(kTensorSwizzle128, CU_TENSOR_MAP_SWIZZLE_128B);
  EXPECT_EQ(kTensorPromoteTo128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
  EXPECT_EQ(kAllocationPinned, CU_MEM_ALLOCATION_TYPE_PINNED);
  EXPECT_EQ(kLocationDevice, CU_MEM_LOCATION_TYPE_DEVICE);
  EXPECT_EQ(kPoolReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  EXPECT_EQ(kCaptureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_EQ(kLaunchProgrammaticStreamSerialization,
            CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
}

TEST(CudaAPI, LayoutsMatchTheHeader) {
  EXPECT_EQ(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
  EXPECT_EQ(offsetof(LaunchAttribute, value),
            offsetof(CUlaunchAttribute, value.programmaticStreamSerializationAllowed));
  EXPECT_EQ(sizeof(PoolProperties), sizeof(CUmemPoolProps));
  EXPECT_EQ(offsetof(PoolProperties, locationType), offsetof(CUmemPoolProps, location.type));
  EXPECT_EQ(offsetof(PoolProperties, location), offsetof(CUmemPoolProps, location.id));
  EXPECT_EQ(sizeof(LaunchConfig), sizeof(CUlaunchConfig));
  EXPECT_EQ(offsetof(LaunchConfig, block), offsetof(CUlaunchConfig, blockDimX));
  EXPECT_EQ(offsetof(LaunchConfig, sharedBytes), offsetof(CUlaunchConfig, sharedMemBytes));
  EXPECT_EQ(offsetof(LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));
  EXPECT_EQ(offsetof(LaunchConfig, attributes), offsetof(CUlaunchConfig, attrs));
  EXPECT_EQ(offsetof(LaunchConfig, attributeCount), offsetof(CUlaunchConfig, numAttrs));
}

} // namespace
} // namespace tile::cuda
