// How a multiprocessor's registers are divided among the threads of its blocks.

#ifndef TILE_TARGET_REGISTERS_H
#define TILE_TARGET_REGISTERS_H

#include <algorithm>
#include <cstdint>

namespace tile {

/// Each of a multiprocessor's four parts has this many registers for each lane of its warps.
constexpr int64_t kLaneRegisters = 512;
constexpr int64_t kRegisterGranule = 8;
constexpr int64_t kMostThreadRegisters = 256;
/// The fewest that a thread can keep when it hands its registers over.
constexpr int64_t kFewestThreadRegisters = 24;

/// What each thread can start with, if the multiprocessor holds so many warps.
constexpr int64_t countLaunchRegisters(int64_t warps) {
  return std::min(kLaneRegisters / ((warps + 3) / 4) / kRegisterGranule * kRegisterGranule,
                  kMostThreadRegisters);
}

/// A block of some working warpgroups and one more, which hands its registers over to them.
struct RegisterPool {
  int64_t warpgroups, blocks;

  /// What each worker can have, if the other warpgroup keeps so many.
  constexpr int64_t countGranted(int64_t kept) const {
    return std::min((getTotal() - kept) / warpgroups / kRegisterGranule * kRegisterGranule,
                    kMostThreadRegisters);
  }
  constexpr int64_t countKept(int64_t granted) const { return getTotal() - granted * warpgroups; }
  constexpr int64_t countAtLaunch() const {
    return countLaunchRegisters(4 * (warpgroups + 1) * blocks);
  }

private:
  constexpr int64_t getTotal() const { return countAtLaunch() * (warpgroups + 1); }
};

} // namespace tile

#endif
