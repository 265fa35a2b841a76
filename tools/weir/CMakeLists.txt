find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weir ${sources})
target_link_libraries(weir PRIVATE weir_core Boost::program_options)
target_compile_definitions(weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
set_target_properties(weir PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
