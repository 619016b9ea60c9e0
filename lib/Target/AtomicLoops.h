#ifndef TILE_LIB_TARGET_ATOMICLOOPS_H
#define TILE_LIB_TARGET_ATOMICLOOPS_H

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

namespace tile {

/// Does an update with a loop of `cmpxchg` on the element's bits, and returns the old value.
llvm::Value *emitSwapLoop(llvm::AtomicRMWInst &update);

/// Replaces each instruction of one class, unless `emit` gives null.
template <typename Atomic>
void replaceEach(llvm::Function &function, llvm::function_ref<llvm::Value *(Atomic &)> emit) {
  llvm::SmallVector<Atomic *> atomics;
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (auto *atomic = llvm::dyn_cast<Atomic>(&instruction))
      atomics.push_back(atomic);
  // From the end, so that splitting a block moves few instructions.
  for (Atomic *atomic : llvm::reverse(atomics))
    if (llvm::Value *replacement = emit(*atomic)) {
      atomic->replaceAllUsesWith(replacement);
      atomic->eraseFromParent();
    }
}

} // namespace tile

#endif
