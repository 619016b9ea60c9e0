// What a trip does just before and after each of its products.

#include "Overlap.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/Fragments.h"

namespace mlir::tilec {

SmallVector<GemmOp> collectWarpgroupProducts(Block *block) {
  return llvm::filter_to_vector(block->getOps<GemmOp>(), [](GemmOp product) {
    return product.getUnit() == MatrixUnit::Warpgroups;
  });
}

/// The store that makes the whole accumulator zero, if nothing touches it from there on.
static Operation *findClearing(GemmOp product) {
  auto sums = product.getC().getDefiningOp<AllocOp>();
  auto isInside = [&](Operation *step) {
    return llvm::make_filter_range(sums->getUsers(),
                                   [step](Operation *user) { return step->isAncestor(user); });
  };
  Operation *step = product->getPrevNode();
  while (step && isInside(step).empty())
    step = step->getPrevNode();
  if (!isa_and_present<ParallelOp>(step) || !llvm::hasSingleElement(isInside(step)) ||
      !overwrites(step, sums))
    return nullptr;
  auto store = dyn_cast<memref::StoreOp>(*isInside(step).begin());
  return store && isZeroBits(store.getValue()) ? store : nullptr;
}

void absorbZeros(scf::ForOp serial) {
  SmallVector<GemmOp> products;
  serial.walk([&](Block *block) { products.append(collectWarpgroupProducts(block)); });
  for (GemmOp product : products)
    if (Operation *store = findClearing(product)) {
      Operation *loop = store->getParentOp();
      store->erase();
      if (llvm::hasSingleElement(loop->getRegion(0).front()))
        loop->erase();
      product.setClears(true);
    }
}

void deferWaits(Block *block) {
  SmallVector<GemmOp> products = collectWarpgroupProducts(block), running;
  for (Operation &op : *block) {
    Footprint footprint = Footprint::of(&op);
    auto isNeeded = [&](GemmOp product) {
      return &op == &block->back() || footprint.conflictsWith(Footprint::of(product));
    };
    // Products end in order.
    if (GemmOp *end = llvm::find_if(llvm::reverse(running), isNeeded).base();
        end != running.begin()) {
      SmallVector<Value> accumulators;
      for (GemmOp product : llvm::make_range(running.begin(), end))
        accumulators.push_back(product.getC());
      running.erase(running.begin(), end);
      IndexBuilder builder(&op);
      WaitGemmsOp::create(builder, running.size(), accumulators);
    }
    if (auto product = dyn_cast<GemmOp>(op); llvm::is_contained(products, product)) {
      product.setAsync(true);
      running.push_back(product);
    }
  }
}

} // namespace mlir::tilec
