hotledger_public_library(hotledger hotledger
  backup/backup.cc backup/format1_backup.cc backup/history_copy.cc backup/history_source.cc
  backup/node_objects.cc backup/node_source.cc backup/restore.cc backup/stored_copy.cc backup/verify.cc
  rocksdb/direct_wal.cc files.cc folder.cc rocksdb/halting_files.cc rocksdb/head_note.cc
  rocksdb/journal_db.cc rocksdb/memory_overlay.cc open_ledger.cc rocksdb/page_files.cc rocksdb/records_db.cc rocksdb/io_pacer.cc rocksdb/rocks.cc rocksdb/rocks_store.cc
  archive/folder_objects.cc archive/history_threads.cc rocksdb/history_folder.cc
  clock_note.cc small_files.cc rocksdb/torn_manifest.cc)
target_link_libraries(hotledger PUBLIC hotledger_engine PRIVATE RocksDB::rocksdb-shared)

if(HOTLEDGER_BUILD_PROGRAMS)
  # Replication on any implementation of Etcd. It needs no gRPC.
  add_library(hotledger_cluster STATIC cluster/append_codec.cc cluster/etcd_space.cc cluster/etcd_versions.cc cluster/follower.cc
    cluster/leader_link.cc cluster/membership.cc cluster/replica.cc cluster/replicated_journal.cc cluster/shared_log.cc)
  target_link_libraries(hotledger_cluster PUBLIC hotledger)

  find_package(PkgConfig REQUIRED)
  pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)
  find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
  add_library(hotledger_etcd_client STATIC cluster/etcd_client.cc)
  target_include_directories(hotledger_etcd_client SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
  target_link_libraries(hotledger_etcd_client PUBLIC hotledger_cluster PRIVATE PkgConfig::grpc)

  # They wait for etcd, not for the CPU.
  target_compile_options(hotledger_cluster PRIVATE -O1)
  target_compile_options(hotledger_etcd_client PRIVATE -O1)
endif()
