// Tells which family of models an instruction belongs to, and with what operands.

#ifndef TILE_LIB_SIMULATOR_MODELCALLS_H
#define TILE_LIB_SIMULATOR_MODELCALLS_H

#include "Program.h"
#include "llvm/IR/Instructions.h"

namespace tile::sim {

/// A call of one of the hooks that take slots.
struct ModelCall {
  llvm::StringRef hook;
  llvm::SmallVector<llvm::Value *> operands;
  /// One for each of its sites.
  llvm::SmallVector<Access, 3> accesses;
  bool isAsynchronous = false;
  /// The address in global memory of its last access.
  llvm::Value *source = nullptr;
  llvm::Value *writtenMap = nullptr;
  std::optional<Product> product;
};

std::optional<ModelCall> findModelCall(llvm::CallInst &call);

} // namespace tile::sim

#endif
