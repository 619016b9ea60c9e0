#ifndef TILE_LIB_CONVERSION_TILETOCPU_OUTLINELOOPS_H
#define TILE_LIB_CONVERSION_TILETOCPU_OUTLINELOOPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tilec {

/// Moves the loops of a large kernel, a few at a time, to functions marked `kPartAttr`.
void outlineLoops(func::FuncOp kernel);

} // namespace mlir::tilec

#endif
