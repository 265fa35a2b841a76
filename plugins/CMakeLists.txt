add_custom_target(weir_plugins)

# A plugin made of the files of its folder, which is left out unless the condition `available` holds.
function(weir_bundle name available needs)
  if(NOT (${available}))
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
    BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(weir_plugins ${target})
  install(TARGETS ${target} LIBRARY DESTINATION lib/weir/plugins)
endfunction()

function(weir_shared_code target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} SHARED ${sources})
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PUBLIC Weir::sdk PRIVATE Threads::Threads)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/weir"
    BUILD_WITH_INSTALL_RPATH ON
    VISIBILITY_INLINES_HIDDEN ON)
  install(TARGETS ${target} LIBRARY DESTINATION lib/weir)
endfunction()

# Makes sql_dialects.inc: the dialects' files as one JSON object, in a string literal.
function(weir_embed_dialects target)
  file(GLOB files CONFIGURE_DEPENDS common/sql/dialects/*.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(members "")
  set(separator "")
  foreach(file ${files})
    cmake_path(GET file STEM name)
    file(READ "${file}" text)
    string(APPEND members "${separator}\"${name}\": ${text}")
    set(separator ",")
  endforeach()
  file(CONFIGURE OUTPUT generated/sql_dialects.inc CONTENT "R\"json({@members@})json\"\n" @ONLY)
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
endfunction()

find_library(DUCKDB_LIBRARY duckdb)
find_path(ADBC_INCLUDE_DIR arrow-adbc/adbc.h)
set(have_duckdb OFF)
if(DUCKDB_LIBRARY AND ADBC_INCLUDE_DIR)
  set(have_duckdb ON)
  # Shared, so that all plugins of a process use one scratch database within one memory limit.
  weir_shared_code(weir_common common)
  target_include_directories(weir_common SYSTEM PRIVATE "${ADBC_INCLUDE_DIR}")
  target_link_libraries(weir_common PRIVATE "${DUCKDB_LIBRARY}" PkgConfig::xxhash)
  # ADBC's header must come before plugin.h.
  set_source_files_properties(common/duck.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  weir_shared_code(weir_sql common/sql)
  target_link_libraries(weir_sql PUBLIC weir_common)
  weir_embed_dialects(weir_sql)
endif()
foreach(name apply compare duckdb sql watermark)
  weir_bundle(${name} ${have_duckdb} "libduckdb and ADBC's header" weir_common)
endforeach()

pkg_check_modules(libpq QUIET IMPORTED_TARGET libpq)
weir_bundle(postgres "have_duckdb;AND;libpq_FOUND" "libpq and DuckDB" weir_sql PkgConfig::libpq)

find_package(Arrow QUIET)
find_package(Parquet QUIET)
find_package(simdjson QUIET)
find_package(Iconv QUIET)
find_package(aws-cpp-sdk-core CONFIG QUIET)
find_package(aws-cpp-sdk-s3 CONFIG QUIET)
set(have_files OFF)
set(files_need "DuckDB, Arrow, Parquet, simdjson, iconv and the AWS SDK")
if(have_duckdb AND Arrow_FOUND AND Parquet_FOUND AND simdjson_FOUND AND Iconv_FOUND AND aws-cpp-sdk-s3_FOUND)
  set(have_files ON)
  weir_shared_code(weir_files common/files)
  target_link_libraries(weir_files PUBLIC weir_common Arrow::arrow_shared
    PRIVATE Parquet::parquet_shared simdjson::simdjson Iconv::Iconv aws-cpp-sdk-s3 aws-cpp-sdk-core PkgConfig::xxhash)
endif()
foreach(name files replicate)
  weir_bundle(${name} ${have_files} "${files_need}" weir_files)
endforeach()

weir_bundle(stitch ${have_files} "${files_need}" weir_files simdjson::simdjson)

pkg_check_modules(odbc QUIET IMPORTED_TARGET odbc odbcinst)
weir_bundle(odbc "have_files;AND;odbc_FOUND" "unixODBC, ${files_need}" weir_sql weir_files PkgConfig::odbc ${CMAKE_DL_LIBS})

pkg_check_modules(libcurl QUIET IMPORTED_TARGET libcurl)
if(have_files AND libcurl_FOUND)
  weir_shared_code(weir_lake common/lake)
  target_link_libraries(weir_lake PUBLIC weir_files PRIVATE PkgConfig::libcurl)
endif()
pkg_check_modules(catalogs QUIET IMPORTED_TARGET libpq sqlite3)
weir_bundle(iceberg "TARGET;weir_lake;AND;catalogs_FOUND" "libcurl, libpq, SQLite, ${files_need}" weir_lake PkgConfig::catalogs)
weir_bundle(trino "TARGET;weir_lake" "libcurl, ${files_need}" weir_lake simdjson::simdjson)
