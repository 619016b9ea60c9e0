#ifndef TILE_LIB_CONVERSION_TOTILE_EMITFUSED_H
#define TILE_LIB_CONVERSION_TOTILE_EMITFUSED_H

#include "Fusion.h"

namespace mlir::tilec::upstream {

/// Who runs some ops: the whole grid, one block, or one iteration of a `tile.parallel`.
enum class Scope : uint8_t { Grid, Block, Iteration };

/// For the grid, the builder must still be in the prologue, which gets the checks of the sizes.
void emitFused(KernelBuilder &builder, const FusedOps &fused, Scope scope,
               ArrayRef<int64_t> productTile);

/// Emits an error unless the option is empty or three sides.
LogicalResult checkProductTile(Location location, ArrayRef<int64_t> productTile);

} // namespace mlir::tilec::upstream

#endif
