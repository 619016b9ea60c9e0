// Models of what a warpgroup does around its products: fences, groups, waits and `setmaxnreg`.

#include "Warpgroups.h"

#include "Hooks.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim {

Warpgroup &runInWarpgroup(Block &block, uint32_t site, std::array<uint64_t, 2> operands) {
  unsigned warp = getWarpInGroup(block);
  size_t left = block.getGrid().getThreadCount() - block.getThreadIndex();
  if (left < size_t{Warpgroup::kWarps - warp} * kWarpSize)
    block.fail(block.getSite(site), [] {
      return "an instruction for a whole warpgroup, of which the block has only a part";
    });
  Warpgroup &group = block.getAsyncState().warpgroups[block.getAgent() - (warp * kWarpSize)];
  size_t index = group.counts[warp]++;
  if (index == group.steps.size())
    group.steps.push_back({site, operands});
  if (const Warpgroup::Step &step = group.steps[index];
      step.site != site || step.operands != operands)
    block.fail(block.getSite(site), [&] {
      return formatv("another warp of its warpgroup runs {0} at this point{1}",
                     step.site == site ? "this with other descriptors" : "another instruction",
                     describeInParentheses(block.getSite(step.site).location))
          .str();
    });
  return group;
}

/// Null for all lanes but the first.
static Warpgroup *meetAndRun(Block &block, uint32_t site) {
  return block.meetWholeWarp(site).empty() ? nullptr : &runInWarpgroup(block, site);
}

static void fence(uint32_t site) {
  Block &block = Block::current();
  if (Warpgroup *group = meetAndRun(block, site))
    group->hasFenced[getWarpInGroup(block)] = true;
}

static void commitGroup(uint32_t site) {
  Block &block = Block::current();
  if (meetAndRun(block, site))
    ++getProductQueue(block).committed;
}

static void waitForGroups(uint32_t site, uint64_t pending) {
  Block &block = Block::current();
  if (meetAndRun(block, site))
    block.getOrdering().learn(block.getAgent(), kWarpSize, getProductQueue(block).wait(pending));
}

static uint32_t getProductGroup(uint32_t /*site*/) {
  return getProductQueue(Block::current()).getOpenGroup().time;
}

static void checkAccumulator(uint32_t site, uint32_t group) {
  Block &block = Block::current();
  if (group > getProductQueue(block).waitedFor)
    block.fail(block.getSite(site),
               [] { return "a use of an accumulator before any wait for its wgmma"; });
}

static void failUnfencedProduct(uint32_t site) {
  Block &block = Block::current();
  block.fail(block.getSite(site), [] {
    return "no wgmma.fence stands between this wgmma and a write of one of its registers";
  });
}

template <bool Increases>
static void setRegisters(uint32_t site, uint32_t count) {
  Block &block = Block::current();
  if (Warpgroup *group = meetAndRun(block, site)) {
    int64_t &gained = group->gainedRegisters[getWarpInGroup(block)];
    int64_t launched = block.getGrid().kernel.registers, gain = count - (launched + gained);
    if (launched == 0)
      block.fail(block.getSite(site),
                 [] { return "a setmaxnreg in a kernel whose bounds do not fix its registers"; });
    if (Increases ? gain < 0 : gain > 0)
      block.fail(block.getSite(site), [&] {
        return formatv("a setmaxnreg.{0} from {1} registers to {2}", Increases ? "inc" : "dec",
                       launched + gained, count)
            .str();
      });
    int64_t &spare = block.getAsyncState().spareRegisters[block.getRank()];
    auto describe = [&] {
      return formatv("a setmaxnreg for {0} more registers, of which the block has {1} to spare",
                     gain, spare)
          .str();
    };
    block.waitUntil(block.getSite(site), {[&] { return gain <= spare; }, describe});
    spare -= gain;
    gained += gain;
  }
  (void)block.meetWholeWarp(site);
}

llvm::ArrayRef<HostSymbol> getWarpgroupHooks() {
  static const std::array hooks = {
      HostSymbol::of(kGetProductGroup, &getProductGroup),
      HostSymbol::of(kCheckAccumulator, &checkAccumulator),
      HostSymbol::of(kFailUnfencedProduct, &failUnfencedProduct),
      HostSymbol::of("tile.sim.nvvm.wgmma.fence.sync.aligned", &fence),
      HostSymbol::of("tile.sim.nvvm.wgmma.commit_group.sync.aligned", &commitGroup),
      HostSymbol::of("tile.sim.nvvm.wgmma.wait_group.sync.aligned", &waitForGroups),
      HostSymbol::of("tile.sim.nvvm.setmaxnreg.inc.sync.aligned.u32", &setRegisters<true>),
      HostSymbol::of("tile.sim.nvvm.setmaxnreg.dec.sync.aligned.u32", &setRegisters<false>),
  };
  return hooks;
}

} // namespace tile::sim
