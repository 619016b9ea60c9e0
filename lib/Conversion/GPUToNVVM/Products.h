#ifndef TILE_LIB_CONVERSION_GPUTONVVM_PRODUCTS_H
#define TILE_LIB_CONVERSION_GPUTONVVM_PRODUCTS_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::tilec {

/// Lowers the ops of MatrixOps.td, and `tile.wait_gemms`.
void populateProductPatterns(const LLVMTypeConverter &converter, RewritePatternSet &patterns);

} // namespace mlir::tilec

#endif
