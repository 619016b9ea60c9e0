// Chooses the physical grid.
//
//     tile.grid (%block) in (%n) threads(%c32) {
//       tile.group (%g) in 1 of 32 threads mergeable { body }
//     }
//
// becomes
//
//     tile.grid (%physical) in (ceildiv(%n, 8)) threads(%c256) {
//       tile.group (%g) in 8 of 32 threads {
//         %block = %physical * 8 + %g
//         scf.if %block < %n { body }
//       }
//     }
//
// Merged blocks run in separate groups, not in lockstep, so any body can be merged.

#include "BlockNumbers.h"
#include "tile/Transforms/Lowering.h"
#include "tile/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_MERGEBLOCKSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// A smaller physical block leaves memory idle, because the GPU cannot start blocks fast enough.
constexpr int64_t kBlockThreads = 256;
/// Threads that reduce a tile each do several times the work.
constexpr int64_t kReducingBlockThreads = 128;
/// Blocks that run long start seldom, so they stay small enough to spread over all SMs.
constexpr int64_t kLongBlockThreads = 64;
constexpr int64_t kLongLoopTrips = 8;
/// Merged blocks share memory only up to here, so that several physical blocks fit an SM.
constexpr int64_t kMaxMergedSharedBytes = 16 << 10;

int64_t chooseCount(GroupOp group) {
  // Only the first group's shared memory is aligned as warpgroups need it.
  auto stopAtWarpgroups = [](GemmOp gemm) {
    return gemm.getUnit() == MatrixUnit::Warpgroups ? WalkResult::interrupt()
                                                    : WalkResult::advance();
  };
  if (group.walk(stopAtWarpgroups).wasInterrupted())
    return 1;
  int64_t threads = kBlockThreads, size = group.getThreads();
  group.walk([&](Operation *op) {
    if (Collective::of(op))
      threads = std::min(threads, std::max(kReducingBlockThreads / size, int64_t{1}) * size);
    if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
      if (std::optional<APInt> trips = loop.getStaticTripCount();
          !trips || trips->uge(kLongLoopTrips))
        threads = kLongBlockThreads;
  });
  int64_t fitting = kMaxMergedSharedBytes / std::max<int64_t>(getSharedBytes(group), 1);
  return std::clamp<int64_t>(fitting, 1, llvm::divideCeilSigned(threads, size));
}

/// Numbers the logical blocks along one axis, and gives `count` of them to each physical block.
void merge(GroupOp single, int64_t count) {
  auto logical = cast<GridOp>(single->getParentOp());
  int64_t size = single.getThreads();
  IndexBuilder builder(logical);
  ValueRange extents = logical.getExtents();
  Value total = countBlocks(builder, extents);
  if (count > 1)
    total = builder.createOrFold<arith::CeilDivSIOp>(total, builder.constant(count));
  auto physical = GridOp::create(builder, ValueRange(total), builder.constant(count * size));
  GridOp::ensureTerminator(physical.getRegion(), builder, logical.getLoc());
  Value block = physical.getRegion().addArgument(builder.getIndexType(), logical.getLoc());

  builder.setInsertionPointToStart(physical.getBody());
  auto group = GroupOp::create(builder, count, size);
  builder.setInsertionPointToStart(group.getBody());
  Value rest = count == 1 ? block : builder.add(builder.mul(block, count), group.getIndex());

  SmallVector<Value> indices;
  Value exists = locateBlock(builder, rest, extents, indices);
  auto branch = scf::IfOp::create(builder, exists);
  builder.setInsertionPoint(branch);
  IRRewriter rewriter(single);
  dissolve(rewriter, single, single, builder.constant(0));
  moveBody(logical.getBody(), branch.thenBlock());
  for (auto [argument, index] : llvm::zip(logical.getRegion().getArguments(), indices))
    argument.replaceAllUsesWith(index);
  logical.erase();
}

struct MergeBlocksPass : impl::MergeBlocksPassBase<MergeBlocksPass> {
  void runOnOperation() override {
    getOperation().walk([](KernelOp kernel) {
      GroupOp group = getGroup(kernel);
      if (!group || !group.getMergeable() || group.getCount() != 1 || group.getDistributed())
        return;
      int64_t count = chooseCount(group);
      if (count > 1)
        remark::passed(group.getLoc(), remark::RemarkOpts::name("schedule").category("tile"))
            << remark::add("{0} blocks are merged into each physical block", count);
      merge(group, count);
    });
  }
};

} // namespace
} // namespace mlir::tilec
