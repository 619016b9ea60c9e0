#include "Block.h"

#include "Barriers.h"
#include "tile/Runtime/KernelOutput.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace tile::sim {

static thread_local Block *currentBlock = nullptr;

Block::Block(const Grid &grid)
    : grid(grid), threads(grid.getThreadCount()), shared(grid.program, grid.launch.sharedBytes),
      ordering(threads.size()), history(ordering, threads.size()), traffic(grid.program, ordering) {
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

void Block::forgetAccesses() {
  traffic.settle();
  ordering.restart();
  history.clear();
}

void Block::start(int64_t index) {
  blockIndex = index;
  startedThreads = exitedThreads = 0;
  shared.reset();
  ordering.reset();
  history.clear();
}

std::optional<Fault> Block::advance() {
  SaveAndRestore scope(currentBlock, this);
  hasSpun = false;
  if (startedThreads == 0)
    startThreads();
  else
    resumeReadyThreads();
  while (!hasEnded() && !fault) {
    Released released = releaseWaits(threads, ordering);
    if (const Thread *thread = released.divergent)
      return blame(*thread, *thread->site,
                   formatv("divergent barrier; thread {0} of its warp waits at another{1}",
                           grid.describeThread(released.divergentFrom - threads.data()),
                           describeInParentheses(released.divergentFrom->site->location)));
    if (released.isWholeBlock)
      forgetAccesses();
    if (deferredFault && (hasSpun || !released.isAny))
      return deferredFault;
    if (hasSpun)
      break;
    if (!released.isAny)
      return describeDeadlock();
    resumeReadyThreads();
  }
  return fault;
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

Fault Block::blame(const Thread &thread, const Site &site, const std::string &what) const {
  return {site.location,
          formatv("thread {0} of block {1}: {2}", grid.describeThread(&thread - threads.data()),
                  grid.describeBlock(blockIndex), what)};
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
    const Thread *first;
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
    std::string what =
        spins ? "in a loop, for memory that no thread will change" : "at " + describe(thread.wait);
    Group *group = find_if(
        groups, [&](const Group &group) { return group.site == site && group.what == what; });
    if (group == groups.end())
      group = &groups.emplace_back(Group{&thread, site, what, 0});
    ++group->size;
  }
  std::string message = "deadlock in block " + grid.describeBlock(blockIndex);
  for (const auto &[first, site, what, size] : groups) {
    message += "\n  thread " + grid.describeThread(first - threads.data());
    message += size == 1 ? " waits " : " and " + std::to_string(size - 1) + " more wait ";
    message += what + describeInParentheses(site->location);
  }
  if (exitedThreads > 0)
    message += formatv("\n  {0} of {1} threads have exited", exitedThreads, threads.size());
  return {groups.front().site->location, message};
}

} // namespace tile::sim
