#include "Slices.h"

#include "../IndexBuilder.h"
#include "tile/Analysis/Fragments.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Remarks.h"

namespace mlir::tilec {

/// The result may be this many times the size of the loop.
constexpr int64_t kMostIdling = 4;

/// The loop's only access to a fragment, if that is a load from an accumulator of the loop's rank.
static std::optional<Access> findSliceLoad(ParallelOp loop) {
  SmallVector<Access> accesses =
      llvm::filter_to_vector(collectAccesses(loop), std::mem_fn(&Access::isToFragment));
  if (accesses.size() != 1 || accesses[0].isStore() ||
      accesses[0].indices.size() != loop.getExtents().size() || isOwnElement(accesses[0]))
    return std::nullopt;
  Value memory = accesses[0].memory;
  bool isAccumulator = llvm::any_of(memory.getUsers(), [&](Operation *user) {
    return isa<GemmOp>(user) && cast<GemmOp>(user).getC() == memory;
  });
  return isAccumulator ? std::optional(accesses[0]) : std::nullopt;
}

/// What `place` adds to a loop's index, built before the loop. Null if iterations differ in that.
static Value buildStart(IndexBuilder &builder, ParallelOp loop, Value index, Value place) {
  if (place == index)
    return builder.constant(0);
  auto sum = place.getDefiningOp<arith::AddIOp>();
  if (!sum || !llvm::is_contained(sum->getOperands(), index))
    return nullptr;
  IRMapping copies;
  return builder.recompute(sum.getLhs() == index ? sum.getRhs() : sum.getLhs(), copies,
                           [&](Value value) { return isDefinedOutside(value, loop); });
}

/// Whether the iterations that would read outside the fragment do nothing, and so may be left out.
static bool actsOnlyInside(ParallelOp loop, const Access &load, ArrayRef<Value> starts) {
  ArrayRef<int64_t> shape = load.getBuffer().getType().getShape();
  auto builder = IndexBuilder(&loop.getBody()->front());
  SmallVector<Quantity> places;
  for (auto [index, start] : llvm::zip(loop.getIndices(), starts))
    places.push_back(Quantity::of(builder.add(index, start)));
  auto isHarmless = [&](Operation *op) {
    std::optional<Access> access = Access::of(op);
    if (access ? !access->isStore() : isa<scf::IfOp, GuardOp>(op) || isMemoryEffectFree(op))
      return true;
    IndexFacts facts(op);
    return access && llvm::all_of(llvm::zip(places, shape), [&](auto entry) {
             auto [place, extent] = entry;
             return facts.provesAtLeast(place, 0) && facts.provesAtMost(place, extent - 1);
           });
  };
  return !loop.getRegion()
              .walk([&](Operation *op) { return WalkResult(success(isHarmless(op))); })
              .wasInterrupted();
}

void widenToAccumulator(ParallelOp loop) {
  SmallVector<int64_t> shape = loop.getShape();
  std::optional<Access> load = findSliceLoad(loop);
  if (!load || loop.getLayout() || ShapedType::isDynamicShape(shape))
    return;
  ArrayRef<int64_t> whole = load->getBuffer().getType().getShape();
  if (countElements(whole) / kMostIdling > countElements(shape))
    return;
  // What a failed attempt leaves behind is dead arithmetic.
  IndexBuilder builder(loop);
  SmallVector<Value> starts;
  for (auto [index, place] : llvm::zip(loop.getIndices(), load->indices))
    starts.push_back(buildStart(builder, loop, index, place));
  if (llvm::is_contained(starts, Value()) || !actsOnlyInside(loop, *load, starts))
    return;

  ParallelOp wide = builder.enterLoop(whole);
  Value inside = builder.truth(true);
  for (auto [axis, start] : llvm::enumerate(starts)) {
    Value index = builder.sub(wide.getIndices()[axis], start);
    if (!isZeroInteger(start) || shape[axis] < whole[axis])
      inside =
          builder.both(inside, builder.both(builder.less(builder.constant(-1), index),
                                            builder.less(index, builder.constant(shape[axis]))));
    loop.getIndices()[axis].replaceAllUsesWith(index);
  }
  cast<memref::LoadOp>(load->op).getIndicesMutable().assign(wide.getIndices());
  moveBody(loop.getBody(), scf::IfOp::create(builder, inside).thenBlock());
  loop.erase();
  remark::passed(load->op->getLoc(), remark::RemarkOpts::name("layout").category("tile"))
      << remark::add("this slice of a product's result is read from the registers that hold it");
}

} // namespace mlir::tilec
