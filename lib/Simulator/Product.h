#ifndef TILE_LIB_SIMULATOR_PRODUCT_H
#define TILE_LIB_SIMULATOR_PRODUCT_H

#include <cstdint>

namespace tile::sim {

enum class Element : uint8_t { E4M3, E5M2, S8, F16, BF16, TF32, F32, S32, F64 };

inline unsigned getBytes(Element element) {
  if (element <= Element::S8)
    return 1;
  if (element <= Element::BF16)
    return 2;
  return element == Element::F64 ? 8 : 4;
}

/// The form of an `mma.sync` or a `wgmma`.
struct Product {
  /// Those of one warp.
  unsigned rows = 0;
  unsigned columns = 0;
  unsigned depth = 0;
  Element a = Element::F16, b = Element::F16, sum = Element::F32;
  /// How many registers a thread gives for each. A descriptor is one.
  unsigned aCount = 0, bCount = 0, sumCount = 0;

  // For `wgmma` alone.

  /// Its rows in memory do not run along the depth.
  bool isAAcross = false, isBAcross = false;
};

} // namespace tile::sim

#endif
