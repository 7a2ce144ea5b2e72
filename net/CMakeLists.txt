find_package(OpenSSL 3 REQUIRED)
hotledger_public_library(hotledger_client client calls.cc client.cc line.cc protocol.cc stream.cc tls.cc)
target_include_directories(hotledger_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(hotledger_client PUBLIC hotledger_format PRIVATE absl::strings OpenSSL::SSL)

if(NOT HOTLEDGER_BUILD_PROGRAMS)
  return()
endif()

# Builds `file` into the daemon, which serves it at `path`.
macro(hotledger_page path type file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(APPEND page_lines
    "  if (path == \"${path}\") return Page{\"${type}; charset=utf-8\", R\"page(${text})page\"};\n")
endmacro()
hotledger_page(/ text/html console/index.html)
hotledger_page(/console.css text/css console/console.css)
hotledger_page(/console.js text/javascript console/console.js)
hotledger_page(/plot.js text/javascript console/plot.js)
hotledger_page(/openapi.json application/json ../docs/openapi.json)
configure_file(console/pages.cc.in pages.cc @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/pages.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The protocols, which use no socket.
add_library(hotledger_doors STATIC
  doors/binary_session.cc doors/http_session.cc doors/resp.cc doors/resp_session.cc
  ${CMAKE_CURRENT_BINARY_DIR}/pages.cc)
target_link_libraries(hotledger_doors PUBLIC hotledger_json absl::strings)

find_package(spdlog REQUIRED)
add_library(hotledger_server STATIC
  control/access.cc control/throttle.cc control/meters.cc control/policy.cc control/policy_requests.cc
  control/report.cc connection.cc gate.cc server.cc service.cc)
target_link_libraries(hotledger_server PUBLIC
  hotledger_doors hotledger_engine hotledger_client Boost::json spdlog::spdlog OpenSSL::Crypto)
