#include "Grid.h"

#include "llvm/Support/FormatVariadic.h"

namespace tile::sim {

int64_t getCoordinate(int64_t index, const std::array<int64_t, 3> &extents, unsigned axis) {
  for (unsigned inner = 0; inner < axis; ++inner)
    index /= extents[inner];
  return index % extents[axis];
}

static std::string describePoint(int64_t index, const std::array<int64_t, 3> &extents) {
  if (extents[1] == 1 && extents[2] == 1)
    return std::to_string(index);
  return llvm::formatv("({0}, {1}, {2})", getCoordinate(index, extents, 0),
                       getCoordinate(index, extents, 1), getCoordinate(index, extents, 2));
}

std::string Grid::describeBlock(int64_t block) const { return describePoint(block, launch.grid); }

std::string Grid::describeThread(int64_t thread) const {
  return describePoint(thread, launch.threads);
}

std::string describeInParentheses(const SourceLocation &location) {
  return location.file.empty() ? "" : " (" + location.str() + ")";
}

} // namespace tile::sim
