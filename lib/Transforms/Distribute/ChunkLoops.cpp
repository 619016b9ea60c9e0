// Cuts a loop that is too large to unroll, or of unknown size, into static chunks.
//
//     tile.parallel (%i) in (%n) { body(%i) }
//
// becomes
//
//     scf.for %start = 0 to %n step 1024 {
//       tile.parallel (%i) in (1024) { tile.guard (%start + %i < %n) { body(%start + %i) } }
//     }
//
// The chunks are independent, so this runs after barriers are placed. It runs before tails are
// split, so that only the last chunk of a long row is masked.

#include "../IndexBuilder.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_CHUNKLOOPSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// Keeps the fastest axes whole while they fit.
SmallVector<int64_t> chooseChunk(ParallelOp loop, int64_t threads) {
  LoopProfile profile = LoopProfile::of(loop, Masks::Ignored);
  SmallVector<int64_t> chunk = loop.getShape();
  int64_t room = threads * profile.maxIterations, unrolled = threads * profile.idealIterations;
  for (int axis : profile.order) {
    if (ShapedType::isDynamic(chunk[axis]) || chunk[axis] > room) {
      chunk[axis] = std::max<int64_t>(unrolled, 1);
      room = unrolled = 1;
    } else if (chunk[axis] != 0) {
      room /= chunk[axis];
      unrolled /= chunk[axis];
    }
  }
  return chunk;
}

/// A rotation takes a loop's own index, which a chunk's is not.
void expandRotations(ParallelOp loop, unsigned axis) {
  while (RotateOp rotation = findRotation(loop, axis)) {
    IndexBuilder builder(rotation);
    Value moved = builder.sub(rotation.getIndex(), rotation.getSkew());
    Value wrapped = builder.add(moved, static_cast<int64_t>(rotation.getExtent()));
    rotation.replaceAllUsesWith(
        builder.select(builder.less(moved, builder.constant(0)), wrapped, moved));
    rotation.erase();
  }
}

void cut(ParallelOp loop, ArrayRef<int64_t> chunk) {
  IndexBuilder builder(loop);
  SmallVector<int64_t> shape = loop.getShape();
  SmallVector<Value> starts, sizes;
  for (auto [extent, whole, size] : llvm::zip(loop.getExtents(), shape, chunk)) {
    sizes.push_back(builder.constant(size));
    starts.emplace_back();
    if (whole == size)
      continue;
    auto serial = scf::ForOp::create(builder, builder.constant(0), extent, sizes.back());
    starts.back() = serial.getInductionVar();
    builder.setInsertionPointToStart(serial.getBody());
  }

  auto piece = ParallelOp::create(builder, sizes);
  builder.setInsertionPointToStart(piece.getBody());
  Value inside;
  for (auto [axis, start] : llvm::enumerate(starts)) {
    Value index = piece.getIndices()[axis];
    if (start) {
      expandRotations(loop, axis);
      index = builder.add(start, index);
      inside = builder.both(inside, builder.less(index, loop.getExtents()[axis]));
    }
    loop.getIndices()[axis].replaceAllUsesWith(index);
  }
  moveBody(loop.getBody(), GuardOp::create(builder, inside, ValueRange()).getBody());
  loop.erase();
}

struct ChunkLoopsPass : impl::ChunkLoopsPassBase<ChunkLoopsPass> {
  void runOnOperation() override {
    getOperation().walk([](GroupOp group) {
      for (ParallelOp loop : collectBlockWideLoops(group)) {
        // Registers cannot be indexed by a chunk.
        if (loop.getLayout() || !collectFragments(loop).empty())
          continue;
        SmallVector<int64_t> chunk = chooseChunk(loop, static_cast<int64_t>(group.getSize()));
        if (chunk != loop.getShape())
          cut(loop, chunk);
      }
    });
  }
};

} // namespace
} // namespace mlir::tilec
