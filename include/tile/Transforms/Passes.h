#ifndef TILE_TRANSFORMS_PASSES_H
#define TILE_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "tile/Target/Architecture.h"

namespace mlir::tilec {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tile/Transforms/Passes.h.inc"

/// The architecture that a pass's option names. Null, after an error at `op`, if there is none.
const ::tile::Architecture *findArchitectureOrReport(Operation *op, StringRef name);

} // namespace mlir::tilec

#endif
