// Blocks start in order, as on a GPU, and each runs to its end unless it spins. Then later blocks
// start beside it, and all take turns.

#include "Scheduler.h"

#include "tile/Runtime/ThreadPool.h"
#include "llvm/Support/FormatVariadic.h"

#include <list>
#include <mutex>

using llvm::formatv;

namespace tile::sim {

/// What the simulated card holds at once.
static constexpr size_t kMaxResidentThreads = 1 << 16, kMaxResidentBlocks = 1024;
/// More blocks start after so many rounds in which nothing changes, or in which no block ends.
static constexpr size_t kPatienceWhenIdle = 4, kPatienceWhenBusy = 256;

namespace {

/// Runs blocks that may wait for each other, on the calling thread.
class ResidentBlocks {
public:
  ResidentBlocks(const Grid &grid, std::vector<Range> &traffic)
      : grid(grid), traffic(traffic),
        capacity(std::min(kMaxResidentBlocks, kMaxResidentThreads / grid.getThreadCount()) /
                 grid.kernel.clusterSize) {}

  std::optional<Fault> run();

private:
  bool canAdmit() const { return started < grid.getBlockCount() && resident.size() < capacity; }
  void admit(size_t count);
  std::optional<Fault> runRound();
  Fault describeEndlessSpin() const;

  const Grid &grid;
  std::vector<Range> &traffic;
  size_t capacity;
  std::list<Block> resident;
  std::list<Block> spare;
  int64_t started = 0;
  size_t idleRounds = 0;
  size_t roundsWithNoEnd = 0;
};

} // namespace

void ResidentBlocks::admit(size_t count) {
  for (; count > 0 && canAdmit(); --count) {
    if (spare.empty())
      spare.emplace_back(grid);
    resident.splice(resident.end(), spare, spare.begin());
    resident.back().start(started);
    started += grid.kernel.clusterSize;
  }
  idleRounds = roundsWithNoEnd = 0;
}

std::optional<Fault> ResidentBlocks::runRound() {
  ++idleRounds;
  ++roundsWithNoEnd;
  bool isAlone = resident.size() == 1;
  for (auto next = resident.begin(); next != resident.end();) {
    auto block = next++;
    if (std::optional<Fault> fault = block->advance())
      return fault;
    if (block->getProgress().take())
      idleRounds = 0;
    if (block->hasEnded()) {
      block->getTraffic().moveTo(traffic);
      spare.splice(spare.end(), resident, block);
      idleRounds = roundsWithNoEnd = 0;
    } else if (!isAlone) {
      block->getOrdering().admitOtherBlocks();
    }
  }
  return std::nullopt;
}

Fault ResidentBlocks::describeEndlessSpin() const {
  Fault fault = resident.front().describeDeadlock();
  if (resident.size() > 1)
    fault.message +=
        formatv("\n  {0} blocks wait in all", resident.size() * grid.kernel.clusterSize);
  if (int64_t left = grid.getBlockCount() - started)
    fault.message += formatv(", and leave no room for the other {0} to start", left);
  return fault;
}

std::optional<Fault> ResidentBlocks::run() {
  // A round moves each thread that can move to its next wait. Code with no loop has only so many.
  size_t mostIdleRounds = (2 * grid.program.waitSites) + 64;
  for (admit(1); !resident.empty();) {
    if (std::optional<Fault> fault = runRound())
      return fault;
    bool isImpatient = idleRounds >= kPatienceWhenIdle || roundsWithNoEnd >= kPatienceWhenBusy;
    if (resident.empty() || (isImpatient && canAdmit()))
      admit(std::max<size_t>(resident.size(), 1));
    else if (idleRounds > mostIdleRounds)
      return describeEndlessSpin();
  }
  return std::nullopt;
}

/// For blocks that do not spin.
static std::optional<Fault> runInParallel(const Grid &grid, std::vector<Range> &traffic) {
  // Blocks before a faulty one still run, so the report does not depend on timing.
  std::atomic<int64_t> firstFaultyBlock = grid.getBlockCount();
  std::optional<Fault> firstFault;
  std::mutex mutex;
  int64_t size = grid.kernel.clusterSize;
  parallelFor(grid.getClusterCount(), [&](int64_t begin, int64_t end) {
    Block block(grid);
    std::vector<Range> ranges;
    std::optional<Fault> fault;
    for (int64_t index = begin * size;
         !fault && index < std::min(end * size, firstFaultyBlock.load()); index += size) {
      block.start(index);
      fault = block.advance();
      block.getTraffic().moveTo(ranges);
    }
    std::scoped_lock lock(mutex);
    llvm::append_range(traffic, ranges);
    if (fault && block.getFirstIndex() < firstFaultyBlock) {
      firstFaultyBlock = block.getFirstIndex();
      firstFault = std::move(fault);
    }
  });
  return firstFault;
}

static Fault describeRace(const Grid &grid, const Range &first, const Range &second) {
  const Site &site = grid.program.sites[second.op], &rival = grid.program.sites[first.op];
  Access access = site.access;
  access.bytes = 1;
  auto name = [&](int64_t block) {
    return (grid.kernel.clusterSize > 1 ? "the cluster of block " : "block ") +
           grid.describeBlock(block);
  };
  return {site.location,
          formatv("{0}: race between its {1} at {2} and {3}'s {4}{5}", name(second.block),
                  access.name, grid.memory.describe(access, second.begin), name(first.block),
                  rival.access.name, describeInParentheses(rival.location))};
}

std::optional<Fault> runGrid(const Grid &grid) {
  std::vector<Range> traffic;
  std::optional<Fault> fault;
  if (grid.program.prints || grid.program.observes)
    serialFor(1, [&](int64_t, int64_t) { fault = ResidentBlocks(grid, traffic).run(); });
  else
    fault = runInParallel(grid, traffic);
  if (fault)
    return fault;
  if (auto race = findRace(std::move(traffic), grid.program))
    return describeRace(grid, race->first, race->second);
  return std::nullopt;
}

} // namespace tile::sim
