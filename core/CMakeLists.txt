find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(weir_core STATIC ${sources})
target_include_directories(weir_core PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(weir_core
  PUBLIC Weir::sdk Threads::Threads
  PRIVATE Boost::process spdlog::spdlog yaml-cpp::yaml-cpp PkgConfig::xxhash ${CMAKE_DL_LIBS})
# Boost.Process is slow to compile.
set_source_files_properties(support/program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
weir_optimize_less(weir_core 1)
