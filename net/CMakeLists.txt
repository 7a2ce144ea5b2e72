hotledger_public_library(hotledger_client client client/calls.cc client/client.cc client/client_connection.cc
  client/io_runner.cc protocol/frames.cc protocol/stream.cc protocol/tls.cc)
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
hotledger_page(/ text/html server/console/index.html)
hotledger_page(/console/console.css text/css server/console/console.css)
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/server server/console/*.js)
foreach(script ${scripts})
  hotledger_page(/${script} text/javascript server/${script})
endforeach()
hotledger_page(/openapi.json application/json ../docs/openapi.json)
configure_file(server/console/pages.cc.in pages.cc @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/pages.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The protocols, which use no socket.
add_library(hotledger_protocols STATIC
  server/binary/binary_session.cc server/http/http_session.cc server/resp/resp.cc server/resp/resp_session.cc
  server/resp/scripts.cc server/resp/sentinel.cc server/http/feed_request.cc
  ${CMAKE_CURRENT_BINARY_DIR}/pages.cc)
target_link_libraries(hotledger_protocols PUBLIC hotledger_json absl::strings PRIVATE OpenSSL::Crypto)

find_package(spdlog REQUIRED)
add_library(hotledger_server STATIC
  server/access/access.cc server/rate_limit/throttle.cc
  server/metrics/forecast.cc server/metrics/meters.cc server/metrics/report.cc
  server/policy/change_records.cc server/policy/policy.cc server/policy/policy_keeper.cc
  server/policy/policy_requests.cc server/policy/token_list.cc server/policy/token_requests.cc
  server/connection.cc server/admission.cc server/server.cc server/service.cc server/service_requests.cc
  server/feed/feed_hub.cc server/feed/stream_set.cc server/policy/copy_records.cc)
target_link_libraries(hotledger_server PUBLIC
  hotledger_protocols hotledger_engine hotledger_client Boost::json spdlog::spdlog OpenSSL::Crypto)
