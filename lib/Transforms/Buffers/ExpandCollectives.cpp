#include "tile/Dialect/TileOps.h"
#include "tile/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tile {
#define GEN_PASS_DEF_EXPANDCOLLECTIVESPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

struct ExpandCollectivesPass : impl::ExpandCollectivesPassBase<ExpandCollectivesPass> {
  using Base::Base;
  void runOnOperation() override {}
};

} // namespace
} // namespace mlir::tile
