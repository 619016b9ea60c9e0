tile_add_room(TileDialect USES_MLIR
  SOURCES
    AsyncOps.cpp
    AtomicOps.cpp
    BlockOps.cpp
    BufferOps.cpp
    Canonicalize.cpp
    CollectiveOps.cpp
    DebugOps.cpp
    GemmOps.cpp
    InlinePTXOps.cpp
    KernelOps.cpp
    MatrixOps.cpp
    PointerOps.cpp
    ScheduleOps.cpp
    Syntax.cpp
    TileDialect.cpp
    ValueOps.cpp
  LINK
    TileLayout MLIRArithDialect MLIRFunctionInterfaces MLIRIR MLIRMemRefDialect MLIRSCFDialect
    MLIRSideEffectInterfaces)
