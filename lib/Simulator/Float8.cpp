// The instructions that convert a pair of floats to or from 8 bits.

#include "Hooks.h"
#include "tile/Runtime/DType.h"

#include <array>
#include <bit>
#include <cmath>

namespace tile::sim {

/// They saturate, and give every NaN the same bits.
template <TileDType Narrow>
static uint16_t narrowPair(uint32_t /*site*/, float high, float low) {
  auto narrow = [](float x) {
    return std::isnan(x) ? uint64_t{0x7F} : roundToFloat(static_cast<double>(x), Narrow);
  };
  return static_cast<uint16_t>(narrow(high) << 8 | narrow(low));
}

/// The result is two halves, which hosts return in the register of a float.
static float widenPair(uint32_t /*site*/, uint32_t pair) {
  auto widen = [](uint32_t bits) {
    return roundToFloat(widenFloat(bits & 0xFF, TILE_DTYPE_FLOAT8_E4M3FN), TILE_DTYPE_FLOAT16);
  };
  return std::bit_cast<float>(static_cast<uint32_t>(widen(pair >> 8) << 16 | widen(pair)));
}

llvm::ArrayRef<HostSymbol> getFloat8Hooks() {
  static const std::array hooks = {
      HostSymbol::of("tile.sim.nvvm.ff.to.e4m3x2.rn", &narrowPair<TILE_DTYPE_FLOAT8_E4M3FN>),
      HostSymbol::of("tile.sim.nvvm.ff.to.e5m2x2.rn", &narrowPair<TILE_DTYPE_FLOAT8_E5M2>),
      HostSymbol::of("tile.sim.nvvm.e4m3x2.to.f16x2.rn", &widenPair),
  };
  return hooks;
}

} // namespace tile::sim
