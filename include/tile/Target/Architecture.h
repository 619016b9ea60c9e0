// The table of GPU targets. Passes ask a row for features, never for its number.

#ifndef TILE_TARGET_ARCHITECTURE_H
#define TILE_TARGET_ARCHITECTURE_H

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tile {

struct Architecture {
  std::string_view name;
  /// Ten times the major version plus the minor: 90 for sm_90a.
  int computeCapability;
  /// The lowest PTX version that serves, written the same way.
  int ptxVersion;
  /// The most shared memory that a block may ask for.
  int64_t maxSharedBytes;
  /// A kernel may start while the one before it drains, if it then waits for it.
  bool overlapsLaunches = false;
  int warpSize = 32;
  int maxThreadsPerBlock = 1024;
  std::array<int64_t, 3> maxGrid = {(int64_t{1} << 31) - 1, 65535, 65535};

  /// How far ahead of its loads a kernel may fill the L2 cache. On an H200, half of this gains
  /// less, and twice as much is evicted before it is used. It is 0 where it has not been measured.
  int64_t getPrefetchBytes() const { return computeCapability == 90 ? 8 << 20 : 0; }

  /// A warp's tensor cores multiply f16 and int8, 16 bytes deep.
  bool multipliesOnWarps() const { return computeCapability >= 75; }
  /// They also take bf16, tf32 and f64, and go 32 bytes deep.
  bool multipliesWide() const { return computeCapability >= 80; }
  /// They also take 8-bit floats. Those of sm_89 do too, but not in its PTX version. For sm_100
  /// ptxas only feigns it, by widening the operands in registers that a product cannot spare.
  bool multipliesFloat8() const { return computeCapability >= 120; }
  /// One instruction picks the larger of two pairs of f16 or bf16.
  bool comparesHalves() const { return computeCapability >= 80; }
  /// One instruction converts two floats to or from 8 bits.
  bool convertsFloat8() const { return computeCapability >= 90; }
  /// Four warps multiply operands in shared memory together.
  bool multipliesOnWarpgroups() const { return name == "sm_90a"; }
  /// A warp can store 8 x 8 matrices to shared memory with one instruction.
  bool storesMatrices() const { return computeCapability >= 90; }
  /// A thread can start a copy to shared memory, and wait for it later.
  bool copiesAsync() const { return computeCapability >= 80; }
  /// A copy engine moves boxes of a tensor map to shared memory.
  bool loadsBoxes() const { return name == "sm_90a"; }
};

std::span<const Architecture> getArchitectures();

/// The row of that name, or null.
const Architecture *findArchitecture(std::string_view name);

/// The newest row whose PTX runs on a device of that compute capability, or null if the device is
/// too old. A cubin of the row runs only if the major versions agree as well.
const Architecture *findArchitectureForDevice(int computeCapability);

/// The error for a name that is not in the table. It lists those that are.
std::string describeUnknownArchitecture(std::string_view name);

} // namespace tile

#endif
