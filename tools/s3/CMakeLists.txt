# libcurl signs a payload hash that it is given from 7.87 on.
find_package(CURL 7.87)
find_package(pugixml)
if(CURL_FOUND AND pugixml_FOUND)
  find_package(OpenSSL 3 REQUIRED)
  hotledger_module(s3 s3_client.cc s3_objects.cc s3_settings.cc)
  target_link_libraries(hotledger-s3 PRIVATE
    CURL::libcurl OpenSSL::Crypto absl::strings pugixml::pugixml)
  set_target_properties(hotledger-s3 PROPERTIES UNITY_BUILD "${CMAKE_UNITY_BUILD}")
endif()
