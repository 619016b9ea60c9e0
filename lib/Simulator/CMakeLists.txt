tile_add_room(TileSimulator
  SOURCES
    Approximations.cpp
    Barriers.cpp
    Block.cpp
    Cooperation.cpp
    DebugCalls.cpp
    Fiber.cpp
    GlobalMemory.cpp
    Hooks.cpp
    Instrument.cpp
    Origins.cpp
    ProcessMemory.cpp
    Simulator.cpp
  LINK TileRuntime TileTarget)
