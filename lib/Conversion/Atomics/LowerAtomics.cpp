#include "tile/Dialect/TileOps.h"
#include "tile/Conversion/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tile {
#define GEN_PASS_DEF_LOWERATOMICSPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

struct LowerAtomicsPass : impl::LowerAtomicsPassBase<LowerAtomicsPass> {
  using Base::Base;
  void runOnOperation() override {}
};

} // namespace
} // namespace mlir::tile
