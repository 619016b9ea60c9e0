// Each run of fused linalg ops becomes a kernel.
//
//     %t = memref.alloc(%m, %n) : memref<?x?xf32>
//     linalg.fill ins(%zero) outs(%t)
//     linalg.matmul ins(%a, %b) outs(%t)
//     linalg.generic ins(%t, %bias) outs(%c) { ... }
//
// becomes
//
//     tile.launch @layer_matmul(%a, %b, %bias, %c)

#include "EmitFused.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Conversion/ToTilePasses.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_CONVERTLINALGTOTILEPASS
#include "tile/Conversion/ToTilePasses.h.inc"

namespace {

using namespace upstream;

/// Leaves a temporary with no use but as an operand, and gives the ops that go with it.
SmallVector<Operation *> release(Value temporary) {
  SmallVector<Operation *> unneeded;
  auto type = cast<MemRefType>(temporary.getType());
  for (Operation *user : temporary.getUsers()) {
    if (auto dim = dyn_cast<memref::DimOp>(user)) {
      int64_t axis = dim.getConstantIndex().value_or(0);
      OpBuilder builder(dim);
      Value size =
          type.isDynamicDim(axis)
              ? temporary.getDefiningOp()->getOperand(type.getDynamicDimIndex(axis))
              : arith::ConstantIndexOp::create(builder, dim.getLoc(), type.getDimSize(axis));
      dim.replaceAllUsesWith(size);
    }
    if (isa<memref::DeallocOp, memref::DimOp>(user))
      unneeded.push_back(user);
  }
  return unneeded;
}

struct ConvertLinalgToTilePass : impl::ConvertLinalgToTilePassBase<ConvertLinalgToTilePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(checkProductTile(getOperation().getLoc(), productTile)))
      return signalPassFailure();
    SmallVector<Operation *> candidates;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!StructuredOp::isCandidate(op))
        return WalkResult::advance();
      candidates.push_back(op);
      return WalkResult::skip();
    });

    SymbolTableCollection tables;
    for (size_t next = 0; next < candidates.size();)
      next += convertFrom(candidates[next], tables);
  }

  /// Gives the number of ops that it has dealt with.
  size_t convertFrom(Operation *op, SymbolTableCollection &tables) {
    Fault fault = findPlaceFault(op);
    if (std::optional<StructuredOp> first =
            fault.empty() ? StructuredOp::read(op, fault) : std::nullopt) {
      SymbolTable &symbols = tables.getSymbolTable(op->getParentOfType<ModuleOp>());
      FusedOps fused(*first);
      if (fuse)
        fused.grow();
      // The fault may lie with a later op.
      if (fused.getOps().size() > 1 && convert(fused, symbols).empty())
        return fused.getOps().size();
      fault = convert(FusedOps(*first), symbols);
    }
    if (!fault.empty())
      remarkLeft(op, fault);
    return 1;
  }

  Fault convert(const FusedOps &fused, SymbolTable &symbols) {
    KernelBuilder builder(fused.getLast());
    emitFused(builder, fused, Scope::Grid, productTile);
    Operation *main = fused.getReduction() ? fused.getReduction()->op : fused.getLast();
    if (Fault fault = builder.launch(symbols, main->getName().stripDialect()); !fault.empty())
      return fault;

    llvm::SetVector<Value> temporaries;
    for (const StructuredOp &op : fused.getOps())
      for (const Operand &output : op.outputs)
        if (fused.isTemporary(output.value))
          temporaries.insert(output.value);
    // A temporary's users go first, since one may stand in an op's body.
    SmallVector<Operation *> replaced;
    for (Value temporary : temporaries)
      llvm::append_range(replaced, release(temporary));
    for (const StructuredOp &op : fused.getOps())
      replaced.push_back(op.op);
    KernelBuilder::eraseSource(replaced);
    return "";
  }
};

} // namespace
} // namespace mlir::tilec
