// The attributes that convert-tile-to-loops leaves for convert-tile-loops-to-llvm.

#ifndef TILE_LIB_CONVERSION_TILETOCPU_MARKERS_H
#define TILE_LIB_CONVERSION_TILETOCPU_MARKERS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::tilec {

/// On a `func.func` that was a kernel. Its last two arguments are a range of blocks.
inline constexpr llvm::StringLiteral kBlocksAttr = "tile.blocks";

/// On a `func.func` that holds a part of a large kernel.
inline constexpr llvm::StringLiteral kPartAttr = "tile.part";

/// On an `scf.for` in which no iteration reads what another writes.
inline constexpr llvm::StringLiteral kIndependentAttr = "tile.independent";

} // namespace mlir::tilec

#endif
