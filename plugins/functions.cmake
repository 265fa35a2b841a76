# How the bundled plugins and their libraries are built. What lacks a dependency is left out, with a notice.

# Starts a function that takes USES and LINKS. It sets `sources` and `uses`, or returns.
macro(weir_begin what pattern)
  cmake_parse_arguments(arg "" "" "USES;LINKS" ${ARGN})
  list(TRANSFORM arg_USES PREPEND weir_ OUTPUT_VARIABLE uses)
  foreach(needed ${uses} ${arg_LINKS})
    if(NOT TARGET ${needed})
      message(NOTICE "Leaving out ${what}, which needs ${needed}")
      return()
    endif()
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
endmacro()

function(weir_install_library target folder)
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} ${ARGN})
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}"
    BUILD_WITH_INSTALL_RPATH ON
    VISIBILITY_INLINES_HIDDEN ON)
  install(TARGETS ${target} LIBRARY DESTINATION ${folder})
endfunction()

# Libraries are shared, so that all the plugins of a process use one scratch database, for example.
function(weir_library name)
  weir_begin(weir_${name} lib/${name}/*.cpp ${ARGN})
  if(NOT sources)
    add_library(weir_${name} INTERFACE)
    target_link_libraries(weir_${name} INTERFACE ${uses})
    return()
  endif()
  add_library(weir_${name} SHARED ${sources})
  target_link_libraries(weir_${name} PUBLIC Weir::sdk ${uses})
  weir_install_library(weir_${name} lib/weir ${arg_LINKS})
endfunction()

# A folder inside a library, which that loads on first use. See lib/store/on_demand.hpp.
function(weir_library_part library name)
  weir_begin("the ${name} part of weir_${library}" lib/${library}/${name}/*.cpp USES ${library} LINKS ${ARGN})
  add_library(weir_${library}_${name} MODULE ${sources})
  weir_install_library(weir_${library}_${name} lib/weir ${uses} ${ARGN})
endfunction()

# For the CMakeLists.txt of a folder in lib/store. See lib/store/schemes.hpp.
function(weir_store)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  weir_begin("the ${name} store" *.cpp LINKS ${ARGN})
  list(FILTER sources EXCLUDE REGEX /scheme.cpp$)
  add_library(weir_store_${name} MODULE ${sources})
  weir_install_library(weir_store_${name} lib/weir weir_store ${ARGN})
endfunction()

function(weir_plugin name)
  weir_begin("the ${name} plugin" ${name}/*.cpp ${ARGN})
  weir_add_plugin(${name}_plugin ${sources})
  target_compile_definitions(${name}_plugin PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
  set_target_properties(${name}_plugin PROPERTIES OUTPUT_NAME ${name})
  weir_install_library(${name}_plugin lib/weir/plugins ${uses} ${arg_LINKS})
endfunction()

# Makes NAME.inc of the files that match: {"stem", "text"} for each, to initialise a map.
function(weir_embed_folder target name pattern)
  if(NOT TARGET ${target})
    return()
  endif()
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file ${files})
    cmake_path(GET file STEM stem)
    file(READ "${file}" text)
    string(APPEND entries "{\"${stem}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "@entries@" @ONLY)
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
endfunction()
