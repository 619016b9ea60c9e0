#include "Hooks.h"

#include "Block.h"
#include "DebugCalls.h"

namespace tile::sim {

static void fail(uint32_t site, llvm::function_ref<std::string()> describeFault) {
  Block &block = Block::current();
  block.fail(block.getSite(site), describeFault);
}

static void checkDivision(uint32_t site, uint32_t isUndefined) {
  if (isUndefined != 0)
    fail(site, [] { return "an integer division by zero, or one that overflows"; });
}

static void noteChange(uint32_t /*site*/, uint32_t hasChanged) {
  if (hasChanged != 0)
    Block::current().getProgress().note();
}

static void spin(uint32_t site, uint32_t hasComeRound) {
  Block &block = Block::current();
  if (hasComeRound != 0)
    block.spin(block.getSite(site));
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

/// Each digit of the selector picks one of eight bytes, or with its top bit that byte's sign.
static uint32_t permuteBytes(uint32_t /*site*/, uint32_t low, uint32_t high, uint32_t selector) {
  uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (unsigned place = 0; place < 4; ++place, selector >>= 4) {
    uint32_t byte = bytes >> (selector & 7) * 8 & 0xFF;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xFF : byte) << place * 8;
  }
  return result;
}

static llvm::ArrayRef<HostSymbol> getBasicHooks() {
  static const std::array hooks = {
      HostSymbol::of(kNoteChange, &noteChange),
      HostSymbol::of(kSpin, &spin),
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
      HostSymbol::of("tile.sim.nvvm.prmt", &permuteBytes),
      HostSymbol::of("tile.sim.nvvm.prefetch.global.L2", &prefetch),
      HostSymbol::of("tile.sim.nvvm.prefetch.tensormap.p0", &prefetch),
  };
  return hooks;
}

llvm::ArrayRef<HostSymbol> getHooks() {
  static const std::vector<HostSymbol> hooks = [] {
    std::vector<HostSymbol> all;
    for (auto part :
         {getBasicHooks(), getApproximationHooks(), getAsyncCopyHooks(), getClusterHooks(),
          getCooperationHooks(), getFloat8Hooks(), getMatrixHooks(), getMBarrierHooks(),
          getMemoryHooks(), getTensorCoreHooks(), getWarpgroupHooks()})
      llvm::append_range(all, part);
    return all;
  }();
  return hooks;
}

} // namespace tile::sim
