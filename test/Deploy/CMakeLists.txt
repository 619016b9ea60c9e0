# The example and the benchmark compile these themselves. The targets give tools their flags, and
# the headers that they include.
function(tile_add_caller target source kernel name)
  add_custom_command(OUTPUT ${name}.h ${name}.o
    COMMAND tile-translate --tile-to-object ${PROJECT_SOURCE_DIR}/${kernel} --arch=x86-64
            --name=${name} -o ${name}.o --header=${name}.h
    DEPENDS tile-translate ${PROJECT_SOURCE_DIR}/${kernel}
    VERBATIM)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/${source} ${name}.h)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(tile-test-programs ${target})
endfunction()

tile_add_caller(TileSaxpy examples/deploy/Saxpy.cpp examples/deploy/saxpy.mlir blas)
tile_add_caller(TileDeployedLaunch tools/bench/groups/deployed_launch.c examples/vector_add.mlir
                kernels)
