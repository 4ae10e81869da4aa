# add_subdirectory(glue), and then target_link_libraries(your_program PRIVATE glue).
cmake_minimum_required(VERSION 3.16)
project(glue C)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(ZMQ REQUIRED IMPORTED_TARGET libzmq)
pkg_search_module(MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)

add_library(glue STATIC agent.c environment.c experiment.c handshake.c link.c serve.c stream.c values.c)
target_compile_features(glue PUBLIC c_std_11)
target_include_directories(glue PUBLIC .)
target_link_libraries(glue PUBLIC PkgConfig::ZMQ PkgConfig::MSGPACK Threads::Threads m rt)
