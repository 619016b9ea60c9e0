// Recognises a copy as a tile of a convolution's matrix of patches: each row is the channels of one
// pixel, and the pixels go along lines and through images, in steady steps.

#ifndef TILE_LIB_ANALYSIS_RECTANGLES_PATCHES_H
#define TILE_LIB_ANALYSIS_RECTANGLES_PATCHES_H

#include "Parts.h"

namespace mlir::tilec {

/// Fills in `parts`, or returns the obstacle. `column` is the loop's axis that goes along the rows
/// of the buffer.
StringRef matchPatches(Rectangle::Parts &parts, const Access &load, unsigned column);

} // namespace mlir::tilec

#endif
