# check-tile runs the lit tests, and check-tile-unit the GoogleTest programs.

find_program(TILE_LIT NAMES lit-${TILE_LLVM_VERSION} llvm-lit lit NAMES_PER_DIR
             HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(TILE_PTXAS ptxas HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check-tile
  COMMAND ${TILE_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR}
  COMMENT "Running the lit tests"
  USES_TERMINAL)
foreach(tool TileDeploy tile-opt tile-translate tile-run tile-lsp-server TilePlugin)
  if(TARGET ${tool})
    add_dependencies(check-tile ${tool})
  endif()
endforeach()

# Builds the programs that only tests need.
add_custom_target(tile-test-programs)

add_subdirectory(mock)
add_subdirectory(CAPI)
add_subdirectory(Deploy)
add_subdirectory(fuzz)

find_package(GTest CONFIG)
if(GTest_FOUND)
  add_subdirectory(unit)
endif()
