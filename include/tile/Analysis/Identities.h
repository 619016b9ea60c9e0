// What a partial result of a reduction starts from.

#ifndef TILE_ANALYSIS_IDENTITIES_H
#define TILE_ANALYSIS_IDENTITIES_H

#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

/// The op that a combiner consists of, if it takes just the two elements. Otherwise null.
Operation *findLoneOp(const Collective &collective);

/// The operand that leaves an op's other one as it is. Null unless the op is associative and
/// commutative, but for rounding. That of a sum or a product of 16-bit floats is an f32.
TypedAttr findIdentity(Operation *op);

} // namespace mlir::tilec

#endif
