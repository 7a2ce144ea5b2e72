# Commands, replies and their binary form: all that a client shares with the engine.
hotledger_public_library(hotledger_format format
  format/calendar.cc format/command_codec.cc format/reply_codec.cc format/tags.cc format/validate.cc
  api/feed.cc api/ledger.cc)
target_include_directories(hotledger_format PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(hotledger_format PUBLIC
  absl::function_ref absl::inlined_vector absl::int128 absl::statusor absl::time fmt::fmt
  Threads::Threads)

hotledger_public_library(hotledger_engine engine
  access/prefix_set.cc access/scope.cc access/visibility.cc
  base/cgroups.cc base/cpus.cc base/memory_gauge.cc base/thread_pool.cc
  books/account_table.cc books/books.cc books/checkpointer.cc books/open_holds.cc
  books/account_pages.cc books/permissions.cc books/retention.cc books/rules.cc
  books/account_grants.cc books/closed_grants.cc
  books/grant_book.cc books/sorted_grants.cc books/grant_draft.cc books/hold_rules.cc books/undo_log.cc
  journal/entry.cc journal/journal.cc journal/owned_entry.cc journal/packed_block.cc
  format/label_text.cc base/compression.cc
  history/archive_check.cc history/archive_errors.cc history/archive_extent.cc
  history/archive_label.cc history/archive_reader.cc history/archiver.cc history/digest.cc
  history/pruner.cc history/sealed_history.cc history/sealer.cc
  history/segment.cc history/snapshot.cc history/snapshot_maker.cc history/snapshot_uploader.cc
  history/table.cc history/table_name.cc history/table_writer.cc history/tiered_journal.cc
  keys/kept_keys.cc keys/key_ageing.cc keys/key_index.cc keys/key_maintenance.cc keys/key_run.cc
  sequencer/fetcher.cc sequencer/grant_finder.cc
  sequencer/job.cc sequencer/sequencer.cc sequencer/sequencer_reads.cc
  sequencer/entry_finder.cc sequencer/expirer.cc sequencer/group_decider.cc
  sequencer/shards.cc
  queries/history.cc queries/history_scoped.cc queries/name_order.cc queries/past_reader.cc
  queries/present.cc queries/receipt.cc queries/scoped_feed.cc queries/history_feed.cc
  queries/entry_cache.cc queries/group_ranking.cc queries/statement.cc queries/sums.cc
  runtime/embedded_ledger.cc runtime/ledger_clock.cc runtime/pipeline.cc
  runtime/reply_dispatcher.cc runtime/scheduler.cc
  audit.cc engine.cc)
target_link_libraries(hotledger_engine
  PUBLIC hotledger_format absl::btree absl::cord absl::flat_hash_map
  PRIVATE absl::strings OpenSSL::Crypto zstd::libzstd_shared)

if(HOTLEDGER_BUILD_PROGRAMS)
  add_library(hotledger_json STATIC json/json_command.cc json/json_reader.cc json/json_writer.cc
    json/json_feed.cc)
  target_link_libraries(hotledger_json
    PUBLIC hotledger_format PRIVATE Boost::json absl::str_format absl::time)
  # The C API's shared libraries hold it.
  set_target_properties(hotledger_json PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(hotledger_json PRIVATE -fno-semantic-interposition)
endif()
