# A module for each SQL client that is installed. The program loads one when a URL asks for it.
function(hotledger_sql_module name)
  add_library(hotledger-${name} MODULE ${name}.cc)
  set_target_properties(hotledger-${name} PROPERTIES PREFIX "" UNITY_BUILD OFF
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(hotledger-${name} PRIVATE absl::statusor fmt::fmt ${ARGN})
  add_dependencies(hotledger_program hotledger-${name})
  install(TARGETS hotledger-${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/hotledger)
endfunction()

find_package(PostgreSQL)
if(PostgreSQL_FOUND)
  hotledger_sql_module(postgres PostgreSQL::PostgreSQL)
endif()

find_path(MARIADB_INCLUDE_DIR mariadb_version.h PATH_SUFFIXES mariadb)
find_library(MARIADB_LIBRARY mariadb)
find_library(BOOST_URL_LIBRARY boost_url)
if(MARIADB_INCLUDE_DIR AND MARIADB_LIBRARY AND BOOST_URL_LIBRARY)
  find_package(OpenSSL 3 REQUIRED)
  hotledger_sql_module(mysql ${MARIADB_LIBRARY} ${BOOST_URL_LIBRARY} OpenSSL::SSL)
  target_sources(hotledger-mysql PRIVATE mysql_tls.cc)
  target_include_directories(hotledger-mysql SYSTEM PRIVATE ${MARIADB_INCLUDE_DIR})
endif()
