#ifndef TILE_LIB_SIMULATOR_KERNELATTRIBUTES_H
#define TILE_LIB_SIMULATOR_KERNELATTRIBUTES_H

#include "Program.h"
#include "llvm/IR/Function.h"

namespace tile::sim {

/// Fills in what a kernel's attributes say: its bounds, its cluster and its buffers.
llvm::Error readAttributes(const llvm::Function &function, Kernel &kernel);

} // namespace tile::sim

#endif
