#ifndef TILE_LIB_CONVERSION_TILETOPLAN_TENSORMAPS_H
#define TILE_LIB_CONVERSION_TILETOPLAN_TENSORMAPS_H

#include "Expressions.h"

namespace mlir::tilec {

/// The maps that a call passes. For each array that must be repacked, it adds scratch to the plan
/// and gives `launchFirst` the call that fills it.
FailureOr<std::vector<::tile::TensorMapPlan>>
planTensorMaps(Call call, ::tile::Plan &plan, CodeBuilder &code, VisitCall launchFirst);

} // namespace mlir::tilec

#endif
