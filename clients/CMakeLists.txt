add_library(hotledger_c OBJECT c/api.cc c/handle.cc c/option_reader.cc c/wakers.cc)
set_target_properties(hotledger_c PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(hotledger_c PRIVATE -fno-semantic-interposition)
target_include_directories(hotledger_c PUBLIC c/include)
target_link_libraries(hotledger_c PUBLIC hotledger_client hotledger_json Boost::json absl::strings)

# A shared library that exports the C API and nothing else. It is never unloaded, because threads
# may still run its code.
function(hotledger_c_library name)
  add_library(${name} SHARED ${ARGN})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_link_libraries(${name} PRIVATE hotledger_c)
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports},--as-needed,-z,nodelete)
endfunction()
hotledger_c_library(hotledger-client)
hotledger_c_library(hotledger-embedded c/open.cc)
target_link_libraries(hotledger-embedded PRIVATE hotledger)
set_target_properties(hotledger-client hotledger-embedded PROPERTIES SOVERSION 0)
if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS hotledger-client hotledger-embedded COMPONENT c-api OPTIONAL)
  install(FILES c/include/hotledger.h TYPE INCLUDE COMPONENT c-api)
endif()

# The wheel and the jar, in dist/. Each is made only if the tools for it are installed. Go's package
# is source, and links libhotledger-client.
find_program(HOTLEDGER_PYTHON python3 HINTS /usr/bin)
find_program(HOTLEDGER_PATCHELF patchelf)
if(NOT HOTLEDGER_PYTHON OR NOT HOTLEDGER_PATCHELF)
  message(STATUS "The wheel and the jar are not built: they need python3 and patchelf")
  return()
endif()

if(CMAKE_CXX_FLAGS_DEBUG MATCHES sanitize)
  return()  # Python and Java can't load such a library.
endif()

# Makes `file` of `library` and the sources in the folder `language`, as the target hotledger-`kind`.
function(hotledger_package kind language library file)
  file(GLOB sources CONFIGURE_DEPENDS tools/*.py ${language}/hotledger/*.*)
  set(output ${PROJECT_BINARY_DIR}/dist/${file})
  add_custom_command(OUTPUT ${output} VERBATIM
    COMMAND ${HOTLEDGER_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/tools/package.py
            $<TARGET_FILE:${library}> ${CMAKE_CURRENT_BINARY_DIR}/${kind} ${output} ${ARGN}
    DEPENDS ${library} ${sources} ${PROJECT_SOURCE_DIR}/docs/openapi.json)
  add_custom_target(hotledger-${kind} ALL DEPENDS ${output})
endfunction()
hotledger_package(wheel python hotledger-embedded
  hotledger-${PROJECT_VERSION}-py3-none-linux_${CMAKE_SYSTEM_PROCESSOR}.whl)

find_package(Java 17 QUIET COMPONENTS Development)
if(Java_FOUND)
  file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
  cmake_path(GET javac PARENT_PATH java_bin)
  find_path(HOTLEDGER_JNI_DIR jni.h HINTS ${java_bin}/../include NO_DEFAULT_PATH)
endif()
if(NOT Java_FOUND OR NOT HOTLEDGER_JNI_DIR)
  message(STATUS "The jar is not built: it needs JDK 17 or later")
  return()
endif()
hotledger_c_library(hotledger-jni java/jni.cc)
target_include_directories(hotledger-jni SYSTEM PRIVATE ${HOTLEDGER_JNI_DIR} ${HOTLEDGER_JNI_DIR}/linux)
hotledger_package(jar java hotledger-jni hotledger-${PROJECT_VERSION}.jar --javac ${Java_JAVAC_EXECUTABLE})
