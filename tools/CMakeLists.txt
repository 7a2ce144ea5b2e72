find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)

# What the program shares with the benchmark and the tests.
add_library(hotledger_tools STATIC cli/for_people.cc common/table.cc common/location.cc
  common/time_flag.cc)
target_link_libraries(hotledger_tools PUBLIC hotledger hotledger_client hotledger_json CLI11::CLI11)
target_compile_definitions(hotledger_tools PUBLIC HOTLEDGER_VERSION="${PROJECT_VERSION}")

# The table of currency symbols is made from ICU's data, so that the program need not load ICU.
find_package(ICU REQUIRED COMPONENTS uc)
add_executable(list-currencies csv/list_currencies.cc)
set_target_properties(list-currencies PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(list-currencies PRIVATE ICU::uc)
add_custom_command(OUTPUT generated/currency_symbols.inc DEPENDS list-currencies
  COMMAND ${CMAKE_COMMAND} -E make_directory generated
  COMMAND list-currencies generated/currency_symbols.inc)

# Records in and out: CSV, the feed and the SQL mirror.
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
add_library(hotledger_records STATIC
  common/retry.cc common/feed_follower.cc mirror/mirror.cc mirror/modules.cc mirror/tables.cc
  csv/adjustment.cc csv/balance_file.cc csv/corrections.cc csv/csv_reader.cc
  csv/csv_writer.cc csv/decimal.cc csv/export.cc csv/import.cc csv/reconcile.cc
  csv/adopt_keys.cc csv/balance_table.cc csv/csv_header.cc csv/key_file.cc csv/snapshot.cc
  mirror/start.cc
  csv/currency.cc generated/currency_symbols.inc mirror/history_check.cc)
set_target_properties(hotledger_records PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(hotledger_records SYSTEM PRIVATE
  ${CSV_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(hotledger_records
  PUBLIC hotledger_tools PRIVATE ${CSV_LIBRARY} ${CMAKE_DL_LIBS} absl::time)
file(RELATIVE_PATH module_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/hotledger)
target_compile_definitions(hotledger_records PRIVATE HOTLEDGER_MODULE_DIR="${module_dir}")

add_executable(hotledger_program
  cli/advice.cc cli/apply.cc cli/arguments.cc cli/completion.cc cli/control.cc cli/examples.cc
  cli/main.cc cli/maintenance.cc cli/man_page.cc cli/verb.cc
  daemon/clock_watch.cc daemon/cluster.cc daemon/config_file.cc daemon/folder_watch.cc
  daemon/listeners.cc daemon/serve.cc)
set_target_properties(hotledger_program PROPERTIES OUTPUT_NAME hotledger)
target_link_libraries(hotledger_program PRIVATE hotledger_etcd_client hotledger_records hotledger_server hotledger_tools
  tomlplusplus::tomlplusplus)
install(TARGETS hotledger_program)
add_subdirectory(mirror)

# Reading flags is never hot, and CLI11 takes long to optimize.
set_source_files_properties(cli/main.cc PROPERTIES COMPILE_OPTIONS -O1)
