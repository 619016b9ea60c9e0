#ifndef TILE_LIB_CONVERSION_TILETOPLAN_WRITES_H
#define TILE_LIB_CONVERSION_TILETOPLAN_WRITES_H

#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// The arrays that an entry and its kernels may write. A store through a pointer that is made from
/// an integer counts against each array whose address becomes an integer.
class Writes {
public:
  explicit Writes(FunctionOpInterface entry);

  /// `array` is an argument of the entry or of a kernel. A launch that passes it on is no write.
  bool reaches(BlockArgument array) const;

private:
  void visit(Operation *op);

  DenseSet<Value> stored;
  DenseSet<Value> escaped;
  bool storesAnywhere = false;
};

} // namespace mlir::tilec

#endif
