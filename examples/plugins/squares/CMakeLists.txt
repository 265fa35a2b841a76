cmake_minimum_required(VERSION 3.20)
project(squares CXX)

find_package(Weir REQUIRED)
weir_add_plugin(squares squares.cpp)
