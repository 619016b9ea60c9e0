// When two loops update an array in place.

#ifndef TILE_ANALYSIS_INPLACE_H
#define TILE_ANALYSIS_INPLACE_H

#include "tile/Analysis/Accesses.h"

namespace mlir::tilec {

/// Whether two accesses to global memory, in block-wide loops of one shape, touch the same element
/// in the same iteration, and in no other.
bool meetOnlyInOneIteration(const Access &a, const Access &b);

} // namespace mlir::tilec

#endif
