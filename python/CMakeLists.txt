# The extensions, and the install component `wheel`: what a wheel holds beside the Python sources.

# Before 3.12 there is no stable ABI for nanobind, and the module serves one Python version.
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.26)
  set(stable_abi OPTIONAL_COMPONENTS Development.SABIModule)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${stable_abi})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# tile_add_extension(<target> <module> <library> <source>...)
function(tile_add_extension target module library)
  nanobind_add_module(${target} STABLE_ABI NB_STATIC NB_DOMAIN tilec${module} NOMINSIZE
    NB_SUPPRESS_WARNINGS
    native/Arguments.cpp
    native/Calls.cpp
    native/DTypes.cpp
    native/Output.cpp
    native/Protocols.cpp
    ${ARGN})
  target_link_libraries(${target} PRIVATE ${library})
  # With the system's libstdc++ loaded first, PyTorch would not get the newer one that it needs.
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL,--as-needed)

  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${module}
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN")

  # Outside pip, the extension is written beside the package's sources, so python/ is importable as
  # it stands. The library is found by a relative path, so a built checkout can be moved.
  if(NOT SKBUILD)
    set(package ${CMAKE_CURRENT_SOURCE_DIR}/tilec)
    file(RELATIVE_PATH library_folder ${package} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
    set_property(TARGET ${target} PROPERTY LIBRARY_OUTPUT_DIRECTORY ${package})
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${library_folder}")
  endif()
  install(TARGETS ${target} ${library} DESTINATION tilec COMPONENT wheel EXCLUDE_FROM_ALL)
endfunction()

tile_add_extension(TilePython _native Tile
  native/BoundCall.cpp
  native/Build.cpp
  native/CallKey.cpp
  native/Dispatcher.cpp
  native/DispatcherType.cpp
  native/Machine.cpp
  native/Module.cpp
  native/Observer.cpp
  native/Program.cpp)
tile_add_extension(TilePythonDeploy _deploy TileDeploy native/Deploy.cpp)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tile-c DESTINATION tilec/include
        COMPONENT wheel EXCLUDE_FROM_ALL)
install(FILES tilec_alias.pth DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL)
add_subdirectory(tools)

# The licence notices of what the binaries link statically.
set(libraries --library LLVM $<TARGET_FILE:LLVMSupport> --library MLIR $<TARGET_FILE:MLIRIR>)
set(names libstdc++ zlib zstd)
set(archives libstdc++.a libz.a libzstd.a)
foreach(name archive IN ZIP_LISTS names archives)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${archive}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND libraries --library ${name} ${path})
endforeach()
set(notices ${PROJECT_SOURCE_DIR}/scripts/notices.py)
add_custom_command(OUTPUT licenses.stamp
  COMMAND ${Python_EXECUTABLE} ${notices} licenses --llvm-headers ${LLVM_INCLUDE_DIR} ${libraries}
  COMMAND ${CMAKE_COMMAND} -E touch licenses.stamp
  DEPENDS ${notices} $<TARGET_FILE:LLVMSupport> ${nanobind_CONFIG}
  VERBATIM)
add_custom_target(TileNotices ALL DEPENDS licenses.stamp)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/licenses DESTINATION tilec
        COMPONENT wheel EXCLUDE_FROM_ALL)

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
