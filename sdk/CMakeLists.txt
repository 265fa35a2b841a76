add_library(weir_sdk INTERFACE)
add_library(Weir::sdk ALIAS weir_sdk)
target_include_directories(weir_sdk INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/include")
target_compile_features(weir_sdk INTERFACE cxx_std_20)
target_link_libraries(weir_sdk INTERFACE nlohmann_json::nlohmann_json)

include(cmake/WeirPlugin.cmake)
