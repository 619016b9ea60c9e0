#ifndef TILE_LIB_TRANSFORMS_WAITING_H
#define TILE_LIB_TRANSFORMS_WAITING_H

#include "tile/Dialect/TileOps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {

/// Whether `root` holds an atomic that a loop may spin on, until another block acts.
inline bool mayWaitForBlocks(Operation *root) {
  return root
      ->walk([](AtomicOp atomic) {
        return !atomic->use_empty() && atomic->getParentOfType<scf::WhileOp>()
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

} // namespace mlir::tilec

#endif
