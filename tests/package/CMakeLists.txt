# An outside project, built against the installed package or from the source.
cmake_minimum_required(VERSION 3.25)
project(shop LANGUAGES CXX)

if(HOTLEDGER_GIT)
  include(FetchContent)
  FetchContent_Declare(hotledger GIT_REPOSITORY ${HOTLEDGER_GIT} GIT_TAG HEAD)
  FetchContent_MakeAvailable(hotledger)
else()
  find_package(hotledger REQUIRED)
endif()
add_executable(shop shop.cc)
target_link_libraries(shop PRIVATE hotledger::hotledger hotledger::client)
target_compile_options(shop PRIVATE -Wall -Wextra -Werror)
