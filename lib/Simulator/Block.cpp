#include "Block.h"

#include "Barriers.h"
#include "tile/Runtime/KernelOutput.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

#include <bit>

using namespace llvm;

namespace tile::sim {

static thread_local Block *currentBlock = nullptr;

Block::Block(const Grid &grid)
    : grid(grid), threadsPerBlock(grid.getThreadCount()),
      threads(threadsPerBlock * grid.kernel.clusterSize), ordering(threads.size()),
      history(grid.program, ordering), traffic(grid.program, ordering) {
  for (int64_t rank = 0; rank < grid.kernel.clusterSize; ++rank)
    shared.emplace_back(grid.program, grid.kernel, grid.launch.sharedBytes);
}

Block &Block::current() { return *currentBlock; }

void Block::runThreads(void *block) {
  Block &self = *static_cast<Block *>(block);
  Fiber *fiber = self.idleFibers.back();
  while (true) {
    self.idleFibers.pop_back();
    while (self.startedThreads < self.threads.size()) {
      Thread &thread = self.threads[self.startedThreads++];
      thread = {.fiber = fiber};
      self.running = &thread;
      self.grid.kernel.entry(self.grid.launch.params);
      thread.state = Thread::State::Exited;
      ++self.exitedThreads;
      self.progress.note();
    }
    self.idleFibers.push_back(fiber);
    fiber->suspend();
  }
}

void Block::resume(Fiber &fiber) {
  for (fiber.resume(); pendingOutput; fiber.resume()) {
    writeOutput(*pendingOutput);
    pendingOutput.reset();
  }
}

void Block::startThreads() {
  while (startedThreads < threads.size() && !fault) {
    if (idleFibers.empty())
      idleFibers.push_back(&fibers.emplace_back(grid.program.stackBytes, runThreads, this));
    resume(*idleFibers.back());
  }
}

void Block::resumeReadyThreads() {
  for (Thread &thread : threads)
    if (thread.state == Thread::State::Ready && !fault) {
      running = &thread;
      resume(*thread.fiber);
    }
}

void Block::orderWholeBlock(Agent first) {
  if (grid.program.isAsynchronous || shared.size() > 1)
    return ordering.meet(to_vector(seq<Agent>(first, first + threadsPerBlock)));
  // Nothing later can race with anything so far.
  traffic.settle();
  ordering.restart();
  history.clear();
}

void Block::start(int64_t index) {
  firstIndex = index;
  startedThreads = exitedThreads = 0;
  for (SharedMemory &memory : shared)
    memory.reset();
  ordering.reset();
  history.clear();
  async = AsyncState(threads.size());
  // A cluster's barrier looks at threads that have not started.
  if (shared.size() > 1)
    fill(threads, Thread());
}

std::optional<Fault> Block::releaseThreads(bool &isAny) {
  for (size_t first = 0; first < threads.size(); first += threadsPerBlock) {
    Released released = releaseWaits(MutableArrayRef(threads).slice(first, threadsPerBlock), first,
                                     ordering, getAsyncState().arrivals[first / threadsPerBlock]);
    if (const Thread *thread = released.divergent)
      return blame(*thread, *thread->site,
                   formatv("divergent barrier; thread {0} of its warp waits at another{1}",
                           grid.describeThread(released.divergentFrom - &threads[first]),
                           describeInParentheses(released.divergentFrom->site->location)));
    if (released.isWholeBlock)
      orderWholeBlock(first);
    isAny |= released.isAny;
  }
  return std::nullopt;
}

std::optional<Fault> Block::findLooseEnd() const {
  for (const auto &[key, use] : async.lastUses) {
    auto [rank, agent] = key;
    auto knowsEnd = [&](Agent thread) { return ordering.precedes({agent, use.time}, thread); };
    if (none_of(seq<Agent>(rank * threadsPerBlock, (rank + 1) * threadsPerBlock), knowsEnd))
      return blame(threads[use.thread], *use.site,
                   formatv("block {0} may end before this {1} is done with its shared memory",
                           grid.describeBlock(firstIndex + rank), use.site->access.name));
  }
  for (const auto &[first, warpgroup] : async.warpgroups) {
    const size_t *least = min_element(warpgroup.counts);
    if (*least < warpgroup.steps.size())
      return blame(threads[first + ((least - warpgroup.counts.data()) * kWarpSize)],
                   getSite(warpgroup.steps[*least].site),
                   "its warp never runs this instruction, which is for the whole warpgroup");
  }
  return std::nullopt;
}

std::optional<Fault> Block::advance() {
  SaveAndRestore scope(currentBlock, this);
  hasSpun = false;
  if (startedThreads == 0)
    startThreads();
  else
    resumeReadyThreads();
  while (!hasEnded() && !fault) {
    bool isAnyReleased = false;
    if (std::optional<Fault> divergence = releaseThreads(isAnyReleased))
      return divergence;
    if (deferredFault && (hasSpun || !isAnyReleased))
      return deferredFault;
    if (hasSpun)
      break;
    if (!isAnyReleased)
      return describeDeadlock();
    resumeReadyThreads();
  }
  return !fault && hasEnded() ? findLooseEnd() : fault;
}

void Block::spin(const Site &poll) {
  hasSpun = true;
  running->poll = &poll;
  running->fiber->suspend();
}

void Block::waitFor(const Site &site, Wait wait) {
  running->state = Thread::State::Waiting;
  running->wait = wait;
  running->site = &site;
  running->fiber->suspend();
}

void Block::waitUntil(const Site &site, Condition condition) {
  running->condition = condition;
  // Threads that go on first may undo it.
  while (!condition.holds())
    waitFor(site, {Wait::Kind::Condition});
}

ArrayRef<Thread> Block::meetWholeWarp(uint32_t site, Slot *slots) {
  running->slots = slots;
  waitFor(getSite(site), {Wait::Kind::WholeWarp, kAllLanes, site});
  if (running->lanesMet != kAllLanes)
    fail(getSite(site), [&] {
      return formatv(
                 "an instruction for the whole warp, whose lane {0} has exited or does not exist",
                 std::countr_one(running->lanesMet))
          .str();
    });
  return {running, getLane() == 0 ? kWarpSize : 0};
}

unsigned Block::findRank(uintptr_t address) const {
  for (auto [rank, memory] : enumerate(shared))
    if (address - memory.getBase() < static_cast<uint64_t>(grid.launch.sharedBytes))
      return rank;
  return getRank();
}

std::string Block::describeAgent(Agent agent) const {
  Agent thread = async.getThread(agent);
  std::string text = "thread " + grid.describeThread(thread % threadsPerBlock);
  if (unsigned rank = thread / threadsPerBlock; rank != getRank())
    text += " of block " + grid.describeBlock(firstIndex + rank);
  return text;
}

Fault Block::blame(const Thread &thread, const Site &site, const std::string &what) const {
  int64_t agent = &thread - threads.data();
  return {site.location,
          formatv("thread {0} of block {1}: {2}", grid.describeThread(agent % threadsPerBlock),
                  grid.describeBlock(firstIndex + (agent / threadsPerBlock)), what)};
}

void Block::fail(const Site &site, function_ref<std::string()> describeFault) {
  fault = blame(*running, site, describeFault());
  running->fiber->suspend();
}

void Block::failUnlessRace(const Site &site, function_ref<std::string()> describeFault) {
  if (!deferredFault)
    deferredFault = blame(*running, site, describeFault());
  running->state = Thread::State::Halted;
  running->fiber->suspend();
}

void Block::failAssertion(const Site &site, function_ref<std::string()> report) {
  fault = {site.location, report(), /*isAssertion=*/true};
  running->fiber->suspend();
}

void Block::print(std::string_view text) {
  pendingOutput = text;
  running->fiber->suspend();
}

Fault Block::describeDeadlock() const {
  struct Group {
    int64_t first;
    int64_t rank;
    const Site *site;
    std::string what;
    int size;
  };
  SmallVector<Group> groups;
  for (const Thread &thread : threads) {
    if (thread.state == Thread::State::Exited)
      continue;
    bool spins = thread.poll && thread.state == Thread::State::Ready;
    const Site *site = spins ? thread.poll : thread.site;
    std::string what = "in a loop, for memory that no thread will change";
    if (!spins)
      what = "at " + (thread.wait.kind == Wait::Kind::Condition ? thread.condition.describe()
                                                                : describe(thread.wait));
    int64_t agent = &thread - threads.data(), rank = agent / threadsPerBlock;
    Group *group = find_if(groups, [&](const Group &group) {
      return group.rank == rank && group.site == site && group.what == what;
    });
    if (group == groups.end())
      group = &groups.emplace_back(Group{agent % threadsPerBlock, rank, site, what, 0});
    ++group->size;
  }
  std::string message =
      (shared.size() > 1 ? "deadlock in the cluster of block " : "deadlock in block ") +
      grid.describeBlock(firstIndex);
  for (const auto &[first, rank, site, what, size] : groups) {
    message += "\n  thread " + grid.describeThread(first);
    if (shared.size() > 1)
      message += " of block " + grid.describeBlock(firstIndex + rank);
    message += size == 1 ? " waits " : " and " + std::to_string(size - 1) + " more wait ";
    message += what + describeInParentheses(site->location);
  }
  if (exitedThreads > 0)
    message += formatv("\n  {0} of {1} threads have exited", exitedThreads, threads.size());
  return {groups.front().site->location, message};
}

} // namespace tile::sim
