find_path(HIREDIS_INCLUDE_DIR hiredis/hiredis.h REQUIRED)
find_library(HIREDIS_LIBRARY hiredis REQUIRED)

# What the benchmarks share with the tests.
add_library(hotledger_harness STATIC child_process.cc local_cluster.cc workload.cc)
target_link_libraries(hotledger_harness PUBLIC hotledger_format)

add_executable(hotledger-bench
  binary_dialect.cc cpu_time.cc drivers.cc http_dialect.cc ledger_target.cc main.cc plan.cc
  postgres_target.cc probes.cc reads.cc redis_target.cc report.cc resp_dialects.cc results.cc stalls.cc
  studies.cc tigerbeetle.cc trial.cc room_readers.cc streams.cc)
set_target_properties(hotledger-bench PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(hotledger-bench SYSTEM PRIVATE ${HIREDIS_INCLUDE_DIR})
target_link_libraries(hotledger-bench PRIVATE
  hotledger_protocols hotledger_harness hotledger_records Boost::json ${HIREDIS_LIBRARY})
add_dependencies(hotledger-bench hotledger_program)
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O1)
install(TARGETS hotledger-bench)

find_package(benchmark REQUIRED)
add_executable(hotledger-micro micro.cc)
target_link_libraries(hotledger-micro PRIVATE
  hotledger hotledger_harness hotledger_json benchmark::benchmark_main)
