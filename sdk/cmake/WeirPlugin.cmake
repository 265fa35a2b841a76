# weir_add_plugin(NAME SOURCES...) makes NAME.so, a plugin that exports only weir_plugin_entry.
function(weir_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE Weir::sdk)
  # Hidden visibility alone would still export the standard library's templates.
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map")
  target_link_options(${name} PRIVATE "LINKER:--version-script=${script}" "LINKER:-z,defs")
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    LINK_DEPENDS "${script}")
endfunction()
