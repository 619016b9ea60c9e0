# Each tool is one call into libTile.so, which it finds beside itself or in ../lib.
foreach(tool tile-opt tile-translate tile-run tile-lsp-server)
  add_executable(${tool} ${tool}/main.c)
  target_link_libraries(${tool} PRIVATE Tile)
  set_target_properties(${tool} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN")
endforeach()

# The benchmark compiles this itself, on the machine with the GPU. The target gives tools its flags.
add_library(TileBareLaunch OBJECT EXCLUDE_FROM_ALL bench/groups/bare_launch.c)
