// The checks that go before each access, and the models of fences.

#include "MemoryChecks.h"

#include "Hooks.h"
#include "MBarriers.h"
#include "llvm/Support/FormatVariadic.h"

#include <atomic>
#include <bit>

using llvm::formatv;

namespace tile::sim {

using DescribePlace = llvm::function_ref<std::string(uintptr_t address)>;

static void checkAddress(Block &block, const Site &site, const Access &access, uintptr_t address,
                         bool isInBounds, DescribePlace describePlace) {
  if (!isInBounds || (address & (access.alignment - 1)) != 0)
    block.fail(site, [&] {
      std::string text =
          formatv("{0} {1}-byte {2} at {3}", isInBounds ? "misaligned" : "out-of-bounds",
                  access.bytes, access.name, describePlace(address));
      if (isInBounds)
        text += formatv("; the address is {0} past a multiple of {1}", address % access.alignment,
                        access.alignment);
      return text;
    });
  if (block.getGrid().program.spins && isWrite(access.kind))
    block.getProgress().watchWrite(address, access.bytes);
}

static bool isWithin(uintptr_t address, uint64_t bytes, uintptr_t begin, uint64_t size) {
  uint64_t offset = address - begin;
  return offset < size && bytes <= size - offset;
}

static std::string describeRival(Block &block, const Access &access, Rival rival) {
  const Site &site = block.getSite(rival.op);
  std::string text = formatv("{0}'s {1}", block.describeAgent(rival.agent), site.access.name);
  if (site.access.buffer && site.access.buffer != access.buffer)
    text += " in " + block.getSharedMemory().nameBuffer(*site.access.buffer);
  text += describeInParentheses(site.location);
  if (rival.lacksFence)
    return text + "; no proxy fence stands between them";
  if (block.getAsyncState().getThread(rival.agent) != rival.agent)
    return text + "; no wait for that stands between them";
  return text;
}

static void checkRace(Block &block, const Attempt &attempt, uintptr_t address, Path fence,
                      AccessHistory::MayOverwrite mayOverwrite, DescribePlace describePlace) {
  const Site &site = block.getSite(attempt.site);
  const Access &access = attempt.access;
  if (!isAtomic(access.kind))
    block.getThread().lastAccess = block.getAccessor().end.time;
  if (std::optional<Rival> rival =
          block.getHistory().add(attempt.accessor, site, address, access.bytes,
                                 access.isInAsyncProxy ? fence : Path::Any, mayOverwrite))
    block.fail(site, [&] {
      // The start of a whole box would say little.
      uintptr_t place = access.isInAsyncProxy ? rival->address : address;
      return formatv("race between a {0}-byte {1} at {2} and {3}", access.bytes, access.name,
                     describePlace(place), describeRival(block, access, *rival))
          .str();
    });
}

void checkGlobal(Block &block, const Attempt &attempt, uintptr_t address) {
  const Site &site = block.getSite(attempt.site);
  const Access &access = attempt.access;
  const GlobalMemory &memory = block.getGrid().memory;
  auto describePlace = [&](uintptr_t place) { return memory.describe(access, place); };
  checkAddress(block, site, access, address, memory.isInBounds(access, address), describePlace);
  if (!memory.mayBeWritten(address, access.bytes))
    return;
  // Where one op stores several values to one address, any one of them may stay.
  checkRace(
      block, attempt, address, Path::GlobalFence, [](uintptr_t) { return true; }, describePlace);
  block.getTraffic().add(attempt.accessor, attempt.site,
                         {address, address + access.bytes, block.getFirstIndex(), site.op});
}

std::string describeShared(Block &block, unsigned rank, const Access &access, uintptr_t address) {
  std::string text = block.getSharedMemory(rank).describe(access, block.getThreadIndex(), address);
  if (rank != block.getRank())
    text += " in block " + block.getGrid().describeBlock(block.getFirstIndex() + rank);
  return text;
}

void checkShared(Block &block, const Attempt &attempt, unsigned rank, uintptr_t address,
                 const std::byte *stored) {
  const Site &site = block.getSite(attempt.site);
  const Access &access = attempt.access;
  SharedMemory &memory = block.getSharedMemory(rank);
  auto describePlace = [&](uintptr_t place) { return describeShared(block, rank, access, place); };
  auto [begin, size] = memory.getWindow(access, access.buffer ? block.getThreadIndex() : 0);
  bool isInBounds = isWithin(address, access.bytes, begin, size) &&
                    (access.buffer || memory.isInOneBuffer(address, access.bytes));
  checkAddress(block, site, access, address, isInBounds, describePlace);
  auto isSameValue = [&](uintptr_t byte) {
    return stored && *std::bit_cast<const std::byte *>(byte) == stored[byte - address];
  };
  checkRace(block, attempt, address, Path::SharedFence, isSameValue, describePlace);
  if (std::optional<uintptr_t> byte =
          access.reads ? memory.findUninitialized(access, address) : std::nullopt)
    block.failUnlessRace(site, [&] {
      return formatv("uninitialized {0}-byte {1} at {2}; {3}", access.bytes, access.name,
                     describePlace(*byte), memory.explainUninitialized(*byte))
          .str();
    });
  if (isWrite(access.kind))
    memory.noteWrite(access, address);
}

/// Runs the check of a load, a store or an atomic between what it acquires and what it releases.
static void checkInOrder(uint32_t site, uintptr_t address,
                         llvm::function_ref<void(Block &, const Attempt &)> check) {
  Block &block = Block::current();
  const Access &access = block.getSite(site).access;
  bool mayOrder = isAtomic(access.kind) && block.getGrid().program.ordersThreads;
  if (mayOrder && access.reads)
    block.getOrdering().acquire(block.getAgent(), address, !access.acquires);
  check(block, {site, access, block.getAccessor()});
  if (mayOrder && isWrite(access.kind))
    block.getOrdering().release(block.getAgent(), address, !access.releases);
}

static void checkGlobalAccess(uint32_t site, uintptr_t address) {
  checkInOrder(site, address,
               [&](Block &block, const Attempt &attempt) { checkGlobal(block, attempt, address); });
}

static void checkSharedAccess(uint32_t site, uintptr_t address, const std::byte *stored) {
  checkInOrder(site, address, [&](Block &block, const Attempt &attempt) {
    checkShared(block, attempt, block.getRank(), address, stored);
  });
}

static void checkObjectAccess(uint32_t siteIndex, uintptr_t address, uintptr_t object,
                              uint64_t bytes) {
  Block &block = Block::current();
  const Site &site = block.getSite(siteIndex);
  checkAddress(block, site, site.access, address,
               isWithin(address, site.access.bytes, object, bytes), [&](uintptr_t place) {
                 return formatv("byte {0} of a variable of {1} bytes",
                                static_cast<int64_t>(place - object), bytes)
                     .str();
               });
}

static uintptr_t getSharedMemory(uint32_t /*site*/) {
  return Block::current().getSharedMemory().getBase();
}

static void orderAtFence(bool acquires, bool releases) {
  Block &block = Block::current();
  if (block.getGrid().program.ordersThreads)
    block.getOrdering().fence(block.getAgent(), acquires, releases);
}

static void fence(uint32_t site) {
  const Access &access = Block::current().getSite(site).access;
  orderAtFence(access.acquires, access.releases);
}

static void memoryBarrier(uint32_t /*site*/) { orderAtFence(true, true); }

template <Path... Paths>
static void fenceProxies(uint32_t /*site*/) {
  Block &block = Block::current();
  (block.getOrdering().fenceProxies(block.getAgent(), Paths), ...);
  if (((Paths == Path::SharedFence) || ...))
    showMBarriersToCopyEngine(block);
}

static float addFloatInGlobalMemory(uint32_t /*site*/, float *address, float value) {
  std::atomic_ref<float> cell(*address);
  float old = cell.load();
  while (
      !cell.compare_exchange_weak(old, flushSubnormal(flushSubnormal(old) + flushSubnormal(value))))
    ;
  return old;
}

llvm::ArrayRef<HostSymbol> getMemoryHooks() {
  static const std::array hooks = {
      HostSymbol::of(kCheckGlobalAccess, &checkGlobalAccess),
      HostSymbol::of(kCheckObjectAccess, &checkObjectAccess),
      HostSymbol::of(kCheckSharedAccess, &checkSharedAccess),
      HostSymbol::of(kGetSharedMemory, &getSharedMemory),
      HostSymbol::of(kFence, &fence),
      HostSymbol::of(kAddFloatInGlobalMemory, &addFloatInGlobalMemory),
      HostSymbol::of("tile.sim.nvvm.membar.cta", &memoryBarrier),
      HostSymbol::of("tile.sim.nvvm.membar.gl", &memoryBarrier),
      HostSymbol::of("tile.sim.nvvm.membar.sys", &memoryBarrier),
      HostSymbol::of("tile.sim.nvvm.fence.proxy.async",
                     &fenceProxies<Path::SharedFence, Path::GlobalFence>),
      HostSymbol::of("tile.sim.nvvm.fence.proxy.async.global", &fenceProxies<Path::GlobalFence>),
      HostSymbol::of("tile.sim.nvvm.fence.proxy.async.shared_cta",
                     &fenceProxies<Path::SharedFence>),
      HostSymbol::of("tile.sim.nvvm.fence.proxy.async.shared_cluster",
                     &fenceProxies<Path::SharedFence>),
  };
  return hooks;
}

} // namespace tile::sim
