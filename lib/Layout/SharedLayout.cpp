#include "tile/Layout/SharedLayout.h"

namespace tile {

bool SharedLayout::fits(std::span<const int64_t> shape) const {
  return bits >= 0 && bits <= 3 && shift >= bits && shift < 32 &&
         (panel == 0 || (panel > 0 && shape.size() >= 2 && shape.back() % panel == 0));
}

int64_t SharedLayout::locate(std::span<const int64_t> coordinates, std::span<const int64_t> shape,
                             int64_t elementBytes) const {
  size_t plain = panel == 0 ? shape.size() : shape.size() - 2;
  int64_t offset = 0;
  for (size_t axis = 0; axis < plain; ++axis)
    offset = offset * shape[axis] + coordinates[axis];
  if (panel != 0) {
    offset = offset * (shape.back() / panel) + coordinates.back() / panel;
    offset = offset * shape[plain] + coordinates[plain];
    offset = offset * panel + coordinates.back() % panel;
  }
  return offset * elementBytes;
}

} // namespace tile
