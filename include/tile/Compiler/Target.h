#ifndef TILE_COMPILER_TARGET_H
#define TILE_COMPILER_TARGET_H

#include "tile/Runtime/Error.h"
#include "tile/Target/Architecture.h"

#include <string>
#include <string_view>

namespace mlir::tilec {

/// Where a program runs.
struct Target {
  enum class Kind : uint8_t { CPU, Simulator, CUDA };

  Kind kind = Kind::CPU;
  /// Null for the CPU, and for `cuda` until the device is known.
  const ::tile::Architecture *arch = nullptr;

  /// Reads `cpu`, `sim:ARCH`, `cuda` or `cuda:ARCH`.
  static ::tile::Result<Target> parse(std::string_view name);

  /// What TILEC_TARGET names, or else the CPU.
  static ::tile::Result<Target> getDefault();

  std::string str() const;

  bool operator==(const Target &) const = default;
};

/// Checks a schedule's name. An empty one stands for what TILEC_SCHEDULE names, or else `auto`.
::tile::Result<std::string> resolveSchedule(std::string_view name);

} // namespace mlir::tilec

#endif
