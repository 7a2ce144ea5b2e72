hotledger_public_library(hotledger hotledger
  derived_db.cc folder.cc head_note.cc journal_db.cc open_ledger.cc rocks.cc rocks_store.cc)
target_link_libraries(hotledger PUBLIC hotledger_engine PRIVATE RocksDB::rocksdb-shared)
