// Keeps clear of shapes that LLVM 22 compiles wrongly for the CPU.

#ifndef TILE_LIB_TARGET_HOSTWORKAROUNDS_H
#define TILE_LIB_TARGET_HOSTWORKAROUNDS_H

#include "llvm/Passes/PassBuilder.h"

namespace tile {

/// The vectorizer may assume that a counter does not wrap, and test that at run time. But it drops
/// the test of a narrow one, such as `(i + 1) % 32`, if it also tests a wider one.
void hideNarrowCountersFromVectorizer(llvm::PassBuilder &builder);

/// With AVX-512, the truncation before a masked store of one lane is dropped, so that it writes
/// past the element.
void scalarizeOneLaneStores(llvm::Function &function);

} // namespace tile

#endif
