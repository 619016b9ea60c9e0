tile_add_room(TileTarget
  SOURCES
    Architecture.cpp
    AtomicLoops.cpp
    CodeGen.cpp
    HostCode.cpp
    HostHelpers.cpp
    KernelSymbol.cpp
    Legality.cpp
    MathFallbacks.cpp
    MathLibrary.cpp
    PTX.cpp
    PTXAtomics.cpp
    PTXWorkarounds.cpp
    SourceError.cpp
    SourceLines.cpp
  LINK ${TILE_LLVM_LIBRARIES})
add_subdirectory(Math)
