// What a partial result of a reduction starts from.

#ifndef TILE_ANALYSIS_IDENTITIES_H
#define TILE_ANALYSIS_IDENTITIES_H

#include "mlir/IR/BuiltinAttributeInterfaces.h"

namespace mlir::tilec {

/// The operand that leaves an op's other one as it is. Null unless the op is associative and
/// commutative, but for rounding. That of a sum or a product of 16-bit floats is an f32.
TypedAttr findIdentity(Operation *op);

} // namespace mlir::tilec

#endif
