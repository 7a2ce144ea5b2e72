hotledger_public_library(hotledger hotledger
  backup.cc backup_files.cc files.cc folder.cc halting_files.cc head_note.cc journal_db.cc
  open_ledger.cc page_files.cc records_db.cc rocks.cc rocks_store.cc small_files.cc
  torn_manifest.cc)
target_link_libraries(hotledger PUBLIC hotledger_engine PRIVATE RocksDB::rocksdb-shared)
