# The fuzzers link only with TILE_SANITIZE. In other builds, the targets give tools their flags.

# tile_add_fuzzer(<name> [USES_MLIR] SOURCES <file>... LINK <target>...)
function(tile_add_fuzzer name)
  cmake_parse_arguments(ARG "USES_MLIR" "" "SOURCES;LINK" ${ARGN})
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${ARG_SOURCES})
  target_include_directories(fuzz-${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(fuzz-${name} PRIVATE ${ARG_LINK})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer LINKER:--gc-sections)
  if(ARG_USES_MLIR)
    tile_use_mlir(fuzz-${name})
    target_compile_options(fuzz-${name} PRIVATE -fPIC) # As the precompiled header was.
  endif()
endfunction()

add_library(TileTextMutator OBJECT EXCLUDE_FROM_ALL TextMutator.cpp)

tile_add_fuzzer(artifact SOURCES ArtifactFuzzer.cpp LINK TileRuntime)
tile_add_fuzzer(cache SOURCES CacheFuzzer.cpp LINK TileRuntime)
tile_add_fuzzer(plan SOURCES PlanFuzzer.cpp LINK TileRuntime TileTextMutator)
tile_add_fuzzer(npy SOURCES NpyFuzzer.cpp LINK TileTools TileTextMutator)
tile_add_fuzzer(dialect USES_MLIR SOURCES DialectFuzzer.cpp
                LINK TileCompiler TileTextMutator ${TILE_LLVM_LIBRARIES})
tile_add_fuzzer(pipeline USES_MLIR SOURCES PipelineFuzzer.cpp
                LINK TileCompiler TileTextMutator ${TILE_LLVM_LIBRARIES})
