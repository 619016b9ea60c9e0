# Instruments tilec for ASan, UBSan and libFuzzer. The LLVM and MLIR libraries stay as they are.

include(CheckLinkerFlag)
block()
  set(CMAKE_REQUIRED_FLAGS -fsanitize=address,undefined)
  check_linker_flag(CXX -fuse-ld=lld TILE_HAS_SANITIZERS)
endblock()
if(NOT TILE_HAS_SANITIZERS)
  unset(TILE_HAS_SANITIZERS CACHE)
  tile_missing("Clang's sanitizers" libclang-rt-${TILE_LLVM_VERSION}-dev)
endif()

# With no NDEBUG, the assertions in MLIR's headers check each cast and index.
set(CMAKE_C_FLAGS_RELEASE -O1)
set(CMAKE_CXX_FLAGS_RELEASE -O1)
add_compile_definitions(_GLIBCXX_ASSERTIONS)

# `function` reads a signature before each callee, and the code of a kernel has none.
add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=function
                    -fno-sanitize-recover=all -fno-omit-frame-pointer
                    -gline-tables-only -fdebug-compilation-dir=.)
add_link_options(-fsanitize=address,undefined -fsanitize-link-c++-runtime -lstdc++)

# Each program carries the options, so that it also works when it is run by hand.
set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
add_link_options($<${is_program}:${CMAKE_CURRENT_LIST_DIR}/SanitizerOptions.cpp>)
