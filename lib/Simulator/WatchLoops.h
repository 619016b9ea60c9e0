#ifndef TILE_LIB_SIMULATOR_WATCHLOOPS_H
#define TILE_LIB_SIMULATOR_WATCHLOOPS_H

#include "CallHook.h"
#include "llvm/IR/IRBuilder.h"

namespace tile::sim {

/// Makes each loop that polls memory give way to other threads whenever it comes round, and each
/// loop in which a thread may wait say whether its values change. Does nothing, and returns false,
/// if no loop polls.
bool watchLoops(llvm::Module &module, llvm::IRBuilder<> &builder, CallHook callHook);

} // namespace tile::sim

#endif
