#ifndef TILE_COMPILER_OPTMAIN_H
#define TILE_COMPILER_OPTMAIN_H

namespace mlir::tilec {

/// The whole of `tile-opt`. Returns its exit status.
int optMain(int argc, char **argv);

} // namespace mlir::tilec

#endif
