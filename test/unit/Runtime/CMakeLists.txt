tile_add_unit_test(RuntimeTest
  SOURCES
    ArgumentsTest.cpp
    CudaTest.cpp
    DiskCacheTest.cpp
    DTypeTest.cpp
    EvaluationTest.cpp
    ForkGuardTest.cpp
    KernelOutputTest.cpp
    PlanTextTest.cpp
    ThreadPoolTest.cpp
  LINK TileRuntime LLVMSupport)
add_dependencies(RuntimeTest TileMockCuda)
set_source_files_properties(CudaTest.cpp PROPERTIES
  COMPILE_DEFINITIONS MOCK_CUDA="$<TARGET_SONAME_FILE:TileMockCuda>")

# Where NVIDIA's header is at hand, tilec's declarations are held against it.
find_path(TILE_CUDA_INCLUDE_DIR cuda.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(TILE_CUDA_INCLUDE_DIR)
  target_sources(RuntimeTest PRIVATE CudaAPITest.cpp)
  target_include_directories(RuntimeTest SYSTEM PRIVATE ${TILE_CUDA_INCLUDE_DIR})
endif()
