#include "TensorMapEncoder.h"

#include "tile/Runtime/TensorMap.h"

#include <bit>
#include <cstring>

namespace tile {
namespace {

int getDataType(const TensorMap &map) {
  constexpr std::array kTypes = {cuda::kTensorUInt8, cuda::kTensorUInt16, cuda::kTensorUInt32,
                                 cuda::kTensorUInt64};
  return map.isFloat32 ? cuda::kTensorFloat32 : kTypes[std::countr_zero(map.elementBytes)];
}

int getSwizzle(uint32_t bytes) {
  constexpr std::array kSwizzles = {0, cuda::kTensorSwizzle32, cuda::kTensorSwizzle64,
                                    cuda::kTensorSwizzle128};
  return kSwizzles[std::bit_width(bytes / 32)];
}

cuda::Code encode(const CudaDriver &driver, const TensorMap &map, TensorMap::Bytes &encoded) {
  auto *base = std::bit_cast<void *>(map.base);
  const auto *extents = reinterpret_cast<const uint64_t *>(map.extents.data());
  const auto *strides = reinterpret_cast<const uint64_t *>(&map.strides[1]);
  std::array<uint32_t, TensorMap::kMaxRank> steps = {1, 1, 1, 1, 1};
  if (!map.hasPatches())
    return driver.getAPI().encodeTensorMap(
        &encoded, getDataType(map), map.rank, base, extents, strides, map.box.data(), steps.data(),
        /*interleave=*/0, getSwizzle(map.swizzleBytes), cuda::kTensorPromoteTo128, /*fill=*/0);

  auto [across, down] = map.walks;
  std::array<int, 2> lower = {across.lower, down.lower}, upper = {across.upper, down.upper};
  steps[1] = across.step;
  steps[2] = down.step;
  return driver.getAPI().encodePatchMap(
      &encoded, getDataType(map), map.rank, base, extents, strides, lower.data(), upper.data(),
      map.box[0], map.box[1], steps.data(), /*interleave=*/0, getSwizzle(map.swizzleBytes),
      cuda::kTensorPromoteTo128, /*fill=*/0);
}

struct Remembered {
  TensorMap map;
  TensorMap::Bytes encoded = {};
  const CudaDevice *device = nullptr;
};

} // namespace

Status encodeTensorMap(const CudaDevice &device, void *place) {
  TensorMap map = *static_cast<const TensorMap *>(place);
  if (map.rank == 0)
    return {};

  // An encoding is a function of the description, so an entry never goes stale.
  constexpr int kSlotBits = 5;
  thread_local std::array<Remembered, 1 << kSlotBits> recent;
  uint64_t hash = (map.base + map.box[0]) * 0x9E3779B97F4A7C15;
  Remembered &slot = recent[hash >> (64 - kSlotBits)];
  if (slot.device != &device || slot.map != map) {
    slot.device = nullptr;
    if (cuda::Code code = encode(device.getDriver(), map, slot.encoded))
      return device.getDriver().check(code, "encode a tensor map for " + device.describe());
    slot.map = map;
    slot.device = &device;
  }
  std::memcpy(place, &slot.encoded, sizeof(slot.encoded));
  return {};
}

} // namespace tile
