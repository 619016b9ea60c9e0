// What a copy engine needs to know of a tensor, as one kernel parameter.

#ifndef TILE_RUNTIME_TENSORMAP_H
#define TILE_RUNTIME_TENSORMAP_H

#include <array>
#include <cstdint>

namespace tile {

/// How the rows of a box of patches go along an image's width or height: by `step`, from `lower` to
/// at most `upper` past the last pixel.
struct PixelWalk {
  static constexpr int64_t kMaxStep = 8;
  static constexpr int64_t kMinCorner = -128, kMaxCorner = 127;
  /// What a load may add to each pixel's place.
  static constexpr int64_t kMaxTap = 255;

  uint8_t step = 0;
  int8_t lower = 0, upper = 0;

  bool operator==(const PixelWalk &) const = default;
};

/// A tensor map before the driver has encoded it. The simulator takes it as it is, in the bytes
/// that the encoded map would have. Axes go from the innermost, and those past the rank are zero.
struct alignas(64) TensorMap {
  static constexpr unsigned kMaxRank = 5;
  static constexpr int64_t kMaxExtent = int64_t{1} << 32;
  static constexpr int64_t kMaxStrideBytes = int64_t{1} << 40;
  static constexpr int64_t kMaxBoxSide = 256;
  /// Of the base, the strides, and a box's rows and where they start, in bytes.
  static constexpr int64_t kAlignment = 16;

  /// Room for a map, encoded or not.
  struct alignas(64) Bytes {
    std::array<uint64_t, 16> words;
  };

  /// The address of an array argument.
  uint64_t base = 0;
  std::array<int64_t, kMaxRank> extents = {};
  /// In bytes. The first is `elementBytes`.
  std::array<int64_t, kMaxRank> strides = {};
  /// What one copy moves. A load gives zeros outside the extents, and a store drops what is there.
  std::array<uint32_t, kMaxRank> box = {};
  /// 0 for a tensor that no map can describe, such as an empty one. The kernel must not use it.
  uint32_t rank = 0;
  uint32_t elementBytes = 0;
  /// The width of the swizzle in shared memory: 0, 32, 64 or 128.
  uint32_t swizzleBytes = 0;
  /// Only an addition cares what the elements are. All others count as unsigned integers.
  bool isFloat32 = false;
  /// For a map of patches, along the axes 1 and 2. Its box is channels by pixels.
  std::array<PixelWalk, 2> walks = {};

  bool hasPatches() const { return walks[0].step != 0; }
  bool operator==(const TensorMap &) const = default;
};
static_assert(sizeof(TensorMap) == 128);

} // namespace tile

#endif
