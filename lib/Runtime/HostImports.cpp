#include "tile/Runtime/HostImports.h"

#include "tile/Runtime/DType.h"
#include "tile/Runtime/HostLaunch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace tile {
namespace {

constexpr int kDoubleFractionBits = 52;

// As the instructions do, these make a NaN quiet, and keep its sign and the top of its fraction.

/// The result is the low half of a float, which returns in the same register. Below -O2, Clang
/// would return a `__bf16` by calling the very helper that this is.
template <TileDType dtype, typename Wide>
float truncate(Wide wide) {
  double value = wide;
  uint64_t bits = roundToFloat(value, dtype);
  if (std::isnan(value)) {
    uint64_t fraction = std::bit_cast<uint64_t>(value) << (64 - kDoubleFractionBits);
    bits |= fraction >> (64 - getDTypeInfo(dtype).fractionBits);
  }
  return std::bit_cast<float>(static_cast<uint32_t>(bits));
}

template <typename Wide>
Wide extendHalf(_Float16 half) {
  uint64_t bits = std::bit_cast<uint16_t>(half);
  double value = widenFloat(bits, TILE_DTYPE_FLOAT16);
  if (std::isnan(value))
    value = std::bit_cast<double>(std::bit_cast<uint64_t>(value) | (bits >> 15) << 63 |
                                  (bits & 0x3FF) << (kDoubleFractionBits - 10));
  return static_cast<Wide>(value);
}

template <typename Function>
HostImport provide(std::string_view name, Function *function) {
  return {name, reinterpret_cast<void *>(function)};
}

} // namespace

std::span<const HostImport> getHostImports() {
  static const std::array imports = {
      provide(kPrintSymbol, &printFromKernel),
      provide(kFailAssertionSymbol, &failAssertion),
      provide("__extendhfsf2", &extendHalf<float>),
      provide("__extendhfdf2", &extendHalf<double>),
      provide("__truncsfhf2", &truncate<TILE_DTYPE_FLOAT16, float>),
      provide("__truncdfhf2", &truncate<TILE_DTYPE_FLOAT16, double>),
      provide("__truncsfbf2", &truncate<TILE_DTYPE_BFLOAT16, float>),
      provide("__truncdfbf2", &truncate<TILE_DTYPE_BFLOAT16, double>),
      // These are exact, so every C library agrees on them.
      provide<double(double, double)>("fmax", &std::fmax),
      provide<double(double, double)>("fmin", &std::fmin),
      provide<double(double)>("round", &std::round),
      provide("fmaxf", &std::fmaxf),
      provide("fminf", &std::fminf),
      provide("roundf", &std::roundf),
      provide("malloc", &std::malloc),
      provide("free", &std::free),
      provide("memcpy", &std::memcpy),
      provide("memmove", &std::memmove),
      provide("memset", &std::memset),
  };
  return imports;
}

void *findHostImport(std::string_view name) {
  std::span<const HostImport> imports = getHostImports();
  auto found = std::ranges::find(imports, name, &HostImport::name);
  return found == imports.end() ? nullptr : found->address;
}

} // namespace tile
