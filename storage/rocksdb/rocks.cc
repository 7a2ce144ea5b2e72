#include "storage/rocksdb/rocks.h"

#include <fmt/core.h>
#include <rocksdb/listener.h>

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "engine/base/check.h"
#include "storage/files.h"

namespace hotledger {
namespace {

// After a full disk, RocksDB would resume writing by itself, with code that had bugs until 9.7. A
// ledger stops instead, and recovers when it is opened again.
class NoAutoResume : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* auto_recovery) override {
    *auto_recovery = false;
  }
};

// RocksDB's own log file aborts the process when the disk is full, so it gets none. Errors still
// come back as statuses.
class NoLog : public rocksdb::Logger {
 public:
  NoLog() : Logger(rocksdb::HEADER_LEVEL) {}
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

}  // namespace

absl::Status FromRocks(const rocksdb::Status& status, std::string_view doing) {
  if (status.ok()) return absl::OkStatus();
  // The options never vary, so anything invalid or unsupported must come from damaged files.
  if (status.IsCorruption() || status.IsPathNotFound() || status.IsNotFound() ||
      status.IsInvalidArgument() || status.IsNotSupported()) {
    return absl::DataLossError(
        WithReadablePaths(fmt::format("found damage while {}: {}", doing, status.ToString())));
  }
  return absl::UnavailableError(
      WithReadablePaths(fmt::format("{} failed: {}", doing, status.ToString())));
}

rocksdb::Options DatabaseOptions(rocksdb::Env& env, size_t block_bytes) {
  rocksdb::BlockBasedTableOptions table;
  table.format_version = 5;  // Fixed, so that files from a newer RocksDB open in an older one.
  table.no_block_cache = true;
  table.checksum = rocksdb::kXXH3;
  table.block_size = block_bytes;
  table.block_size_deviation = 0;
  table.index_block_restart_interval = 8;  // A smaller index causes fewer cache misses.

  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kNoCompression;
  options.write_buffer_size = 32 << 20;
  options.env = &env;
  options.listeners.push_back(std::make_shared<NoAutoResume>());
  options.max_bgerror_resume_count = 0;
  options.allow_concurrent_memtable_write = false;    // Each database has one writer.
  options.avoid_unnecessary_blocking_io = true;       // Keeps file deletion off readers' threads.
  options.writable_file_max_buffer_size = 128 << 10;  // Keeps a flush's bursts short: see IoPacer.
  options.db_host_id = "";
  options.max_open_files = 400;
  options.max_file_opening_threads = 1;
  options.info_log = std::make_shared<NoLog>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenDatabase(const rocksdb::Options& options,
                                                          const std::string& path, OpenFor use,
                                                          const std::string& advice) {
  std::conditional_t<(ROCKSDB_MAJOR >= 10), std::unique_ptr<rocksdb::DB>, rocksdb::DB*> opened{};
  RETURN_IF_ERROR(FromRocks(use == OpenFor::kReading
                                ? rocksdb::DB::OpenForReadOnly(options, path, &opened)
                                : rocksdb::DB::Open(options, path, &opened),
                            "opening " + path + advice));
  return std::unique_ptr<rocksdb::DB>(std::exchange(opened, nullptr));
}

absl::Status DeleteEmptyWals(rocksdb::Env& env, const std::string& path) {
  std::vector<rocksdb::Env::FileAttributes> files;
  if (!env.GetChildrenFileAttributes(path, &files).ok())
    return absl::OkStatus();  // A new database.
  for (const rocksdb::Env::FileAttributes& file : files) {
    if (file.size_bytes > 0 || !file.name.ends_with(".log")) continue;
    RETURN_IF_ERROR(FromRocks(env.DeleteFile(path + '/' + file.name), "tidying " + path));
  }
  return absl::OkStatus();
}

rocksdb::ReadOptions UncachedReads() { return {/*cksum=*/true, /*cache=*/false}; }

absl::Status ScanRange(rocksdb::DB& db, std::string_view first, std::string_view last, size_t limit,
                       std::string_view doing, const Store::VisitRecord& visit) {
  const std::string end = std::string(last) + '\0';
  const rocksdb::Slice bound(end);
  rocksdb::ReadOptions options = UncachedReads();
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> at(db.NewIterator(options));
  for (at->Seek(first); at->Valid() && limit > 0; at->Next()) {
    RETURN_IF_ERROR(visit(at->key().ToStringView(), at->value().ToStringView()));
    if (--limit == 0) break;
  }
  return FromRocks(at->status(), doing);
}

}  // namespace hotledger
