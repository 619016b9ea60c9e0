#ifndef TILE_LIB_TRANSFORMS_GEMM_FUSEBLOCKS_H
#define TILE_LIB_TRANSFORMS_GEMM_FUSEBLOCKS_H

#include "../IndexBuilder.h"

namespace mlir::tilec {

/// If neighbouring blocks of the kernel could be fused, asks whether its grid makes that pay.
void expectFusableGrid(IndexBuilder &builder, KernelOp kernel);

} // namespace mlir::tilec

#endif
