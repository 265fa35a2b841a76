cmake_minimum_required(VERSION 3.20)
project(rest CXX)

find_package(Weir REQUIRED)
weir_add_plugin(rest rest.cpp)

find_package(CURL REQUIRED)
target_link_libraries(rest PRIVATE CURL::libcurl)
