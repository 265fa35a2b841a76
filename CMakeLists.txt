cmake_minimum_required(VERSION 3.24)
project(Weir VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

option(WEIR_BUILD_TESTS "Build the tests and the benchmark's programs" ON)
set(WEIR_SANITIZERS "" CACHE STRING "For -fsanitize=, such as address,undefined")

# Designated initialisers leave members out on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers)
# Without it, no call inside a shared library is inlined.
add_compile_options(-fno-semantic-interposition)
if(WEIR_SANITIZERS)
  add_compile_options(-fsanitize=${WEIR_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEIR_SANITIZERS})
endif()

find_package(Threads REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_subdirectory(sdk)
add_subdirectory(core)
add_subdirectory(tools/weir)
add_subdirectory(plugins)
if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tools/bench)
endif()
