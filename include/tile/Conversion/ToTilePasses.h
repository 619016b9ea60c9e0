#ifndef TILE_CONVERSION_TOTILEPASSES_H
#define TILE_CONVERSION_TOTILEPASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::tilec {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tile/Conversion/ToTilePasses.h.inc"

/// Adds the dialects that only these passes read: `linalg`, `affine` and `tensor`.
void registerToTileDialects(DialectRegistry &registry);

} // namespace mlir::tilec

#endif
