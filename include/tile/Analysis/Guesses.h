// A *guess* is a fact whose condition is not known until the variant is compiled. The selector
// takes it to hold, and passes add what they rely on to the variant's requirements. A launch that
// finds one of those false goes on to the variant without the fact.

#ifndef TILE_ANALYSIS_GUESSES_H
#define TILE_ANALYSIS_GUESSES_H

#include "llvm/ADT/StringRef.h"

namespace mlir::tilec {

/// Marks a guess. On a `tile.require`, it holds the number of the fact.
constexpr llvm::StringLiteral kGuessAttr = "tile.guess";

} // namespace mlir::tilec

#endif
