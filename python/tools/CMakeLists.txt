# The tools of the wheel, which find libTile.so in the installed package.

if(NOT SKBUILD)
  set(SKBUILD_SCRIPTS_DIR bin)
endif()

foreach(name Opt Translate Run LspServer)
  string(REGEX REPLACE "[A-Z]" "-\\0" words ${name})
  string(TOLOWER tile${words} tool)
  add_executable(wheel-${tool} Tool.c)
  target_compile_definitions(wheel-${tool} PRIVATE
    TILE_TOOL_MAIN="tile${name}Main" TILE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(wheel-${tool} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(wheel-${tool} PROPERTIES
    OUTPUT_NAME ${tool}
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  install(TARGETS wheel-${tool} DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel EXCLUDE_FROM_ALL)
endforeach()
