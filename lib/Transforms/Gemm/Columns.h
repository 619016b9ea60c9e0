// The columns of a block's product, where those of the next block carry straight on.

#ifndef TILE_LIB_TRANSFORMS_GEMM_COLUMNS_H
#define TILE_LIB_TRANSFORMS_GEMM_COLUMNS_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "tile/Dialect/TileOps.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::tilec {

/// The kernel sees one block index, and the loops' indices along the columns, only as
/// `block * width + index`. Whatever it does outside those loops is the same for neighbours, and
/// leaves no trace. So a block of twice the width does just what two do.
struct Columns {
  GemmOp gemm;
  /// Each with the number of its axis that goes along the columns.
  llvm::MapVector<AllocOp, unsigned> buffers;
  llvm::MapVector<ParallelOp, unsigned> loops;
  unsigned gridAxis = 0;
  /// Each is `block * width`.
  SmallVector<arith::MulIOp> starts;

  /// The grid's columns must number less than 2^31, since casts are taken to keep them.
  static std::optional<Columns> find(GemmOp gemm);
};

} // namespace mlir::tilec

#endif
