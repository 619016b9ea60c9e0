// Tests all blocks at once, by interval arithmetic that the launch carries out.

#ifndef TILE_LIB_ANALYSIS_RECTANGLES_LAUNCHRANGES_H
#define TILE_LIB_ANALYSIS_RECTANGLES_LAUNCHRANGES_H

#include "Symbols.h"

namespace mlir::tilec {

/// Whether the tests depend on nothing but arguments, block indices and the counters of loops.
bool canTestAtLaunch(SymbolList &symbols, ArrayRef<Polynomial> tests);

/// An `i1` of the prologue that is true only if no test is negative on any trip of any block. It
/// may be false, or overflow, even so. The tests must have passed `canTestAtLaunch`.
Value buildLaunchTest(OpBuilder &builder, SymbolList &symbols, ArrayRef<Polynomial> tests);

} // namespace mlir::tilec

#endif
