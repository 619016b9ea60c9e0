#ifndef TILE_LIB_CONVERSION_TILETOPLAN_ENTRY_H
#define TILE_LIB_CONVERSION_TILETOPLAN_ENTRY_H

#include "tile/Dialect/TileOps.h"
#include "tile/Runtime/Plan.h"

namespace mlir::tilec {

/// Whether a launch passes an array for an argument of this type.
inline bool isArray(Type type) { return isa<MemRefType, PointerType>(type); }

KernelOp getLaunchedKernel(LaunchOp launch);

/// Checks the entry, and describes its arguments.
FailureOr<::tile::Signature> getSignature(FunctionOpInterface entry);

} // namespace mlir::tilec

#endif
