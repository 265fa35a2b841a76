cmake_minimum_required(VERSION 3.24)
project(Weir VERSION 1.0.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Installed programs find the libraries that they were built with, wherever those are. They are built with that
# path too: else CMake pads theirs with empty entries, which the loader takes for the current folder.
set(CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/..")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

option(WEIR_BUILD_TESTS "Build the tests and the benchmark's programs" ON)
set(WEIR_SANITIZERS "" CACHE STRING "For -fsanitize=, such as address,undefined")

# Designated initialisers leave members out on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers)
# Without it, no call inside a shared library is inlined.
add_compile_options(-fno-semantic-interposition)
if(WEIR_SANITIZERS)
  add_compile_options(-fsanitize=${WEIR_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEIR_SANITIZERS})
  if(WEIR_SANITIZERS STREQUAL "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # Boost.Asio has fences, which that sanitizer does not follow.
    add_compile_options(-Wno-tsan)
  endif()
endif()

# For code that reads no cell, where more would only make the build slower.
function(weir_optimize_less target level)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O${level}>)
endfunction()

# Makes NAME.inc of each file: its text, as a string literal.
function(weir_embed target)
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
endfunction()

function(weir_install_program target)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
    BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} RUNTIME DESTINATION bin)
endfunction()

# A package that is found later sets it, so without it a second configure would change every flag.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(nlohmann_json 3.12 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_package(Boost 1.91 REQUIRED CONFIG COMPONENTS process program_options)

# Weir only polls whether a program has ended. So Boost.Process needs no handler for SIGCHLD, which would
# interrupt the calls of drivers, and no pidfd, which older kernels lack. PIPEFORK is only there to select the
# one kind of handle that compiles without both in 1.91.
target_compile_definitions(Boost::process INTERFACE BOOST_PROCESS_V2_DISABLE_SIGNALSET
  BOOST_PROCESS_V2_DISABLE_PIDFD_OPEN BOOST_PROCESS_V2_PIPEFORK BOOST_PROCESS_V2_DISABLE_NOTIFY_FORK)

add_subdirectory(sdk)
add_subdirectory(core)
add_subdirectory(tools/weir)
add_subdirectory(tools/conformance)
add_subdirectory(plugins)
if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tools/bench)
endif()
