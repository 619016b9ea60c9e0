// Lets the CPU's loops vectorize around the math library's functions.

#ifndef TILE_LIB_TARGET_VECTORMATH_H
#define TILE_LIB_TARGET_VECTORMATH_H

#include "llvm/IR/Module.h"

namespace tile {

/// Whether that many copies of a function compile quickly. LLVM's time grows with the square of a
/// loop's size.
bool isWorthInlining(const llvm::Function &function, unsigned calls);

/// Has a function that was just linked inlined if that is worth it, unless it holds a loop or is
/// `noinline`.
void exposeToVectorizer(llvm::Function &function);

/// A cold function from one float to another serves rare arguments. This declares vector forms of
/// each, with a mask, so that a call under a condition does not keep a loop scalar.
void declareRareCalls(llvm::Module &module);

/// After the vectorizer, turns each call of such a form into a test of its mask, and a call of the
/// cold function for each lane that is set.
void expandRareCalls(llvm::Module &module);

} // namespace tile

#endif
