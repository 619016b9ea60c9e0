#ifndef TILE_LIB_TARGET_SHAREDADDRESS_H
#define TILE_LIB_TARGET_SHAREDADDRESS_H

#include "llvm/IR/Module.h"

namespace tile {

/// Has a kernel that waits for signals find the address of its shared memory only once. The address
/// includes the block's place in its cluster, and ptxas would read that slow special register again
/// before each wait. No optimization may follow, since the address's alignment is hidden too.
void holdSharedAddress(llvm::Module &module);

} // namespace tile

#endif
