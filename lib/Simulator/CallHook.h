#ifndef TILE_LIB_SIMULATOR_CALLHOOK_H
#define TILE_LIB_SIMULATOR_CALLHOOK_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/IR/Instruction.h"

namespace tile::sim {

/// Builds a call of a hook, whose site is at the location of `origin`. `result` is null for none.
using CallHook =
    llvm::function_ref<llvm::Value *(llvm::Instruction &origin, llvm::StringRef hook,
                                     llvm::ArrayRef<llvm::Value *> operands, llvm::Type *result)>;

} // namespace tile::sim

#endif
