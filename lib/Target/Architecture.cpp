#include "tile/Target/Architecture.h"

namespace tile {

/// Oldest first: the name, the compute capability, the PTX version that introduced it, and the
/// shared memory of a block.
static constexpr std::array kArchitectures = {
    Architecture{"sm_70", 70, 60, 96 << 10},
    Architecture{"sm_75", 75, 65, 64 << 10},
    Architecture{"sm_80", 80, 70, 163 << 10},
    Architecture{"sm_86", 86, 71, 99 << 10},
    Architecture{"sm_89", 89, 78, 99 << 10},
    Architecture{"sm_90", 90, 78, 227 << 10, /*overlapsLaunches=*/true},
    Architecture{"sm_90a", 90, 80, 227 << 10, /*overlapsLaunches=*/true},
    Architecture{"sm_100", 100, 86, 227 << 10, /*overlapsLaunches=*/true},
    Architecture{"sm_120", 120, 87, 99 << 10, /*overlapsLaunches=*/true},
};

std::span<const Architecture> getArchitectures() { return kArchitectures; }

const Architecture *findArchitecture(std::string_view name) {
  for (const Architecture &row : kArchitectures)
    if (row.name == name)
      return &row;
  return nullptr;
}

const Architecture *findArchitectureForDevice(int computeCapability) {
  const Architecture *newest = nullptr;
  for (const Architecture &row : kArchitectures) {
    // Code for an "a" architecture runs on that compute capability alone.
    bool runs = row.name.ends_with('a') ? row.computeCapability == computeCapability
                                        : row.computeCapability <= computeCapability;
    if (runs)
      newest = &row;
  }
  return newest;
}

std::string describeUnknownArchitecture(std::string_view name) {
  std::string message = "unknown architecture '" + std::string(name) + "'; expected one of ";
  for (const Architecture &row : kArchitectures) {
    if (&row != kArchitectures.data())
      message += ", ";
    message += row.name;
  }
  return message;
}

} // namespace tile
