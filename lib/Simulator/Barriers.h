// When waiting threads go on, by the rules of the PTX ISA.

#ifndef TILE_LIB_SIMULATOR_BARRIERS_H
#define TILE_LIB_SIMULATOR_BARRIERS_H

#include "Ordering.h"
#include "Thread.h"
#include "llvm/ADT/ArrayRef.h"

#include <string>

namespace tile::sim {

inline constexpr unsigned kBlockBarriers = 16;

struct Released {
  bool isAny = false;
  /// All that the block has done precedes all that it will. This is left to the caller to note.
  bool isWholeBlock = false;
  /// Two lanes of a warp that have come to an aligned barrier by different instructions.
  const Thread *divergent = nullptr;
  const Thread *divergentFrom = nullptr;
};

/// Makes ready the threads of each barrier, shuffle and vote that is complete. `threads` is a whole
/// block, from the agent `first` on. Only barriers order memory, and a lane that has exited counts
/// as having come to one. `passed` has a barrier for each warp that arrived there and went on.
Released releaseWaits(llvm::MutableArrayRef<Thread> threads, Agent first, Ordering &ordering,
                      std::vector<Wait> &passed);

/// As in "barrier 1 for 64 threads".
std::string describe(const Wait &wait);

} // namespace tile::sim

#endif
