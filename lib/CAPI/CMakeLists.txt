# libTile.so holds every room, LLVM, MLIR and the C++ library, and exports only the C API, so it
# can share a process with any other copy of them.
add_library(Tile SHARED
  Artifact.cpp
  Build.cpp
  Cache.cpp
  Cuda.cpp
  Device.cpp
  Error.cpp
  Output.cpp
  Program.cpp
  Support.cpp
  Tools.cpp
  $<TARGET_OBJECTS:TileMathFolding>
)
add_dependencies(Tile TileGeneratedHeaders)
target_compile_definitions(Tile PRIVATE TILE_VERSION="${PROJECT_VERSION}")

get_property(rooms GLOBAL PROPERTY TILE_ROOMS)
target_link_libraries(Tile PRIVATE ${rooms} ${TILE_LLVM_LIBRARIES})

# The library is never unloaded, because the thread pool's workers run its code.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_link_options(Tile PRIVATE
  LINKER:--version-script=${exports},--gc-sections,--icf=all,-O2,--exclude-libs,ALL
  LINKER:-z,pack-relative-relocs,-z,nodelete,--as-needed)
# The sanitizers' runtime is in the program, and it needs the shared C++ library.
if(NOT TILE_SANITIZE)
  target_link_options(Tile PRIVATE -static-libstdc++ LINKER:-z,defs)
endif()
# The disk cache tells builds apart by this hash of the library's content.
target_link_options(Tile PRIVATE LINKER:--build-id=sha1)
set_target_properties(Tile PROPERTIES LINK_DEPENDS ${exports})

# libTileDeploy.so runs what was built ahead of time. It holds only what that needs of the runtime.
add_library(TileDeploy SHARED Artifact.cpp Cuda.cpp Error.cpp Output.cpp Support.cpp
  Terminate.cpp)
target_link_libraries(TileDeploy PRIVATE TileRuntime)
foreach(property COMPILE_DEFINITIONS LINK_DEPENDS LINK_OPTIONS)
  get_target_property(value Tile ${property})
  set_property(TARGET TileDeploy PROPERTY ${property} ${value})
endforeach()
