#ifndef TILE_DIALECT_TILEOPS_TD
#define TILE_DIALECT_TILEOPS_TD

include "tile/Dialect/KernelOps.td"
include "tile/Dialect/BlockOps.td"
include "tile/Dialect/BufferOps.td"
include "tile/Dialect/PointerOps.td"
include "tile/Dialect/ValueOps.td"
include "tile/Dialect/CollectiveOps.td"
include "tile/Dialect/AtomicOps.td"
include "tile/Dialect/GemmOps.td"
include "tile/Dialect/MatrixOps.td"
include "tile/Dialect/DebugOps.td"
include "tile/Dialect/InlinePTXOps.td"
include "tile/Dialect/ScheduleOps.td"
include "tile/Dialect/AsyncOps.td"

#endif
