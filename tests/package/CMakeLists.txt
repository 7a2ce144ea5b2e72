# An outside project, built against the installed package.
cmake_minimum_required(VERSION 3.25)
project(shop LANGUAGES CXX)

find_package(hotledger REQUIRED)
add_executable(shop shop.cc)
target_link_libraries(shop PRIVATE hotledger::hotledger hotledger::client)
target_compile_options(shop PRIVATE -Wall -Wextra -Werror)
