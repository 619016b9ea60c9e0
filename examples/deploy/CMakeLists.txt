# Compiles a kernel when the project is built. The program needs only libTileDeploy.so.
#
#   cmake --install build --prefix /tmp/tilec
#   cmake -S examples/deploy -B /tmp/deploy -DCMAKE_PREFIX_PATH=/tmp/tilec
#   cmake --build /tmp/deploy && /tmp/deploy/saxpy

cmake_minimum_required(VERSION 3.25)
project(Saxpy LANGUAGES CXX)

find_package(Tile REQUIRED CONFIG COMPONENTS CAPI)
find_program(TILE_TRANSLATE tile-translate HINTS ${Tile_DIR}/../../../bin REQUIRED)

set(source ${CMAKE_CURRENT_SOURCE_DIR}/saxpy.mlir)
add_custom_command(
  OUTPUT blas.o blas.h
  COMMAND ${TILE_TRANSLATE} --tile-to-object ${source} --name=blas -o blas.o --header=blas.h
  DEPENDS ${source} ${TILE_TRANSLATE}
  VERBATIM)

add_executable(saxpy Saxpy.cpp blas.o blas.h)
target_compile_features(saxpy PRIVATE cxx_std_17)
target_include_directories(saxpy PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(saxpy PRIVATE TileDeploy)

# The same on a GPU, where there is a CUDA toolkit to allocate memory with.
find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cudart)
  target_compile_definitions(saxpy PRIVATE WITH_CUDA)
  target_link_libraries(saxpy PRIVATE CUDA::cudart)
endif()
