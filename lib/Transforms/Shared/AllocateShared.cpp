// Packs a group's shared buffers into one arena, largest first, each at the lowest offset that is
// free for all of its life.

#include "tile/Analysis/Lifetimes.h"
#include "tile/Target/Architecture.h"
#include "tile/Transforms/Passes.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// Reuse costs a barrier, so buffers smaller than `kMinSwizzledBytes` keep their own storage while
/// there is no more than this of them.
constexpr int64_t kMostUnsharedBytes = 4 << 10;
constexpr size_t kMostBuffersListed = 4;
/// Tensor cores and copy engines swizzle whole addresses, in a pattern that repeats after this.
constexpr int64_t kPatternBytes = 1024;

int64_t getOffset(Lifetime life) { return life.buffer.getOffsetAttr().getInt(); }

std::string getName(AllocOp buffer) { return buffer.getLabel().value_or("a buffer").str(); }

void place(Lifetime life, SmallVector<Lifetime> &placed) {
  int64_t offset = 0, bytes = getBufferBytes(life.buffer);
  int64_t alignment = life.buffer.getSwizzle() ? kPatternBytes : kBufferAlignment;
  for (const Lifetime &other : placed)
    if (life.overlaps(other) && getOffset(other) < offset + bytes)
      offset = std::max(offset, llvm::divideCeilSigned(
                                    getOffset(other) + getBufferBytes(other.buffer), alignment) *
                                    alignment);
  life.buffer.setOffset(offset);
  placed.insert(
      llvm::partition_point(placed, [&](Lifetime other) { return getOffset(other) < offset; }),
      life);
}

LogicalResult allocate(KernelOp kernel, GroupOp group, const ::tile::Architecture &arch) {
  SmallVector<Lifetime> lives = findLifetimes(group, Space::Shared), placed;
  std::ranges::sort(
      lives, {}, [](Lifetime life) { return std::pair(-getBufferBytes(life.buffer), life.first); });
  int64_t unshared = 0;
  for (Lifetime &life : lives) {
    int64_t bytes = getBufferBytes(life.buffer);
    unshared += bytes < kMinSwizzledBytes ? bytes : 0;
    if (bytes < kMinSwizzledBytes && unshared <= kMostUnsharedBytes)
      life = {life.buffer, 0, INT64_MAX};
    if (life.buffer.getOffset())
      placed.push_back(life);
  }
  std::ranges::sort(placed, {}, getOffset);
  for (Lifetime life : lives)
    if (!life.buffer.getOffset())
      place(life, placed);

  int64_t bytes = getSharedBytes(kernel);
  if (bytes <= arch.maxSharedBytes)
    return success();
  InFlightDiagnostic error = emitError(lives.front().buffer.getLoc())
                             << "a block needs " << bytes << " bytes of shared memory, but "
                             << StringRef(arch.name) << " has " << arch.maxSharedBytes
                             << "; the largest buffers follow";
  for (Lifetime life : ArrayRef(lives).take_front(kMostBuffersListed))
    error.attachNote(life.buffer.getLoc())
        << getName(life.buffer) << " takes " << getBufferBytes(life.buffer) << " bytes";
  return error;
}

struct AllocateSharedPass : impl::AllocateSharedPassBase<AllocateSharedPass> {
  using Base::Base;

  void runOnOperation() override {
    const ::tile::Architecture *target = findArchitectureOrReport(getOperation(), arch);
    if (!target)
      return signalPassFailure();
    getOperation().walk([&](KernelOp kernel) {
      if (GroupOp group = getGroup(kernel); group && failed(allocate(kernel, group, *target)))
        signalPassFailure();
    });
  }
};

} // namespace
} // namespace mlir::tilec
