find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)

# What the program shares with the benchmark and the tests.
add_library(hotledger_tools STATIC for_people.cc table.cc where.cc)
target_link_libraries(hotledger_tools PUBLIC hotledger hotledger_client hotledger_json CLI11::CLI11)
target_compile_definitions(hotledger_tools PUBLIC HOTLEDGER_VERSION="${PROJECT_VERSION}")

# Records in and out: CSV, the feed and the SQL mirror.
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
add_library(hotledger_money STATIC
  ask.cc follower.cc mirror/mirror.cc mirror/modules.cc mirror/tables.cc
  sheets/adjustment.cc sheets/balance_file.cc sheets/corrections.cc sheets/csv_reader.cc
  sheets/csv_writer.cc sheets/decimal.cc sheets/export.cc sheets/import.cc sheets/reconcile.cc
  sheets/sheet.cc sheets/snapshot.cc)
set_target_properties(hotledger_money PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(hotledger_money SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
target_link_libraries(hotledger_money
  PUBLIC hotledger_tools PRIVATE ${CSV_LIBRARY} ${CMAKE_DL_LIBS} absl::time)
file(RELATIVE_PATH module_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/hotledger)
target_compile_definitions(hotledger_money PRIVATE HOTLEDGER_MODULE_DIR="${module_dir}")

add_executable(hotledger_program
  apply.cc cluster.cc config_file.cc control.cc doors.cc main.cc serve.cc upkeep.cc verb.cc)
set_target_properties(hotledger_program PROPERTIES OUTPUT_NAME hotledger)
target_link_libraries(hotledger_program PRIVATE hotledger_cluster hotledger_money hotledger_server hotledger_tools
  tomlplusplus::tomlplusplus)
install(TARGETS hotledger_program)
add_subdirectory(mirror)

# Reading flags is never hot, and CLI11 takes long to optimize.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O1)
