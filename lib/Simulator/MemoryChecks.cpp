// The checks that go before each access, and the models of fences.

#include "Block.h"
#include "Hooks.h"
#include "llvm/Support/FormatVariadic.h"

#include <atomic>
#include <bit>

using llvm::formatv;

namespace tile::sim {

using DescribePlace = llvm::function_ref<std::string()>;

static void checkAddress(Block &block, const Site &site, uintptr_t address, bool isInBounds,
                         DescribePlace describePlace) {
  const Access &access = site.access;
  if (!isInBounds || (address & (access.alignment - 1)) != 0)
    block.fail(site, [&] {
      std::string text =
          formatv("{0} {1}-byte {2} at {3}", isInBounds ? "misaligned" : "out-of-bounds",
                  access.bytes, access.name, describePlace());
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
  std::string text =
      formatv("thread {0}'s {1}", block.getGrid().describeThread(rival.agent), site.access.name);
  if (site.access.buffer && site.access.buffer != access.buffer)
    text += " in " + block.getSharedMemory().nameBuffer(*site.access.buffer);
  return text + describeInParentheses(site.location);
}

static bool mayOrder(const Block &block, const Access &access) {
  return isAtomic(access.kind) && block.getGrid().program.ordersThreads;
}

static void checkRace(Block &block, const Site &site, uintptr_t address,
                      AccessHistory::MayOverwrite mayOverwrite, DescribePlace describePlace) {
  const Access &access = site.access;
  auto thread = static_cast<Agent>(block.getThreadIndex());
  if (access.reads && mayOrder(block, access))
    block.getOrdering().acquire(thread, address, !access.acquires);
  if (std::optional<Rival> rival = block.getHistory().add(thread, site, address, mayOverwrite))
    block.fail(site, [&] {
      return formatv("race between a {0}-byte {1} at {2} and {3}", access.bytes, access.name,
                     describePlace(), describeRival(block, access, *rival))
          .str();
    });
}

/// Comes last, so that what is released includes the access itself.
static void release(Block &block, const Access &access, uintptr_t address) {
  if (isWrite(access.kind) && mayOrder(block, access))
    block.getOrdering().release(block.getThreadIndex(), address, !access.releases);
}

static void checkGlobalAccess(uint32_t siteIndex, uintptr_t address) {
  Block &block = Block::current();
  const Site &site = block.getSite(siteIndex);
  const Grid &grid = block.getGrid();
  auto describePlace = [&] { return grid.memory.describe(site.access, address); };
  checkAddress(block, site, address, grid.memory.isInBounds(site.access, address), describePlace);
  if (!grid.memory.mayBeWritten(address, site.access.bytes))
    return;
  // Where one op stores several values to one address, any one of them may stay.
  checkRace(block, site, address, [](uintptr_t) { return true; }, describePlace);
  block.getTraffic().add(block.getThreadIndex(), siteIndex,
                         {address, address + site.access.bytes, block.getIndex(), site.op});
  release(block, site.access, address);
}

static void checkSharedAccess(uint32_t siteIndex, uintptr_t address, const std::byte *stored) {
  Block &block = Block::current();
  const Site &site = block.getSite(siteIndex);
  const Access &access = site.access;
  SharedMemory &memory = block.getSharedMemory();
  auto describePlace = [&] { return memory.describe(access, block.getThreadIndex(), address); };
  auto [begin, size] = memory.getWindow(access, block.getThreadIndex());
  checkAddress(block, site, address, isWithin(address, access.bytes, begin, size), describePlace);
  auto isSameValue = [&](uintptr_t byte) {
    return *std::bit_cast<const std::byte *>(byte) == stored[byte - address];
  };
  checkRace(block, site, address, isSameValue, describePlace);
  if (std::optional<uintptr_t> byte =
          access.reads ? memory.findUninitialized(access, address) : std::nullopt)
    block.failUnlessRace(site, [&] {
      return formatv("uninitialized {0}-byte {1} at {2}; {3}", access.bytes, access.name,
                     memory.describe(access, block.getThreadIndex(), *byte),
                     memory.explainUninitialized(*byte))
          .str();
    });
  if (isWrite(access.kind))
    memory.noteWrite(access, address);
  release(block, access, address);
}

static void checkObjectAccess(uint32_t siteIndex, uintptr_t address, uintptr_t object,
                              uint64_t bytes) {
  Block &block = Block::current();
  const Site &site = block.getSite(siteIndex);
  checkAddress(block, site, address, isWithin(address, site.access.bytes, object, bytes), [&] {
    return formatv("byte {0} of a variable of {1} bytes", static_cast<int64_t>(address - object),
                   bytes)
        .str();
  });
}

static void *getSharedMemory(uint32_t /*site*/) {
  return Block::current().getSharedMemory().data();
}

static void orderAtFence(bool acquires, bool releases) {
  Block &block = Block::current();
  if (block.getGrid().program.ordersThreads)
    block.getOrdering().fence(block.getThreadIndex(), acquires, releases);
}

static void fence(uint32_t site) {
  const Access &access = Block::current().getSite(site).access;
  orderAtFence(access.acquires, access.releases);
}

static void memoryBarrier(uint32_t /*site*/) { orderAtFence(true, true); }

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
  };
  return hooks;
}

} // namespace tile::sim
