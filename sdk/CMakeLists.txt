add_library(weir_sdk INTERFACE)
add_library(Weir::sdk ALIAS weir_sdk)
target_include_directories(weir_sdk INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/include")
target_compile_features(weir_sdk INTERFACE cxx_std_20)
target_link_libraries(weir_sdk INTERFACE nlohmann_json::nlohmann_json)

include(cmake/WeirPlugin.cmake)

install(DIRECTORY include/weir DESTINATION include)
# A copy of its own, which clashes with no other package's.
find_path(NLOHMANN_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
install(DIRECTORY "${NLOHMANN_INCLUDE_DIR}/nlohmann" DESTINATION include/weir/deps)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(WeirConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES cmake/WeirConfig.cmake cmake/WeirPlugin.cmake cmake/plugin.map
  "${CMAKE_CURRENT_BINARY_DIR}/WeirConfigVersion.cmake" DESTINATION lib/cmake/Weir)
configure_file(weir.pc.in weir.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/weir.pc" DESTINATION lib/pkgconfig)
