// The stages that make kernels and calls of them.

#ifndef EMBED_KERNELS_H
#define EMBED_KERNELS_H

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace embed {

/// From linalg and parallel loops to host functions that launch kernels.
mlir::LogicalResult makeKernels(mlir::ModuleOp module);

struct Kernels {
  /// A module of the kernels alone.
  std::string text;
  std::vector<std::string> names;
};

/// Takes the kernels out, and turns each `tile.launch` into calls of `embed_push` and of
/// `embed_launch`, which takes the kernel's number.
Kernels extractKernels(mlir::ModuleOp module);

} // namespace embed

#endif
