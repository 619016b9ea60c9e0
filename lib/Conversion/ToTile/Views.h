// What a memref of the source program is a view of.

#ifndef TILE_LIB_CONVERSION_TOTILE_VIEWS_H
#define TILE_LIB_CONVERSION_TOTILE_VIEWS_H

#include "mlir/IR/Operation.h"

namespace mlir::tilec::upstream {

/// Whether `op` is a view of its first operand that a kernel folds into its indices.
bool isFoldedView(Operation *op);

/// The array under all folded views.
Value findArray(Value memory);

/// The memory under views of any kind.
Value findStorage(Value memory);

bool isAllocation(Operation *op);

/// Whether two results of `findStorage` are known to share no byte.
bool areApart(Value a, Value b);

} // namespace mlir::tilec::upstream

#endif
