// Carries each shared buffer's description from its view to its accesses, for the simulator.

#ifndef TILE_LIB_CONVERSION_GPUTONVVM_BUFFERSCOPES_H
#define TILE_LIB_CONVERSION_GPUTONVVM_BUFFERSCOPES_H

#include "mlir/IR/Operation.h"

namespace mlir::tilec {

/// A `::tile::SharedBuffer` as text, on the op that gives the buffer.
inline constexpr StringLiteral kSharedBufferAttr = "tile.buffer";

/// Before the lowering to LLVM, which keeps locations but no attributes: puts an alias scope in the
/// location of each access to a described buffer, and lists the buffers on their function.
void noteBuffersInLocations(Operation *root);

/// After it: moves each scope to the access itself.
void attachBufferScopes(Operation *root);

} // namespace mlir::tilec

#endif
