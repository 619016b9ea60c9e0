#ifndef TILE_LIB_TARGET_STOREHINTS_H
#define TILE_LIB_TARGET_STOREHINTS_H

#include "tile/Target/Architecture.h"
#include "llvm/IR/Module.h"

namespace tile {

/// Where two loops of a kernel read one array, the second may find its row in the L1 cache. This
/// keeps the kernel's wide stores from pushing it out.
void keepStoresOutOfL1(llvm::Module &module, const Architecture &arch);

} // namespace tile

#endif
