# Commands, replies and their binary form: all that a client shares with the engine.
hotledger_public_library(hotledger_format format
  format/command_codec.cc format/reply_codec.cc format/validate.cc api/feed.cc api/ledger.cc)
target_include_directories(hotledger_format PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(hotledger_format PUBLIC
  absl::function_ref absl::inlined_vector absl::int128 absl::statusor fmt::fmt Threads::Threads)

hotledger_public_library(hotledger_engine engine
  books/account_table.cc books/books.cc books/checkpointer.cc books/open_holds.cc books/rules.cc
  journal/entry.cc journal/journal.cc
  keys/key_index.cc keys/key_run.cc keys/key_maintenance.cc
  runtime/reply_dispatcher.cc base/thread_pool.cc sequencer/job.cc sequencer/read_ahead.cc sequencer/recall.cc
  sequencer/sequencer.cc sequencer/shards.cc
  queries/history.cc queries/name_order.cc queries/present.cc queries/receipt.cc
  audit.cc runtime/embedded_ledger.cc engine.cc runtime/pipeline.cc runtime/pipeline_standby.cc)
target_sources(hotledger_engine PRIVATE base/cpus.cc)
target_link_libraries(hotledger_engine PRIVATE absl::strings)
target_link_libraries(hotledger_engine PUBLIC hotledger_format absl::btree absl::flat_hash_map)

if(HOTLEDGER_BUILD_PROGRAMS)
  add_library(hotledger_json STATIC json/json_command.cc json/json_reader.cc json/json_writer.cc)
  target_link_libraries(hotledger_json
    PUBLIC hotledger_format PRIVATE Boost::json absl::str_format absl::time)
endif()
