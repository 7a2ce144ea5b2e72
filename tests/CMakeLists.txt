find_package(GTest REQUIRED)
include(GoogleTest)

add_library(hotledger_test_support STATIC
  support/fake_disk.cc support/faulty_disk.cc support/random_commands.cc
  support/reference_ledger.cc support/reference_reads.cc support/simulator.cc)
target_link_libraries(hotledger_test_support PUBLIC
  hotledger_harness hotledger_server hotledger_tools PRIVATE RocksDB::rocksdb-shared)

file(GLOB tests CONFIGURE_DEPENDS */*_test.cc)
add_executable(hotledger-tests ${tests})
target_link_libraries(hotledger-tests PRIVATE hotledger_test_support Boost::json GTest::gtest_main)
target_compile_definitions(hotledger-tests PRIVATE
  HOTLEDGER_SOURCE_DIR="${PROJECT_SOURCE_DIR}" HOTLEDGER_BIN_DIR="$<TARGET_FILE_DIR:hotledger_program>")
add_dependencies(hotledger-tests hotledger_program hotledger-bench)
gtest_discover_tests(hotledger-tests DISCOVERY_MODE PRE_TEST)

# Tests take longer to optimize than to run.
target_compile_options(hotledger_test_support PRIVATE -O1)
target_compile_options(hotledger-tests PRIVATE -O0)
