// Where the elements of a buffer lie in shared memory.
//
// Rows are cut into *panels* of columns, and each panel of the last two axes is row-major by
// itself. Then a swizzle permutes the 16-byte chunks of every 128 bytes, so that the chunks of a
// column fall in different banks:
//
//     offset ^ ((offset >> shift) & ((2^bits - 1) << 4))
//
// With a shift of 3 and panels of 16 << bits bytes, this is what tensor cores and TMA use.

#ifndef TILE_LAYOUT_SHAREDLAYOUT_H
#define TILE_LAYOUT_SHAREDLAYOUT_H

#include <cstdint>
#include <span>

namespace tile {

struct SharedLayout {
  /// A swizzle moves whole chunks, and only within a line.
  static constexpr int64_t kChunkBytes = 16;
  static constexpr int64_t kLineBytes = 128;

  /// The columns of a panel, which divide a row's. 0 is the whole row.
  int64_t panel = 0;
  /// 0 to 3.
  int bits = 0;
  /// At least `bits`, so that the swizzle is its own inverse.
  int shift = 3;

  bool fits(std::span<const int64_t> shape) const;

  /// The bits of a byte offset that the swizzle may flip.
  int64_t getMask() const { return ((int64_t{1} << bits) - 1) * kChunkBytes; }
  int64_t swizzle(int64_t offset) const { return offset ^ (offset >> shift & getMask()); }

  /// The byte offset of an element, before the swizzle.
  int64_t locate(std::span<const int64_t> coordinates, std::span<const int64_t> shape,
                 int64_t elementBytes) const;

  bool operator==(const SharedLayout &) const = default;
};

} // namespace tile

#endif
