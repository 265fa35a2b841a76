cmake_minimum_required(VERSION 3.20)
project(countdown C)

find_package(Weir REQUIRED)
weir_add_plugin(countdown countdown.c)
