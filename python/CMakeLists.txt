# The extension, and the install component `wheel`: what a wheel holds beside the Python sources.

# Before 3.12 there is no stable ABI for nanobind, and the module serves one Python version.
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.26)
  set(stable_abi OPTIONAL_COMPONENTS Development.SABIModule)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${stable_abi})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(TilePython STABLE_ABI NB_STATIC NB_DOMAIN tilec NOMINSIZE NB_SUPPRESS_WARNINGS
  native/Arguments.cpp
  native/BoundCall.cpp
  native/CallKey.cpp
  native/Dispatcher.cpp
  native/DispatcherType.cpp
  native/DTypes.cpp
  native/Machine.cpp
  native/Module.cpp
  native/Observer.cpp
  native/Output.cpp
  native/Program.cpp
  native/Protocols.cpp
)
target_link_libraries(TilePython PRIVATE Tile)
# With the system's libstdc++ loaded first, PyTorch would not get the newer one that it needs.
target_link_options(TilePython PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL,--as-needed)

set_target_properties(TilePython PROPERTIES
  OUTPUT_NAME _native
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN")

# Outside pip, the extension is written beside the package's sources, so python/ is importable as it
# stands. libTile.so is found by a relative path, so a built checkout can be moved.
if(NOT SKBUILD)
  set(package ${CMAKE_CURRENT_SOURCE_DIR}/tilec)
  file(RELATIVE_PATH library_folder ${package} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  set_property(TARGET TilePython PROPERTY LIBRARY_OUTPUT_DIRECTORY ${package})
  set_property(TARGET TilePython APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${library_folder}")
endif()

install(TARGETS TilePython Tile DESTINATION tilec COMPONENT wheel EXCLUDE_FROM_ALL)
install(FILES tilec_alias.pth DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL)
add_subdirectory(tools)

# A second link of libTile.so for `./dev wheel`, with like functions side by side. It zips 7%
# smaller and starts as quickly, but takes half a minute to link.
add_library(TileCompact SHARED EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:Tile> $<TARGET_OBJECTS:TileMathFolding>)
foreach(property LINK_DEPENDS LINK_LIBRARIES LINK_OPTIONS)
  get_target_property(value Tile ${property})
  set_property(TARGET TileCompact PROPERTY ${property} ${value})
endforeach()
target_link_options(TileCompact PRIVATE LINKER:--bp-compression-sort=both)
set_target_properties(TileCompact PROPERTIES
  OUTPUT_NAME Tile
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/compact)
install(TARGETS TileCompact DESTINATION tilec COMPONENT compact EXCLUDE_FROM_ALL)
