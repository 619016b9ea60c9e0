tile_add_room(TileAnalysis USES_MLIR
  SOURCES
    Accesses.cpp
    Aliasing.cpp
    Conditions.cpp
    ElementMap.cpp
    Fragments.cpp
    Identities.cpp
    IndexFacts.cpp
    IndexForms.cpp
    InPlace.cpp
    Lanes.cpp
    Lifetimes.cpp
    Quantity.cpp
    Rectangles/LaunchRanges.cpp
    Rectangles/Parts.cpp
    Rectangles/Patches.cpp
    Rectangles/Pixels.cpp
    Rectangles/Reader.cpp
    Rectangles/Rectangles.cpp
    Rectangles/Symbols.cpp
    Rectangles/UnusedLines.cpp
    TileAxes.cpp
  LINK
    TileDialect MLIRDialectUtils MLIRPresburger)
