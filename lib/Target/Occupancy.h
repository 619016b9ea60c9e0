#ifndef TILE_LIB_TARGET_OCCUPANCY_H
#define TILE_LIB_TARGET_OCCUPANCY_H

#include "tile/Target/Architecture.h"
#include "llvm/IR/Module.h"

namespace tile {

/// Asks the assembler to fit two blocks on a multiprocessor, where it would give one large block
/// all the registers although half would do. Alone, a block leaves the memory idle at each barrier.
void makeRoomForSecondBlock(llvm::Module &module, const Architecture &arch);

} // namespace tile

#endif
