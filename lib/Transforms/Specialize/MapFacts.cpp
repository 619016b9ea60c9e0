// The fact that lets `Rectangle` see an array. Aligned rows meet it whatever their number, so only
// unaligned shapes are told apart by whether repacking pays.

#include "MapFacts.h"

#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/Guesses.h"
#include "tile/Analysis/Rectangles.h"

namespace mlir::tilec {
namespace {

/// Threads load unaligned rows several times slower than they are repacked, so a single reading of
/// the whole array pays for it. But in a loop shorter than this, one more launch costs more.
constexpr int64_t kFewestTrips = 4;
/// For a loop whose length only its block knows.
constexpr int64_t kAssumedTrips = 8;
/// Speed is not worth more memory than this for one array.
constexpr int64_t kMostRepackedBytes = int64_t{1} << 31;

Value isMultiple(IndexBuilder &builder, Value value, int64_t modulus) {
  Value divisor =
      arith::ConstantOp::create(builder, builder.getIntegerAttr(value.getType(), modulus));
  return builder.compare(arith::CmpIPredicate::eq, builder.rem(value, divisor),
                         builder.zero(value.getType()));
}

Value isAtMost(IndexBuilder &builder, Value a, Value b) {
  return builder.compare(arith::CmpIPredicate::sle, a, b);
}

Value hasAlignedStrides(IndexBuilder &builder, const TensorReads &reads, int64_t elementBytes) {
  Value all;
  for (Value stride : reads.strides)
    all =
        builder.both(all, builder.either(builder.equal(stride, 1),
                                         isMultiple(builder, stride, kVectorBytes / elementBytes)));
  return all;
}

Value paysToRepack(IndexBuilder &builder, const TensorReads &reads, ParallelOp loop,
                   int64_t elementBytes) {
  Value size = builder.constant(1);
  for (Value extent : reads.extents)
    size = builder.mul(size, extent);
  Value trips = reads.trips ? reads.trips : builder.constant(kAssumedTrips);
  Value loaded = builder.mul(trips, countElements(loop.getShape()));
  for (Value extent : loop->getParentOfType<GridOp>().getExtents())
    loaded = builder.mul(loaded, extent);
  Value isLong = isAtMost(builder, builder.constant(kFewestTrips), trips);
  Value fits = isAtMost(builder, size, builder.constant(kMostRepackedBytes / elementBytes));
  return builder.both(builder.both(isLong, fits), isAtMost(builder, size, loaded));
}

/// Whether each loop that reads the array finds it aligned or worth repacking. Null if none could
/// have it repacked.
Value isAlignedOrRepackable(IndexBuilder &builder, BlockArgument array, Value startsAligned) {
  Value all;
  for (ParallelOp loop : collectBlockWideLoops(array.getOwner()->getParentOp()))
    for (const Access &access : collectAccesses(loop)) {
      if (!llvm::is_contained(getRoots(access.memory), array))
        continue;
      if (access.isStore())
        return nullptr;
      std::optional<TensorReads> reads = buildTensorReads(builder, loop, access);
      if (!reads)
        continue;
      int64_t bytes = access.getElementBytes();
      Value isAligned = builder.both(startsAligned, hasAlignedStrides(builder, *reads, bytes));
      all =
          builder.both(all, builder.either(isAligned, paysToRepack(builder, *reads, loop, bytes)));
    }
  return all;
}

} // namespace

void expectMappable(IndexBuilder &builder, BlockArgument array) {
  auto measure = [&](Quantity::Kind kind, unsigned axis = 0) {
    return Quantity{array, kind, axis}.materialize(builder, builder.getLoc());
  };
  Value startsAligned = isMultiple(builder, measure(Quantity::Address), kVectorBytes);
  Value repackable = isAlignedOrRepackable(builder, array, startsAligned);
  Value holds = repackable ? repackable : startsAligned;
  auto type = dyn_cast<MemRefType>(array.getType());
  for (unsigned axis = 0; type && axis < type.getRank(); ++axis) {
    Value extent = measure(Quantity::Extent, axis);
    holds = builder.both(holds, builder.less(builder.constant(0), extent));
    holds = builder.both(holds, builder.less(extent, builder.constant(kMaxMappedExtent)));
    holds = builder.both(
        holds, builder.less(measure(Quantity::Stride, axis), builder.constant(kMaxMappedStride)));
  }
  auto fact = ExpectOp::create(builder, holds,
                               Quantity{array}.describe() + " suits a tensor map" +
                                   (repackable ? ", as it is or repacked" : ""),
                               /*launch_only=*/true);
  fact->setDiscardableAttr(kMappableAttr, builder.getI64IntegerAttr(array.getArgNumber()));
  if (repackable)
    fact->setDiscardableAttr(kRepackableAttr, builder.getUnitAttr());
}

void guessOffsetsInRange(IndexBuilder &builder) {
  ExpectOp::create(builder, builder.truth(true), "the offsets of every block stay in range",
                   /*launch_only=*/true)
      ->setDiscardableAttr(kGuessAttr, builder.getUnitAttr());
}

} // namespace mlir::tilec
