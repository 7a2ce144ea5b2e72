find_package(GTest REQUIRED)
include(GoogleTest)

add_library(hotledger_test_support STATIC support/fake_etcd.cc
  support/fake_disk.cc support/fake_objects.cc support/faulty_disk.cc support/random_commands.cc
  support/reference_clock.cc support/reference_holds.cc support/reference_invariants.cc
  support/reference_ledger.cc support/reference_reads.cc support/reference_rules.cc
  support/reference_wallet.cc support/simulated_node.cc support/simulated_replies.cc
  support/simulated_term.cc support/simulator.cc)
target_link_libraries(hotledger_test_support PUBLIC
  hotledger_cluster hotledger_harness hotledger_server hotledger_tools RocksDB::rocksdb-shared)

set(HOTLEDGER_TEST_FILES "*/*" CACHE STRING "Patterns of the tests to build, without _test.cc")
list(TRANSFORM HOTLEDGER_TEST_FILES APPEND _test.cc OUTPUT_VARIABLE patterns)
file(GLOB tests CONFIGURE_DEPENDS ${patterns})
add_executable(hotledger-tests ${tests})
target_link_libraries(hotledger-tests PRIVATE hotledger_test_support Boost::json GTest::gtest_main)
target_link_libraries(hotledger-tests PRIVATE hotledger_etcd_client hotledger_records hotledger_c)
# Amazon's addresses are tested without the module, which would contact them.
find_package(CURL REQUIRED)
target_sources(hotledger-tests PRIVATE ../tools/s3/s3_settings.cc)
set_source_files_properties(../tools/s3/s3_settings.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(hotledger-tests PRIVATE CURL::libcurl)
target_compile_definitions(hotledger-tests PRIVATE
  HOTLEDGER_FAKETIME="/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/faketime/libfaketimeMT.so.1"
  HOTLEDGER_SOURCE_DIR="${PROJECT_SOURCE_DIR}" HOTLEDGER_BIN_DIR="$<TARGET_FILE_DIR:hotledger_program>")
add_dependencies(hotledger-tests hotledger_program hotledger-bench)
gtest_discover_tests(hotledger-tests DISCOVERY_MODE PRE_TEST)

# Tests take longer to optimize than to run.
target_compile_options(hotledger_test_support PRIVATE -O1)
target_compile_options(hotledger-tests PRIVATE -O0)

add_test(NAME Package.AnOutsideProjectFindsAndRunsIt
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check install ${PROJECT_BINARY_DIR}
          "$<$<CONFIG:Debug>:${CMAKE_CXX_FLAGS_DEBUG}>")
add_test(NAME Bench.TheMicroBenchmarksStepTheEngine
  COMMAND hotledger-micro --benchmark_min_time=0.001 "--benchmark_filter=Apply/ho|DecodeReplies")
add_test(NAME Manual.TheDemoSellsExactlyTheStock
  COMMAND ${PROJECT_SOURCE_DIR}/tools/demo $<TARGET_FILE:hotledger_program>)
add_test(NAME Deploy.EachAlertFiresWhenItShould
  COMMAND promtool test rules ${CMAKE_CURRENT_SOURCE_DIR}/deploy/alerts_test.yml)
add_test(NAME Deploy.TheManifestRunsAndTheDashboardHasData
  COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/deploy/deployment_test.py
          $<TARGET_FILE:hotledger_program>)

if(TARGET hotledger-jar)
  add_test(NAME Packages.PythonJavaAndGo WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/packages
    COMMAND ${HOTLEDGER_PYTHON} -B -m unittest --verbose)
  set_tests_properties(Packages.PythonJavaAndGo PROPERTIES
    ENVIRONMENT HOTLEDGER_BUILD=${PROJECT_BINARY_DIR} COST 100)
endif()

# Never built here, but listed so that clang-tidy sees it.
add_library(hotledger_shop OBJECT EXCLUDE_FROM_ALL package/shop.cc)
target_link_libraries(hotledger_shop PRIVATE hotledger hotledger_client)

# Built by the fuzz preset alone. It names single files, to spare that build the sockets.
add_executable(hotledger-fuzz EXCLUDE_FROM_ALL fuzz/fuzz.cc support/fake_disk.cc support/fake_objects.cc
  ../net/client/calls.cc ../net/server/policy/policy.cc ../net/server/policy/policy_requests.cc ../net/protocol/frames.cc
  ../net/server/policy/token_list.cc ../net/server/policy/token_requests.cc
  ../storage/files.cc ../storage/rocksdb/page_files.cc ../storage/rocksdb/rocks.cc ../storage/rocksdb/torn_manifest.cc
  ../tools/cli/for_people.cc ../tools/cli/scales.cc ../tools/common/scaled_text.cc ../tools/common/table.cc)
target_link_libraries(hotledger-fuzz PRIVATE
  hotledger_protocols hotledger_engine Boost::json RocksDB::rocksdb-shared -fsanitize=fuzzer)
target_compile_definitions(hotledger-fuzz PRIVATE HOTLEDGER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
