#ifndef TILE_TRANSFORMS_PLAINPRODUCTS_H
#define TILE_TRANSFORMS_PLAINPRODUCTS_H

#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// Whether it multiplies whole matrices of f32 as they lie, into a third. `tile-expand-gemms`
/// leaves no other product.
bool isPlainProduct(GemmOp gemm);

} // namespace mlir::tilec

#endif
