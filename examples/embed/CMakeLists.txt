# A project of its own, which finds an installed tilec:
#   cmake --install build --prefix /tmp/tile
#   CC=clang-22 CXX=clang++-22 cmake -G Ninja -S examples/embed -B /tmp/embed -DCMAKE_PREFIX_PATH=/tmp/tile
#   ninja -C /tmp/embed && /tmp/embed/linalg-compiler examples/embed/classifier.mlir

cmake_minimum_required(VERSION 3.25)
project(linalg-compiler LANGUAGES C CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Tile 0.1 REQUIRED CONFIG)

add_executable(linalg-compiler Kernels.cpp Launcher.cpp Main.cpp Upstream.cpp)
target_link_libraries(linalg-compiler PRIVATE
  TileCompiler
  MLIRAffineToStandard MLIRBufferizationPipelines MLIRLinalgTransforms
  MLIRReconcileUnrealizedCasts MLIRTensorInferTypeOpInterfaceImpl)
