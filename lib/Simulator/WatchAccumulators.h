#ifndef TILE_LIB_SIMULATOR_WATCHACCUMULATORS_H
#define TILE_LIB_SIMULATOR_WATCHACCUMULATORS_H

#include "CallHook.h"
#include "llvm/IR/IRBuilder.h"

namespace tile::sim {

/// Adds the checks of the registers of `wgmma`: that none is used before a wait has covered it, and
/// that a fence follows other writes of them.
void watchAccumulators(llvm::Function &function, llvm::IRBuilder<> &builder, CallHook callHook);

} // namespace tile::sim

#endif
