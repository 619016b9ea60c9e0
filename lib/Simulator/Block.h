#ifndef TILE_LIB_SIMULATOR_BLOCK_H
#define TILE_LIB_SIMULATOR_BLOCK_H

#include "AccessHistory.h"
#include "BlockTraffic.h"
#include "Fiber.h"
#include "Grid.h"
#include "Progress.h"
#include "SharedMemory.h"
#include "Thread.h"

#include <deque>
#include <optional>

namespace tile::sim {

/// Runs blocks of a grid, one after another, on the calling thread.
///
/// A fiber calls one GPU thread after another until one of them has to wait. That one keeps the
/// fiber, and the next gets another. So a kernel with no barrier is plain calls on a single fiber.
class Block {
public:
  explicit Block(const Grid &grid);

  void start(int64_t index);

  /// Runs the block to its end, or until a thread spins. After a fault the object is of no more
  /// use.
  std::optional<Fault> advance();

  bool hasEnded() const { return exitedThreads == threads.size(); }

  /// Lists who waits where.
  Fault describeDeadlock() const;

  Ordering &getOrdering() { return ordering; }
  AccessHistory &getHistory() { return history; }
  BlockTraffic &getTraffic() { return traffic; }
  Progress &getProgress() { return progress; }

  // The rest is for hooks, which the running GPU thread calls.

  static Block &current();

  const Grid &getGrid() const { return grid; }
  const Site &getSite(uint32_t index) const { return grid.program.sites[index]; }
  int64_t getIndex() const { return blockIndex; }
  int64_t getThreadIndex() const { return running - threads.data(); }
  unsigned getLane() const { return getThreadIndex() % kWarpSize; }
  Thread &getThread() { return *running; }

  SharedMemory &getSharedMemory() { return shared; }

  /// Returns once the threads that `wait` names have arrived.
  void waitFor(const Site &site, Wait wait);

  /// Returns once the other threads, and maybe other blocks, have had a turn.
  void spin(const Site &poll);

  /// Ends the block with a fault of the running thread, and does not return. Nothing on the
  /// thread's stack is destroyed, which is why the text comes from a function.
  void fail(const Site &site, llvm::function_ref<std::string()> describeFault);

  /// As `fail`, but the other threads first run as far as they can. If one of them was about to
  /// write what this one has found unwritten, the true fault is a race, and they will report it.
  void failUnlessRace(const Site &site, llvm::function_ref<std::string()> describeFault);

  /// As `fail`, for an assertion, whose report names the kernel's own block.
  void failAssertion(const Site &site, llvm::function_ref<std::string()> report);

  void print(std::string_view text);

private:
  static void runThreads(void *block);
  void resume(Fiber &fiber);
  void startThreads();
  void resumeReadyThreads();
  void forgetAccesses();
  Fault blame(const Thread &thread, const Site &site, const std::string &what) const;

  const Grid &grid;
  int64_t blockIndex = 0;
  std::vector<Thread> threads;
  SharedMemory shared;
  Ordering ordering;
  AccessHistory history;
  BlockTraffic traffic;
  Progress progress;
  size_t startedThreads = 0;
  size_t exitedThreads = 0;
  Thread *running = nullptr;
  std::deque<Fiber> fibers;
  /// Those that hold no thread. A fiber that is being started is still the last of them.
  std::vector<Fiber *> idleFibers;
  std::optional<Fault> fault;
  /// The first from `failUnlessRace`.
  std::optional<Fault> deferredFault;
  bool hasSpun = false;
  /// What the suspended thread prints. The output handler needs more stack than a fiber has.
  std::optional<std::string_view> pendingOutput;
};

} // namespace tile::sim

#endif
