cmake_minimum_required(VERSION 3.20)
project(rising CXX)

find_package(Weir REQUIRED)
weir_add_plugin(rising rising.cpp)
