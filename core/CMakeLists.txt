find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS filesystem)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(weir_core STATIC ${sources})
target_include_directories(weir_core PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(weir_core
  PUBLIC Weir::sdk Threads::Threads
  PRIVATE Boost::filesystem spdlog::spdlog yaml-cpp::yaml-cpp PkgConfig::xxhash ${CMAKE_DL_LIBS})
weir_optimize_less(weir_core 1)
