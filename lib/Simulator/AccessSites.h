// Reads off LLVM IR what the checks need to know of accesses.

#ifndef TILE_LIB_SIMULATOR_ACCESSSITES_H
#define TILE_LIB_SIMULATOR_ACCESSSITES_H

#include "Program.h"
#include "llvm/IR/Instruction.h"

namespace tile::sim {

struct AccessSite {
  llvm::Value *address;
  /// With no parameters and no buffer yet.
  Access access;
};

/// Nothing unless it is a load, a store or an atomic update.
std::optional<AccessSite> describeAccess(llvm::Instruction &instruction);

/// The buffer that the compiler has named on an access.
std::optional<SharedBuffer> findSharedBuffer(const llvm::Instruction &access);

/// Whether it reads what another thread may be writing, and the result is used.
bool isPoll(llvm::Instruction &instruction);

/// Sets `observes`, `ordersThreads` and `ordersBlocks`.
void findSynchronization(llvm::Module &module, Program &program);

} // namespace tile::sim

#endif
