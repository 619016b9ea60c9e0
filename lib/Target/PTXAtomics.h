#ifndef TILE_LIB_TARGET_PTXATOMICS_H
#define TILE_LIB_TARGET_PTXATOMICS_H

#include "tile/Target/Architecture.h"
#include "llvm/IR/Module.h"

namespace tile {

/// Replaces each `atomicrmw` by instructions that keep its order and its scope.
void spellOutAtomics(llvm::Module &module, const Architecture &arch);

} // namespace tile

#endif
