add_custom_target(check-tile-unit)

# tile_add_unit_test(<name> [USES_MLIR] SOURCES <file>... LINK <room>...)
# Builds test/unit/<name>; the target check-<name> runs it.
function(tile_add_unit_test name)
  cmake_parse_arguments(ARG "USES_MLIR" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} EXCLUDE_FROM_ALL ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LINK} GTest::gmock GTest::gtest_main)
  target_link_options(${name} PRIVATE LINKER:--gc-sections)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(ARG_USES_MLIR)
    tile_use_mlir(${name})
  endif()
  add_custom_target(check-${name} COMMAND ${name} --gtest_brief=1 COMMENT "Running ${name}")
  add_dependencies(check-tile-unit check-${name})
  add_dependencies(tile-test-programs ${name})
endfunction()

tile_add_unit_test(TargetTest
  SOURCES
    Target/ArchitectureTest.cpp
    Target/HostCodeTest.cpp
    Target/KernelSymbolTest.cpp
    Target/PTXTest.cpp
  LINK TileTarget)
tile_add_unit_test(SimulatorTest
  SOURCES
    Simulator/BarrierTest.cpp
    Simulator/ClusterTest.cpp
    Simulator/LaunchTest.cpp
    Simulator/MemoryTest.cpp
    Simulator/PointerTest.cpp
    Simulator/ProductTest.cpp
    Simulator/RaceTest.cpp
    Simulator/SpinTest.cpp
    Simulator/WarpTest.cpp
  LINK TileSimulator)
tile_add_unit_test(MathLibraryTest SOURCES MathLibraryTest.cpp LINK TileTarget)
tile_add_unit_test(ReproducerTest SOURCES ReproducerTest.cpp LINK TileCompiler)
tile_add_unit_test(LayoutTest
  SOURCES
    Layout/ExchangeTest.cpp
    Layout/LayoutTest.cpp
    Layout/SharedLayoutTest.cpp
    Layout/TensorCoreTest.cpp
  LINK TileLayout)
add_subdirectory(Runtime)
