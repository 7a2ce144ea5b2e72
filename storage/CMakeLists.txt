hotledger_public_library(hotledger hotledger
  backup.cc backup_files.cc derived_db.cc files.cc folder.cc halting_files.cc head_note.cc journal_db.cc
  open_ledger.cc rocks.cc rocks_store.cc torn_manifest.cc)
target_link_libraries(hotledger PUBLIC hotledger_engine PRIVATE RocksDB::rocksdb-shared)
