#ifndef TILE_LIB_TRANSFORMS_DISTRIBUTE_COLLECTIVES_H
#define TILE_LIB_TRANSFORMS_DISTRIBUTE_COLLECTIVES_H

#include "ThisThread.h"

namespace mlir::tilec {

/// Whether its buffers have the layouts and the scratch memory that `emitCollective` needs.
bool isReadyToEmit(const Collective &collective);

/// Emits one thread's part of a reduction or a scan before the op, which is left in place.
/// Unless `joinsLanes`, a reduction stops where its lanes would meet.
void emitCollective(const Collective &collective, const ThisThread &thread, bool joinsLanes);

} // namespace mlir::tilec

#endif
