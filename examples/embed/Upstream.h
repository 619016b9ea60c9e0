// The stages that are upstream's.

#ifndef EMBED_UPSTREAM_H
#define EMBED_UPSTREAM_H

#include "mlir/IR/BuiltinOps.h"

namespace embed {

void registerBufferization(mlir::DialectRegistry &registry);

/// From tensors to memrefs.
mlir::LogicalResult bufferize(mlir::ModuleOp module);

/// From the host functions to the `llvm` dialect. What no kernel took runs as loops.
mlir::LogicalResult lowerHost(mlir::ModuleOp module);

} // namespace embed

#endif
