#ifndef TILE_LIB_CONVERSION_TILETOCPU_PRODUCTS_H
#define TILE_LIB_CONVERSION_TILETOCPU_PRODUCTS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::tilec {

/// Turns the products that `tile-expand-gemms` leaves into calls of the math library.
LogicalResult callLibraryForProducts(ModuleOp module);

} // namespace mlir::tilec

#endif
