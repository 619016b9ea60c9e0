// Vector code for loops that load or store 8- and 16-bit elements under a condition. AVX2 has masks
// only for wider ones, so LLVM would branch for each element.

#ifndef TILE_LIB_TARGET_MASKEDACCESSES_H
#define TILE_LIB_TARGET_MASKEDACCESSES_H

#include "llvm/Passes/PassBuilder.h"

namespace tile {

/// Has such loops vectorized as if the CPU had those masks.
void vectorizeNarrowMaskedAccesses(llvm::PassBuilder &builder, const llvm::TargetMachine &machine);

/// After the optimizer, where the CPU lacks them: an access takes its whole vector if all of its
/// mask is set, and otherwise the elements one by one. In a tail, only one vector of a row is
/// mixed.
void expandNarrowMaskedAccesses(llvm::Module &module, const llvm::TargetMachine &machine);

} // namespace tile

#endif
