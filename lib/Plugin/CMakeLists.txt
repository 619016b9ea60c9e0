# A plugin must use its host's own MLIR, so it takes the rooms as bare archives, without the static
# MLIR that they name. That needs an MLIR whose tools use its shared libraries.
if(NOT TARGET MLIR OR NOT LLVM_LINK_LLVM_DYLIB)
  return()
endif()

add_library(TilePlugin MODULE Plugin.cpp)
tile_use_mlir(TilePlugin)
set_source_files_properties(Plugin.cpp PROPERTIES
  COMPILE_DEFINITIONS TILE_VERSION="${PROJECT_VERSION}")

get_property(rooms GLOBAL PROPERTY TILE_ROOMS)
add_dependencies(TilePlugin ${rooms})
list(TRANSFORM rooms REPLACE ".+" "$<TARGET_FILE:\\0>")
target_link_libraries(TilePlugin PRIVATE ${rooms} $<TARGET_FILE:MLIR> $<TARGET_FILE:LLVM>)
target_link_options(TilePlugin PRIVATE LINKER:--gc-sections)
install(TARGETS TilePlugin LIBRARY DESTINATION lib)
