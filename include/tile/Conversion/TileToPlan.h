// From an entry to the launch plans that the runtime evaluates. An entry is a kernel, or a host
// function that launches kernels. Each function here leaves the IR as it is, and on failure has
// emitted a diagnostic.

#ifndef TILE_CONVERSION_TILETOPLAN_H
#define TILE_CONVERSION_TILETOPLAN_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tile/Runtime/Plan.h"
#include "tile/Target/Architecture.h"

namespace mlir::tilec {

/// The entry of that name. With no name, the only function that launches, or else the only kernel.
FailureOr<FunctionOpInterface> findEntry(ModuleOp module, StringRef name);

/// Checks that a host function does nothing but compute, require and launch.
LogicalResult checkEntry(FunctionOpInterface entry);

/// The entry's requirements, and a fact for each `tile.expect` of the module, in order. A fact
/// holds if it does at every launch of its kernel.
FailureOr<::tile::Plan> buildSelector(FunctionOpInterface entry);

/// The entry's requirements and launches. For a GPU, the kernels must be planned. A null `arch`
/// stands for the CPU, which runs the logical grid.
FailureOr<::tile::Plan> buildLaunchPlan(FunctionOpInterface entry,
                                        const ::tile::Architecture *arch);

/// The file positions of a location, innermost first.
::tile::CallChain getCallChain(Location location);

} // namespace mlir::tilec

#endif
