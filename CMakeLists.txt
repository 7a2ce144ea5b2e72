cmake_minimum_required(VERSION 3.25)
project(hotledger VERSION 0.2.0 LANGUAGES CXX)

option(HOTLEDGER_BUILD_PROGRAMS "Build the hotledger program" ${PROJECT_IS_TOP_LEVEL})
option(HOTLEDGER_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(HOTLEDGER_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion
                    # A new status or effect must be handled wherever its kind is switched over.
                    -Werror=switch
                    $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>
                    # GCC 12 gives false alarms inside absl::InlinedVector and std::string.
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-restrict>"
                    $<$<BOOL:${HOTLEDGER_WARNINGS_AS_ERRORS}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  add_compile_options(-Wno-aggressive-loop-optimizations)  # Also a false alarm in InlinedVector.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # GCC would clear and copy commands with string instructions, which are slow to start.
  add_compile_options(-mstringop-strategy=libcall)
endif()
add_compile_options(-fno-plt)
include_directories(${PROJECT_SOURCE_DIR})

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)  # So that <fmt/core.h> declares fmt::format.
endif()
if(HOTLEDGER_BUILD_TESTS)
  set(HOTLEDGER_BUILD_PROGRAMS ON)
endif()
if(HOTLEDGER_BUILD_PROGRAMS)
  set(boost_libraries json)
endif()
find_package(Boost 1.81 CONFIG REQUIRED ${boost_libraries})
find_package(OpenSSL 3 REQUIRED)
find_package(RocksDB REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(UTF8CPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
include_directories(SYSTEM ${Boost_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIR} ${UTF8CPP_INCLUDE_DIR})

# A library that is installed, and is known as hotledger::<name> both in the build and afterwards.
function(hotledger_public_library target name)
  add_library(${target} STATIC ${ARGN})
  add_library(hotledger::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  if(PROJECT_IS_TOP_LEVEL)
    install(TARGETS ${target} EXPORT hotledger-targets)
  else()
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

add_subdirectory(engine)
add_subdirectory(storage)
add_subdirectory(net)
if(HOTLEDGER_BUILD_PROGRAMS)
  add_subdirectory(tools)
  add_subdirectory(clients)
endif()
if(HOTLEDGER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(tools/package/install.cmake)
endif()
