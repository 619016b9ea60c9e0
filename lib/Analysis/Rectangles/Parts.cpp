#include "Parts.h"

#include "LaunchRanges.h"
#include "tile/Analysis/Guesses.h"

namespace mlir::tilec {

RequireOp findMappableFact(Value source) {
  auto argument = cast<BlockArgument>(source);
  for (auto require : argument.getOwner()->getOps<RequireOp>())
    if (auto number = require->getAttrOfType<IntegerAttr>(kMappableAttr);
        number && number.getInt() == argument.getArgNumber())
      return require;
  return nullptr;
}

static RequireOp findGuess(Value source) {
  for (auto require : source.getParentBlock()->getOps<RequireOp>())
    if (require->hasAttr(kGuessAttr))
      return require;
  return nullptr;
}

std::optional<SmallVector<Claim>> collectMasks(const Access &access, ParallelOp loop) {
  SmallVector<Claim> masks;
  Value own;
  if (auto load = dyn_cast<LoadOp>(access.op))
    own = load.getMask();
  if (auto store = dyn_cast<StoreOp>(access.op))
    own = store.getMask();
  if (auto atomic = dyn_cast<AtomicOp>(access.op))
    own = atomic.getMask();
  if (own)
    masks = getConjuncts({own});
  for (Operation *op = access.op->getParentOp(); op != loop; op = op->getParentOp()) {
    if (!isa<GuardOp>(op))
      return std::nullopt;
    llvm::append_range(masks, getConjuncts({getBranchCondition(op)}));
  }
  return masks;
}

bool Rectangle::Parts::hasAlignedRows(int64_t unit) const {
  return symbols.getFacts().getAssumedDivisor({source, Quantity::Address}) >= kVectorBytes &&
         llvm::all_of(llvm::drop_begin(axes),
                      [&](const Axis &axis) { return symbols.isMultiple(axis.stride, unit); });
}

LogicalResult Rectangle::Parts::addTests(ArrayRef<Polynomial> demands) {
  if (failed(tests.add(symbols, demands)))
    return failure();
  if (!tests.empty() && canTestAtLaunch(symbols, tests.get()))
    guess = findGuess(source);
  return success();
}

} // namespace mlir::tilec
