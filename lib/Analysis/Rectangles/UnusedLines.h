#ifndef TILE_LIB_ANALYSIS_RECTANGLES_UNUSEDLINES_H
#define TILE_LIB_ANALYSIS_RECTANGLES_UNUSEDLINES_H

#include "Reader.h"

namespace mlir::tilec {

/// Whether the rows (`axis` 0) or columns of a buffer of two axes that `wrap` wraps round can reach
/// no result. That is so for the operands of a product whose stores are masked by the same bound.
/// In `wrap`, the row or column is the symbol `index`. `demands` are known to be met.
bool areWrappedLinesUnused(AllocOp buffer, unsigned axis, const Wrap &wrap, unsigned index,
                           SymbolList &symbols, ArrayRef<Polynomial> demands);

} // namespace mlir::tilec

#endif
