find_package(doctest QUIET)
find_package(rapidcheck QUIET)
if(NOT doctest_FOUND OR NOT rapidcheck_FOUND OR NOT TARGET duckdb_plugin)
  message(NOTICE "Leaving out the tests, which need doctest, rapidcheck and the duckdb plugin")
  return()
endif()

function(test_plugin name folder source)
  weir_add_plugin(${name} ${source})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${folder}")
endfunction()

test_plugin(feed plugins plugins/feed.cpp)
test_plugin(tiny plugins plugins/tiny.cpp)
test_plugin(unaware plugins plugins/unaware.cpp)
test_plugin(squares plugins ../examples/plugins/squares/squares.cpp)
test_plugin(faulty plugins plugins/faulty.c)
target_compile_definitions(faulty PRIVATE DUCKDB_PLUGIN="$<TARGET_FILE:duckdb_plugin>")
target_link_libraries(faulty PRIVATE ${CMAKE_DL_LIBS})
test_plugin(future broken plugins/future.c)
test_plugin(stranger broken plugins/stranger.c)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${sources}
  ../plugins/files/csv_tokenizer.cpp
  ../plugins/files/records.cpp
  ../plugins/watermark/scale.cpp)
target_link_libraries(unit_tests PRIVATE weir_core weir_common doctest::doctest rapidcheck)
add_test(NAME unit COMMAND unit_tests)
