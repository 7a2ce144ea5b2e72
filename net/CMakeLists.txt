hotledger_public_library(hotledger_client client calls.cc client.cc protocol.cc)
target_include_directories(hotledger_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(hotledger_client PUBLIC hotledger_format PRIVATE absl::strings)

if(HOTLEDGER_BUILD_PROGRAMS OR HOTLEDGER_BUILD_TESTS)
  find_package(OpenSSL REQUIRED)
  find_package(spdlog REQUIRED)
  add_library(hotledger_server STATIC binary_session.cc connection.cc server.cc)
  target_link_libraries(hotledger_server
    PUBLIC hotledger_engine hotledger_client spdlog::spdlog PRIVATE OpenSSL::Crypto)
endif()
