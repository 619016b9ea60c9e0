#ifndef TILE_RUNTIME_DTYPE_H
#define TILE_RUNTIME_DTYPE_H

#include "tile-c/Arguments.h"

#include <cstdint>
#include <string_view>

namespace tile {

struct DTypeInfo {
  enum class Kind : uint8_t { Other, Bool, Signed, Unsigned, Float };

  const char *name;
  Kind kind;
  int bytes;
  /// Of a float, not counting the implicit bit.
  int fractionBits = 0;

  bool isFloat() const { return kind == Kind::Float; }
};

/// A value that is no enumerator counts as `TILE_DTYPE_OTHER`.
const DTypeInfo &getDTypeInfo(TileDType dtype);

/// The dtype of that name, or `TILE_DTYPE_OTHER`.
TileDType findDType(std::string_view name);

/// The bits of the nearest value of a float dtype, ties to even. Each rounds once, which a
/// conversion by way of `float` or `double` would not. An 8-bit float saturates.
uint64_t roundToFloat(double value, TileDType dtype);
uint64_t roundIntegerToFloat(bool negative, uint64_t magnitude, TileDType dtype);

/// The value of those bits of a float dtype, exactly.
double widenFloat(uint64_t bits, TileDType dtype);

/// Copies bit `width - 1` into all above it.
inline int64_t signExtend(uint64_t bits, int64_t width) {
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

} // namespace tile

#endif
