find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)

# What the program shares with the benchmark and the tests.
add_library(hotledger_tools STATIC cli/for_people.cc cli/scales.cc common/table.cc common/location.cc
  common/scaled_text.cc common/archive.cc common/ledger_archive.cc common/modules.cc common/time_flag.cc)
target_link_libraries(hotledger_tools PUBLIC hotledger hotledger_client hotledger_json CLI11::CLI11
  PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(hotledger_tools PUBLIC HOTLEDGER_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH module_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/hotledger)
target_compile_definitions(hotledger_tools PRIVATE HOTLEDGER_MODULE_DIR="${module_dir}")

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
  csv/asset_scales.cc csv/opening.cc csv/setting_cells.cc
  csv/balance_file.cc csv/corrections.cc csv/csv_reader.cc
  csv/csv_writer.cc csv/decimal.cc csv/export.cc csv/import.cc csv/reconcile.cc
  csv/adopt_keys.cc csv/balance_table.cc csv/csv_header.cc csv/key_file.cc csv/snapshot.cc
  mirror/grants.cc mirror/rows.cc mirror/schema.cc mirror/start.cc
  csv/currency.cc generated/currency_symbols.inc mirror/history_check.cc
  webhook/position_file.cc webhook/signer.cc webhook/webhook.cc)
set_target_properties(hotledger_records PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(hotledger_records SYSTEM PRIVATE
  ${CSV_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(hotledger_records
  PUBLIC hotledger_tools PRIVATE ${CSV_LIBRARY} absl::time Boost::json OpenSSL::Crypto)

add_executable(hotledger_program
  cli/advice.cc cli/apply.cc cli/arguments.cc cli/completion.cc cli/control.cc cli/examples.cc
  cli/main.cc cli/maintenance.cc cli/man_page.cc cli/tokens.cc cli/typed_amounts.cc
  cli/typed_steps.cc cli/verb.cc
  daemon/clock_watch.cc daemon/cluster.cc daemon/config_file.cc daemon/folder_watch.cc
  daemon/archive_watch.cc daemon/listeners.cc daemon/serve.cc)
set_target_properties(hotledger_program PROPERTIES OUTPUT_NAME hotledger)
target_link_libraries(hotledger_program PRIVATE hotledger_etcd_client hotledger_records hotledger_server hotledger_tools
  tomlplusplus::tomlplusplus)
install(TARGETS hotledger_program)

# A part of the program that it loads when a URL asks for it. See common/modules.h.
function(hotledger_module name)
  add_library(hotledger-${name} MODULE ${ARGN})
  set_target_properties(hotledger-${name} PROPERTIES PREFIX "" UNITY_BUILD OFF
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(hotledger-${name} PRIVATE absl::statusor fmt::fmt)
  add_dependencies(hotledger_program hotledger-${name})
  install(TARGETS hotledger-${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/hotledger)
endfunction()
add_subdirectory(mirror)
add_subdirectory(s3)
add_subdirectory(webhook)

# Reading flags is never hot, and CLI11 takes long to optimize.
set_source_files_properties(cli/main.cc PROPERTIES COMPILE_OPTIONS -O1)
