// The general lowering of `tile.copy`: a parallel loop that moves an element an iteration.

#include "../IndexBuilder.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_EXPANDCOPIESPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

void expand(CopyOp copy) {
  IndexBuilder builder(copy);
  ParallelOp loop = builder.enterLoop(squeeze(copy.getSourceSizes()));
  auto locate = [&](ValueRange origin, ArrayRef<int64_t> sizes) {
    SmallVector<Value> indices(origin);
    unsigned next = 0;
    for (auto [index, size] : llvm::zip(indices, sizes))
      if (size != 1)
        index = builder.add(loop.getIndices()[next++], index);
    return indices;
  };

  // The guards that every access gets later serve all but a fill other than zero.
  SmallVector<Value> from = locate(copy.getSourceOrigin(), copy.getSourceSizes());
  auto load = [&]() -> SmallVector<Value> {
    return {memref::LoadOp::create(builder, copy.getSource(), from)};
  };
  bool isZero =
      matchPattern(copy.getFill(), m_Zero()) || matchPattern(copy.getFill(), m_PosZeroFloat());
  Value inside = isZero ? Value() : builder.isInside(copy.getSource(), from);
  Value element =
      inside ? GuardOp::create(builder, inside, copy.getFill(), load).getResult(0) : load().front();
  memref::StoreOp::create(builder, element, copy.getTarget(),
                          locate(copy.getTargetOrigin(), copy.getTargetSizes()));
  copy.erase();
}

struct ExpandCopiesPass : impl::ExpandCopiesPassBase<ExpandCopiesPass> {
  void runOnOperation() override { getOperation().walk(expand); }
};

} // namespace
} // namespace mlir::tilec
