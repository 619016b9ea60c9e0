#ifndef TILE_LIB_TRANSFORMS_SPECIALIZE_MAPFACTS_H
#define TILE_LIB_TRANSFORMS_SPECIALIZE_MAPFACTS_H

#include "../IndexBuilder.h"

namespace mlir::tilec {

/// Asks whether the copy engine may be given an array of a kernel, or else an aligned copy of it.
void expectMappable(IndexBuilder &builder, BlockArgument array);

/// Guesses that no block's offsets wrap or are negative, which spares the kernel the loops for
/// where they do.
void guessOffsetsInRange(IndexBuilder &builder);

} // namespace mlir::tilec

#endif
