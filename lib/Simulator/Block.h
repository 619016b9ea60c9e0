#ifndef TILE_LIB_SIMULATOR_BLOCK_H
#define TILE_LIB_SIMULATOR_BLOCK_H

#include "AccessHistory.h"
#include "AsyncState.h"
#include "BlockTraffic.h"
#include "Fiber.h"
#include "Grid.h"
#include "Progress.h"
#include "SharedMemory.h"
#include "Thread.h"

#include <deque>
#include <optional>

namespace tile::sim {

/// Runs blocks of a grid, one after another, on the calling thread. The blocks of a cluster run as
/// one, with their threads numbered through as agents, and each with its own shared memory.
///
/// A fiber calls one GPU thread after another until one of them has to wait. That one keeps the
/// fiber, and the next gets another. So a kernel with no barrier is plain calls on a single fiber.
class Block {
public:
  explicit Block(const Grid &grid);

  /// Starts a block, or the cluster of which it is the first.
  void start(int64_t index);
  int64_t getFirstIndex() const { return firstIndex; }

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
  Agent getAgent() const { return running - threads.data(); }
  /// The number of the thread's block in its cluster.
  unsigned getRank() const { return getAgent() / threadsPerBlock; }
  int64_t getIndex() const { return firstIndex + getRank(); }
  int64_t getThreadIndex() const { return getAgent() % threadsPerBlock; }
  unsigned getLane() const { return getThreadIndex() % kWarpSize; }
  Thread &getThread() { return *running; }

  llvm::ArrayRef<Thread> getThreads() const { return threads; }
  /// For an access that the thread makes here and now.
  Accessor getAccessor() const { return {getAgent(), ordering.now(getAgent())}; }
  AsyncState &getAsyncState() { return async; }

  SharedMemory &getSharedMemory(unsigned rank) { return shared[rank]; }
  SharedMemory &getSharedMemory() { return shared[getRank()]; }
  /// The block whose shared memory an address is in. Failing that, the thread's own.
  unsigned findRank(uintptr_t address) const;

  /// As in "thread 3", with its block if that is not the running thread's. Asynchronous work goes
  /// by the thread that started it.
  std::string describeAgent(Agent agent) const;

  /// Returns once the threads that `wait` names have arrived.
  void waitFor(const Site &site, Wait wait);

  void waitUntil(const Site &site, Condition condition);

  /// Returns once all lanes have come to this instruction. The first goes on before the others, and
  /// does the work for all: it gets the warp's threads, and they get none.
  llvm::ArrayRef<Thread> meetWholeWarp(uint32_t site, Slot *slots = nullptr);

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
  std::optional<Fault> releaseThreads(bool &isAny);
  void orderWholeBlock(Agent first);
  std::optional<Fault> findLooseEnd() const;
  Fault blame(const Thread &thread, const Site &site, const std::string &what) const;

  const Grid &grid;
  uint32_t threadsPerBlock;
  int64_t firstIndex = 0;
  std::vector<Thread> threads;
  std::vector<SharedMemory> shared;
  Ordering ordering;
  AccessHistory history;
  BlockTraffic traffic;
  AsyncState async;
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
