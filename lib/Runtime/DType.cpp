#include "tile/Runtime/DType.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace tile {
namespace {

using Kind = DTypeInfo::Kind;

/// Indexed by `TileDType`.
constexpr auto kDTypes = std::to_array<DTypeInfo>({
    {"a dtype that tilec lacks", Kind::Other, 0},
    {"bool", Kind::Bool, 1},
    {"int8", Kind::Signed, 1},
    {"int16", Kind::Signed, 2},
    {"int32", Kind::Signed, 4},
    {"int64", Kind::Signed, 8},
    {"uint8", Kind::Unsigned, 1},
    {"uint16", Kind::Unsigned, 2},
    {"uint32", Kind::Unsigned, 4},
    {"uint64", Kind::Unsigned, 8},
    {"float16", Kind::Float, 2, 10},
    {"bfloat16", Kind::Float, 2, 7},
    {"float32", Kind::Float, 4, 23},
    {"float64", Kind::Float, 8, 52},
    {"float8_e4m3fn", Kind::Float, 1, 3},
    {"float8_e5m2", Kind::Float, 1, 2},
});

struct FloatFormat {
  explicit FloatFormat(TileDType dtype)
      : fractionBits(getDTypeInfo(dtype).fractionBits),
        exponentBits(8 * getDTypeInfo(dtype).bytes - 1 - fractionBits),
        hasInfinity(dtype != TILE_DTYPE_FLOAT8_E4M3FN), saturates(getDTypeInfo(dtype).bytes == 1) {}

  uint64_t getImplicitBit() const { return uint64_t{1} << fractionBits; }
  uint64_t getSign() const { return getImplicitBit() << exponentBits; }
  uint64_t getInfinity() const { return getSign() - getImplicitBit(); }
  uint64_t getLargest() const { return hasInfinity ? getInfinity() - 1 : getSign() - 2; }
  uint64_t getNaN() const {
    return hasInfinity ? getInfinity() | getImplicitBit() >> 1 : getSign() - 1;
  }
  /// The smallest subnormal is 2 to this power.
  int getMinScale() const { return 2 - (1 << (exponentBits - 1)) - fractionBits; }

  /// The finite magnitude `bits`, as a significand times 2 to a scale.
  std::pair<uint64_t, int> unpack(uint64_t bits) const {
    auto exponent = static_cast<int>(bits >> fractionBits);
    uint64_t fraction = bits & (getImplicitBit() - 1);
    if (exponent == 0)
      return {fraction, getMinScale()};
    return {fraction | getImplicitBit(), getMinScale() + exponent - 1};
  }

  /// The magnitude nearest to `significand` times 2 to the `scale`.
  uint64_t pack(uint64_t significand, int scale) const {
    if (significand == 0)
      return 0;
    int width = 64 - std::countl_zero(significand);
    int ulpScale = std::max(getMinScale(), scale + width - 1 - fractionBits);
    int dropped = ulpScale - scale;
    uint64_t kept = 0;
    if (dropped <= 0) {
      kept = significand << -dropped;
    } else if (dropped < 64) {
      kept = significand >> dropped;
      uint64_t rest = significand - (kept << dropped);
      uint64_t half = uint64_t{1} << (dropped - 1);
      kept += rest > half || (rest == half && (kept & 1));
    }
    // The implicit bit, and a carry out of the fraction, add to the exponent.
    auto exponent = static_cast<uint64_t>(ulpScale - getMinScale());
    return std::min(saturates ? getLargest() : getInfinity(), (exponent << fractionBits) + kept);
  }

  int fractionBits;
  int exponentBits;
  bool hasInfinity;
  bool saturates;
};

} // namespace

const DTypeInfo &getDTypeInfo(TileDType dtype) {
  auto index = static_cast<size_t>(dtype);
  return kDTypes[index < kDTypes.size() ? index : 0];
}

TileDType findDType(std::string_view name) {
  for (size_t index = 0; index < kDTypes.size(); ++index)
    if (name == kDTypes[index].name)
      return static_cast<TileDType>(index);
  return TILE_DTYPE_OTHER;
}

uint64_t roundToFloat(double value, TileDType dtype) {
  FloatFormat from(TILE_DTYPE_FLOAT64), to(dtype);
  auto bits = std::bit_cast<uint64_t>(value);
  if (dtype == TILE_DTYPE_FLOAT64)
    return bits;
  uint64_t sign = std::signbit(value) ? to.getSign() : 0;
  if (std::isnan(value))
    return sign | to.getNaN();
  auto [significand, scale] = from.unpack(bits & ~from.getSign());
  return sign | to.pack(significand, scale);
}

uint64_t roundIntegerToFloat(bool negative, uint64_t magnitude, TileDType dtype) {
  FloatFormat to(dtype);
  return (negative ? to.getSign() : 0) | to.pack(magnitude, 0);
}

double widenFloat(uint64_t bits, TileDType dtype) {
  FloatFormat from(dtype);
  uint64_t magnitude = bits & (from.getSign() - 1);
  bool isFinite = magnitude <= from.getLargest();
  if (!isFinite && !(from.hasInfinity && magnitude == from.getInfinity()))
    return std::numeric_limits<double>::quiet_NaN();
  auto [significand, scale] = from.unpack(magnitude);
  double value = isFinite ? std::ldexp(static_cast<double>(significand), scale)
                          : std::numeric_limits<double>::infinity();
  return bits & from.getSign() ? -value : value;
}

} // namespace tile
