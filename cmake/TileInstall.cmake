# `cmake --install` gives the tools, libTile.so, libTileDeploy.so, the rooms as static libraries,
# the headers, and the package that `find_package(Tile)` reads.

include(CMakePackageConfigHelpers)

get_property(TILE_ROOMS GLOBAL PROPERTY TILE_ROOMS)
install(TARGETS ${TILE_ROOMS} Tile TileDeploy EXPORT TileTargets
        ARCHIVE DESTINATION lib LIBRARY DESTINATION lib INCLUDES DESTINATION include)
get_property(tools DIRECTORY tools PROPERTY BUILDSYSTEM_TARGETS)
install(TARGETS ${tools} RUNTIME DESTINATION bin)
install(DIRECTORY include/ DESTINATION include FILES_MATCHING PATTERN "*.h" PATTERN "*.td")
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include
        FILES_MATCHING PATTERN "*.h.inc" PATTERN CMakeFiles EXCLUDE)

set(package ${PROJECT_BINARY_DIR}/package)
configure_file(cmake/TileConfig.cmake.in ${package}/TileConfig.cmake @ONLY)
write_basic_package_version_file(${package}/TileConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${package}/TileConfig.cmake ${package}/TileConfigVersion.cmake
        DESTINATION lib/cmake/Tile)
install(EXPORT TileTargets DESTINATION lib/cmake/Tile)
