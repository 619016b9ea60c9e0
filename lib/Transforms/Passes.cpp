#include "tile/Transforms/Passes.h"

namespace mlir::tilec {

const ::tile::Architecture *findArchitectureOrReport(Operation *op, StringRef name) {
  const ::tile::Architecture *found = ::tile::findArchitecture(name);
  if (!found)
    emitError(op->getLoc(), ::tile::describeUnknownArchitecture(name));
  return found;
}

} // namespace mlir::tilec
