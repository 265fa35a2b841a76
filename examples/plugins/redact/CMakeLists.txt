cmake_minimum_required(VERSION 3.20)
project(redact CXX)

find_package(Weir REQUIRED)
weir_add_plugin(redact redact.cpp)
