add_custom_target(weir_plugins)

# A plugin made of the files of its folder, which is left out unless `available`.
function(weir_bundle name available needs)
  if(NOT available)
    message(NOTICE "Leaving out the ${name} plugin, which needs ${needs}")
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  set(target ${name}_plugin)
  weir_add_plugin(${target} ${sources})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${target} PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target} PRIVATE Threads::Threads ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/weir/plugins"
    BUILD_RPATH_USE_ORIGIN ON)
  add_dependencies(weir_plugins ${target})
endfunction()

find_library(DUCKDB_LIBRARY duckdb)
find_path(ADBC_INCLUDE_DIR arrow-adbc/adbc.h)
set(have_duckdb OFF)
if(DUCKDB_LIBRARY AND ADBC_INCLUDE_DIR)
  set(have_duckdb ON)
  # Shared, so that all plugins of a process use one scratch database within one memory limit.
  file(GLOB sources CONFIGURE_DEPENDS common/*.cpp)
  add_library(weir_common SHARED ${sources})
  target_include_directories(weir_common PUBLIC "${PROJECT_SOURCE_DIR}")
  target_include_directories(weir_common SYSTEM PRIVATE "${ADBC_INCLUDE_DIR}")
  target_link_libraries(weir_common PUBLIC Weir::sdk PRIVATE "${DUCKDB_LIBRARY}" PkgConfig::xxhash Threads::Threads)
  set_target_properties(weir_common PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/weir"
    VISIBILITY_INLINES_HIDDEN ON)
endif()
foreach(name apply compare duckdb sql watermark)
  weir_bundle(${name} ${have_duckdb} "libduckdb and ADBC's header" weir_common)
endforeach()

pkg_check_modules(odbc QUIET IMPORTED_TARGET odbc odbcinst)
weir_bundle(odbc "${odbc_FOUND}" "unixODBC" PkgConfig::odbc ${CMAKE_DL_LIBS})

find_package(Arrow QUIET)
find_package(Parquet QUIET)
find_package(simdjson QUIET)
find_package(Iconv QUIET)
set(have_formats OFF)
if(Arrow_FOUND AND Parquet_FOUND AND simdjson_FOUND AND Iconv_FOUND)
  set(have_formats ON)
endif()
weir_bundle(files ${have_formats} "Arrow, Parquet, simdjson and iconv"
  Arrow::arrow_shared Parquet::parquet_shared simdjson::simdjson Iconv::Iconv PkgConfig::xxhash)
