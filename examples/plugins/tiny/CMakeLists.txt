cmake_minimum_required(VERSION 3.20)
project(tiny CXX)

find_package(Weir REQUIRED)
weir_add_plugin(tiny tiny.cpp)
