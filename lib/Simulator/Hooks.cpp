#include "Hooks.h"

#include "Block.h"
#include "DebugCalls.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim {

static void checkAccess(Block &block, const Site &site, uintptr_t address, bool isInBounds,
                        llvm::function_ref<std::string()> describePlace) {
  const Access &access = site.access;
  if (isInBounds && (address & (access.alignment - 1)) == 0)
    return;
  block.fail(site, [&] {
    std::string text =
        formatv("{0} {1}-byte {2} at {3}", isInBounds ? "misaligned" : "out-of-bounds",
                access.bytes, access.kind, describePlace());
    if (isInBounds)
      text += formatv("; the address is {0} past a multiple of {1}", address % access.alignment,
                      access.alignment);
    return text;
  });
}

static void checkGlobalAccess(uint32_t siteIndex, uintptr_t address) {
  Block &block = Block::current();
  const Site &site = block.getSite(siteIndex);
  const GlobalMemory &memory = block.getGrid().memory;
  checkAccess(block, site, address, memory.isInBounds(site.access, address),
              [&] { return memory.describe(site.access, address); });
}

static void checkAccessWithin(uint32_t siteIndex, uintptr_t address, const char *what,
                              uintptr_t begin, uint64_t bytes) {
  Block &block = Block::current();
  const Site &site = block.getSite(siteIndex);
  uint64_t offset = address - begin;
  bool isInBounds = offset < bytes && site.access.bytes <= bytes - offset;
  checkAccess(block, site, address, isInBounds, [&] {
    return formatv("byte {0} of {1} of {2} bytes", static_cast<int64_t>(offset), what, bytes).str();
  });
}

static void checkObjectAccess(uint32_t site, uintptr_t address, uintptr_t object, uint64_t bytes) {
  checkAccessWithin(site, address, "a variable", object, bytes);
}

static void *getSharedMemory(uint32_t /*site*/) { return Block::current().getSharedMemory(); }

static void checkSharedAccess(uint32_t site, uintptr_t address) {
  checkAccessWithin(site, address, "a shared memory",
                    reinterpret_cast<uintptr_t>(getSharedMemory(site)),
                    Block::current().getGrid().launch.sharedBytes);
}

static void fail(uint32_t site, llvm::function_ref<std::string()> describeFault) {
  Block &block = Block::current();
  block.fail(block.getSite(site), describeFault);
}

static void checkDivision(uint32_t site, uint32_t isUndefined) {
  if (isUndefined != 0)
    fail(site, [] { return "an integer division by zero, or one that overflows"; });
}

static void trap(uint32_t site) {
  fail(site, [] { return "a trap"; });
}

template <unsigned Axis>
static int32_t readThreadIndex(uint32_t /*site*/) {
  const Block &block = Block::current();
  return getCoordinate(block.getThreadIndex(), block.getGrid().launch.threads, Axis);
}

template <unsigned Axis>
static int32_t readBlockIndex(uint32_t /*site*/) {
  const Block &block = Block::current();
  return getCoordinate(block.getIndex(), block.getGrid().launch.grid, Axis);
}

template <unsigned Axis>
static int32_t readBlockExtent(uint32_t /*site*/) {
  return Block::current().getGrid().launch.threads[Axis];
}

template <unsigned Axis>
static int32_t readGridExtent(uint32_t /*site*/) {
  return Block::current().getGrid().launch.grid[Axis];
}

static uint32_t readLane(uint32_t /*site*/) { return Block::current().getLane(); }

static uint32_t readWarpSize(uint32_t /*site*/) { return kWarpSize; }

/// Simulated launches never overlap, so there is nothing to wait for or to start early.
static void orderLaunches(uint32_t /*site*/) {}

/// There is no cache, and a prefetch faults at no address.
static void prefetch(uint32_t /*site*/, const void * /*address*/) {}

static llvm::ArrayRef<HostSymbol> getBasicHooks() {
  static const std::array hooks = {
      HostSymbol::of(kCheckGlobalAccess, &checkGlobalAccess),
      HostSymbol::of(kCheckObjectAccess, &checkObjectAccess),
      HostSymbol::of(kCheckSharedAccess, &checkSharedAccess),
      HostSymbol::of(kGetSharedMemory, &getSharedMemory),
      HostSymbol::of(kCheckDivision, &checkDivision),
      HostSymbol::of(kPrint, &print),
      HostSymbol::of(kReportAssertion, &reportAssertion),
      HostSymbol::of(kFailAssertion, &failAssertion),
      HostSymbol::of("tile.sim.trap", &trap),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.tid.x", &readThreadIndex<0>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.tid.y", &readThreadIndex<1>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.tid.z", &readThreadIndex<2>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.ctaid.x", &readBlockIndex<0>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.ctaid.y", &readBlockIndex<1>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.ctaid.z", &readBlockIndex<2>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.ntid.x", &readBlockExtent<0>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.ntid.y", &readBlockExtent<1>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.ntid.z", &readBlockExtent<2>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.nctaid.x", &readGridExtent<0>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.nctaid.y", &readGridExtent<1>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.nctaid.z", &readGridExtent<2>),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.laneid", &readLane),
      HostSymbol::of("tile.sim.nvvm.read.ptx.sreg.warpsize", &readWarpSize),
      HostSymbol::of("tile.sim.nvvm.griddepcontrol.launch.dependents", &orderLaunches),
      HostSymbol::of("tile.sim.nvvm.griddepcontrol.wait", &orderLaunches),
      HostSymbol::of("tile.sim.nvvm.prefetch.global.L2", &prefetch),
  };
  return hooks;
}

llvm::ArrayRef<HostSymbol> getHooks() {
  static const std::vector<HostSymbol> hooks = [] {
    std::vector<HostSymbol> all;
    for (auto part : {getBasicHooks(), getApproximationHooks(), getCooperationHooks()})
      llvm::append_range(all, part);
    return all;
  }();
  return hooks;
}

} // namespace tile::sim
