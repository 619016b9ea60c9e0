#ifndef TILE_LIB_SIMULATOR_BLOCK_H
#define TILE_LIB_SIMULATOR_BLOCK_H

#include "Fiber.h"
#include "GlobalMemory.h"
#include "Program.h"
#include "Thread.h"

#include <deque>
#include <optional>

namespace tile::sim {

/// What the blocks of a launch share. None of them changes it.
struct Grid {
  const Program &program;
  const Kernel &kernel;
  const SimulatedLaunch &launch;
  GlobalMemory memory;
};

struct Fault {
  SourceLocation location;
  std::string message;
  bool isAssertion = false;
};

/// Runs blocks of a grid, one after another, on the calling thread.
///
/// A fiber calls one GPU thread after another until one of them has to wait. That one keeps the
/// fiber, and the next gets another. So a kernel with no barrier is plain calls on a single fiber.
class Block {
public:
  explicit Block(const Grid &grid);

  /// After a fault the object is of no more use.
  std::optional<Fault> run(int64_t index);

  // The rest is for hooks, which the running GPU thread calls.

  static Block &current();

  const Grid &getGrid() const { return grid; }
  const Site &getSite(uint32_t index) const { return grid.program.sites[index]; }
  int64_t getIndex() const { return blockIndex; }
  int64_t getThreadIndex() const { return running - threads.data(); }
  unsigned getLane() const { return getThreadIndex() % kWarpSize; }
  Thread &getThread() { return *running; }

  void *getSharedMemory() { return shared.data(); }

  /// Returns once the threads that `wait` names have arrived.
  void waitFor(const Site &site, Wait wait);

  /// Ends the block with a fault of the running thread, and does not return. Nothing on the
  /// thread's stack is destroyed, which is why the text comes from a function.
  void fail(const Site &site, llvm::function_ref<std::string()> describeFault);

  /// As `fail`, for an assertion, whose report names the kernel's own block.
  void failAssertion(const Site &site, llvm::function_ref<std::string()> report);

  void print(std::string_view text);

private:
  /// As aligned as shared memory on a GPU can be.
  struct alignas(1024) SharedPage {
    std::array<uint8_t, 1024> bytes;
  };

  static void runThreads(void *block);
  void resume(Fiber &fiber);
  void startThreads();
  void resumeReadyThreads();
  std::string describeThread(int64_t thread) const;
  Fault describeDeadlock() const;

  const Grid &grid;
  int64_t blockIndex = 0;
  std::vector<Thread> threads;
  std::vector<SharedPage> shared;
  size_t startedThreads = 0;
  size_t exitedThreads = 0;
  Thread *running = nullptr;
  std::deque<Fiber> fibers;
  /// Those that hold no thread. A fiber that is being started is still the last of them.
  std::vector<Fiber *> idleFibers;
  std::optional<Fault> fault;
  /// What the suspended thread prints. The output handler needs more stack than a fiber has.
  std::optional<std::string_view> pendingOutput;
};

/// The coordinate along `axis` of a point that is numbered with axis 0 fastest.
int64_t getCoordinate(int64_t index, const std::array<int64_t, 3> &extents, unsigned axis);

} // namespace tile::sim

#endif
