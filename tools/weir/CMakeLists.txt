find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(weir ${sources})
target_link_libraries(weir PRIVATE weir_core Boost::program_options)
target_include_directories(weir SYSTEM PRIVATE "${HTTPLIB_INCLUDE_DIR}")
weir_optimize_less(weir 1)
# httplib.h is slow to compile.
set_source_files_properties(serve/web_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
weir_embed(weir serve/monitor.html serve/monitor.css serve/monitor.js)
target_compile_definitions(weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
weir_install_program(weir)

# `weir new-plugin` copies one of the examples, which it finds beside the program.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/weir")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/examples" "${PROJECT_BINARY_DIR}/share/weir/examples" SYMBOLIC)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/examples" DESTINATION share/weir USE_SOURCE_PERMISSIONS
  REGEX "/(build|lake|__pycache__)$|\\.duckdb" EXCLUDE)
