// Chooses how many threads run a block, and writes that as IR.
//
//     tile.grid (%block) in (%n) threads(%c256) { body }
//
// becomes, where 32 threads are enough,
//
//     tile.grid (%block) in (%n) threads(%c32) {
//       tile.group (%g) in 1 of 32 threads mergeable { body }
//     }

#include "../Gemm/Units.h"
#include "../IndexBuilder.h"
#include "../Waiting.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Analysis/Lifetimes.h"
#include "tile/Target/Architecture.h"
#include "tile/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_PLANPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using ::tile::Architecture;

/// Larger tiles give each thread more iterations instead of taking more threads.
constexpr int64_t kMaxGroupThreads = 256;
/// A fragment cannot be cut into chunks, so past this many elements a thread it does take more.
constexpr int64_t kMaxFragmentShare = 32;
/// The bytes of fragments that a thread should hold at one time, so that an SM fits many threads.
constexpr int64_t kThreadFragmentBytes = 256;
/// A short row is cheap to exchange, so it can afford more threads.
constexpr int64_t kShortRowElements = 256;
constexpr int64_t kShortRowShare = 16;
/// A long row has enough threads as it is.
constexpr int64_t kLongRowElements = 4096;
constexpr int64_t kLongRowShare = 64;
/// The elements of a typical vector.
constexpr int64_t kRunElements = 8;
/// About how many threads a large GPU holds at once.
constexpr int64_t kResidentThreads = 1 << 18;

/// The product of constant extents; nothing if one is known only at run time.
std::optional<int64_t> countPoints(ValueRange extents) {
  uint64_t count = 1;
  for (Value extent : extents) {
    std::optional<int64_t> constant = getConstantIntValue(extent);
    if (!constant)
      return std::nullopt;
    count = llvm::SaturatingMultiply<uint64_t>(count, std::max<int64_t>(*constant, 1));
  }
  return std::min<uint64_t>(count, INT32_MAX);
}

int64_t chooseThreads(ParallelOp loop, GridOp grid, int64_t hint) {
  std::optional<int64_t> iterations = countPoints(loop.getExtents());
  if (!iterations)
    return kDefaultThreads;
  LoopProfile profile = LoopProfile::of(loop, Masks::Ignored);
  int64_t threads = llvm::divideCeilSigned(*iterations, profile.idealIterations);
  // Long iterations need their threads more than wide accesses, unless the GPU is full anyway.
  if (profile.hasInnerLoop &&
      countPoints(grid.getExtents()).value_or(1) * threads < kResidentThreads)
    threads = std::max(threads, std::min(hint, *iterations));
  threads = std::min(threads, kMaxGroupThreads);
  return collectFragments(loop).empty() ? threads
                                        : std::max(threads, *iterations / kMaxFragmentShare);
}

/// Each exchange costs every thread the same, so threads that reduce a tile take large shares of
/// it.
int64_t chooseReducingThreads(int64_t elements, int64_t liveBytes, const Architecture &arch) {
  int64_t runs = llvm::divideCeilSigned(elements, kRunElements);
  int64_t share = elements > kLongRowElements ? kLongRowShare : kMaxFragmentShare;
  if (elements <= kShortRowElements)
    share = kShortRowShare;
  int64_t ideal = std::max(std::min(liveBytes / kThreadFragmentBytes, runs),
                           llvm::divideCeilSigned(elements, share));
  if (ideal <= arch.warpSize || ideal > arch.maxThreadsPerBlock)
    return ideal;
  // Of the nearby numbers of warps, the one that leaves the least padding. A tie goes to more.
  auto countPlaces = [&](int64_t threads) {
    return std::pair(llvm::divideCeilSigned(runs, threads) * threads,
                     std::abs(2 * (threads - ideal) - 1));
  };
  int64_t best = arch.warpSize * llvm::divideCeilSigned(ideal, arch.warpSize);
  for (int64_t threads = arch.warpSize;
       threads <= std::min<int64_t>(ideal * 3 / 2, arch.maxThreadsPerBlock);
       threads += arch.warpSize)
    if (threads >= ideal * 2 / 3 && countPlaces(threads) < countPlaces(best))
      best = threads;
  return best;
}

/// A group is a power of two within a warp, or whole warps, so that it has a barrier of its own.
int64_t chooseGroupSize(GridOp grid, int64_t hint, const Architecture &arch) {
  if (std::optional<int64_t> forProducts = chooseProductThreads(grid, hint, arch))
    return *forProducts;
  int64_t reduced = 0, threads = 1;
  grid.walk([&](Operation *op) {
    if (std::optional<Collective> collective = Collective::of(op))
      reduced = std::max(reduced, countElements(collective->getShape()));
  });
  if (reduced != 0)
    threads = chooseReducingThreads(reduced, countLiveBytes(grid), arch);
  for (ParallelOp loop : collectBlockWideLoops(grid))
    if (countPoints(loop.getExtents()).value_or(INT64_MAX) > reduced)
      threads = std::max(threads, chooseThreads(loop, grid, hint));
  if (threads <= arch.warpSize)
    return static_cast<int64_t>(llvm::PowerOf2Ceil(threads));
  return std::min<int64_t>(llvm::divideCeilSigned(threads, arch.warpSize) * arch.warpSize,
                           arch.maxThreadsPerBlock);
}

GroupOp wrapInGroup(GridOp grid, int64_t threads) {
  IndexBuilder builder(grid);
  grid.getThreadsMutable().assign(builder.constant(threads));
  auto group = GroupOp::create(builder, 1, threads);
  moveBody(grid.getBody(), group.getBody());
  group->moveBefore(grid.getBody()->getTerminator());
  return group;
}

struct PlanPass : impl::PlanPassBase<PlanPass> {
  using Base::Base;

  void runOnOperation() override {
    const Architecture *target = ::tile::findArchitecture(arch.getValue());
    if (!target || (schedule != "auto" && schedule != "exact")) {
      emitError(getOperation().getLoc())
          << (target ? "unknown schedule '" + schedule + "': use auto or exact"
                     : ::tile::describeUnknownArchitecture(arch.getValue()));
      return signalPassFailure();
    }
    getOperation().walk([&](KernelOp kernel) {
      if (!getGroup(kernel) && failed(plan(kernel, *target)))
        signalPassFailure();
    });
  }

  LogicalResult plan(KernelOp kernel, const Architecture &target) {
    GridOp grid = kernel.getGrid();
    Location loc = grid.getLoc();
    std::optional<int64_t> hint =
        grid.getThreads() ? getConstantIntValue(grid.getThreads()) : kDefaultThreads;
    if (!hint)
      return emitError(loc) << "the thread count must be known at compile time";
    // Binding a parameter may have made the count invalid.
    if (failed(grid.verify()))
      return failure();

    bool isExact = schedule == "exact";
    if (isExact && *hint > target.maxThreadsPerBlock)
      return emitError(loc) << "the exact schedule keeps the block's " << *hint << " threads, but "
                            << StringRef(target.name) << " allows at most "
                            << target.maxThreadsPerBlock << "; use fewer, or the auto schedule";
    GroupOp group = wrapInGroup(grid, isExact ? *hint : chooseGroupSize(grid, *hint, target));
    // A kernel that waits may rely on which blocks the GPU holds at once, and in what order.
    group.setMergeable(!isExact && !mayWaitForBlocks(grid));
    remark::passed(loc, remark::RemarkOpts::name("schedule").category("tile"))
        << remark::add("a block written for {0} threads runs on {1}", *hint, group.getSize());
    return success();
  }
};

} // namespace
} // namespace mlir::tilec
