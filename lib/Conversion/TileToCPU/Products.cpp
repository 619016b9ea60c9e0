#include "Products.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Target/MathLibrary.h"
#include "tile/Transforms/PlainProducts.h"

using namespace mlir;

LogicalResult mlir::tilec::callLibraryForProducts(ModuleOp module) {
  OpBuilder builder(module.getContext());
  Type matrix = MemRefType::get({ShapedType::kDynamic, ShapedType::kDynamic}, builder.getF32Type());
  auto callee = module.lookupSymbol<func::FuncOp>(::tile::kProductSymbol);
  WalkResult walked = module.walk([&](GemmOp gemm) -> WalkResult {
    if (!isPlainProduct(gemm))
      return gemm.emitOpError("needs tile-expand-gemms first");
    if (!callee) {
      builder.setInsertionPointToStart(module.getBody());
      callee = func::FuncOp::create(builder, module.getLoc(), ::tile::kProductSymbol,
                                    builder.getFunctionType({matrix, matrix, matrix}, {}));
      callee.setPrivate();
    }
    builder.setInsertionPoint(gemm);
    SmallVector<Value> operands;
    for (Value buffer : {gemm.getA(), gemm.getB(), gemm.getC()})
      operands.push_back(memref::CastOp::create(builder, gemm.getLoc(), matrix, buffer));
    func::CallOp::create(builder, gemm.getLoc(), callee, operands);
    gemm.erase();
    return WalkResult::advance();
  });
  return failure(walked.wasInterrupted());
}
