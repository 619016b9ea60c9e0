#ifndef TILE_LIB_SIMULATOR_PROGRESS_H
#define TILE_LIB_SIMULATOR_PROGRESS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <bit>
#include <utility>

namespace tile::sim {

/// Tells threads that work from threads that spin. The latter write no new value to memory, and
/// carry the same values round their loops.
class Progress {
public:
  void note() { hasProgressed = true; }

  /// Call it before the write. The one before has been made by then, so its effect shows.
  void watchWrite(uintptr_t address, uint64_t bytes) {
    settle();
    if (hasProgressed)
      return;
    watched = {std::bit_cast<const uint8_t *>(address), bytes};
    before.assign(watched.begin(), watched.end());
  }

  /// Whether there was any since the last call.
  bool take() {
    settle();
    return std::exchange(hasProgressed, false);
  }

private:
  void settle() {
    hasProgressed |= !watched.empty() && watched != llvm::ArrayRef(before);
    watched = {};
  }

  bool hasProgressed = false;
  llvm::ArrayRef<uint8_t> watched;
  llvm::SmallVector<uint8_t, 16> before;
};

} // namespace tile::sim

#endif
