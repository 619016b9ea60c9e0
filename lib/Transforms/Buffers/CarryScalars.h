#ifndef TILE_LIB_TRANSFORMS_BUFFERS_CARRYSCALARS_H
#define TILE_LIB_TRANSFORMS_BUFFERS_CARRYSCALARS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {

/// Where a loop only advances a tile of pointers or integers by a step that all elements share,
/// carries how far it has gone instead. The tile then needs no buffer, and stays an expression
/// that the index analysis can read.
void carryScalars(scf::ForOp loop);

} // namespace mlir::tilec

#endif
