#include "storage/rocksdb/records_db.h"

#include <fmt/core.h>
#include <rocksdb/write_batch.h>

#include "engine/base/check.h"
#include "storage/files.h"
#include "storage/rocksdb/rocks.h"
#include "storage/rocksdb/torn_manifest.h"

namespace hotledger {
namespace {

constexpr std::string_view kReading =
    "reading derived state, which `hotledger rebuild` can make again";
constexpr std::string_view kWriting = "writing derived state";

absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenRecords(rocksdb::Env& env, const std::string& path,
                                                         OpenFor use) {
  rocksdb::Options options = DatabaseOptions(env, 4096);
  options.create_if_missing = use == OpenFor::kWriting;
  options.avoid_flush_during_shutdown = true;
  // Each sync makes a file, most of them tiny, and compacting those rewrites the whole next level.
  options.level0_file_num_compaction_trigger = 12;
  std::unique_ptr<rocksdb::DB> db;
  RETURN_IF_ERROR(OpenDespiteTornManifest(env, path, [&] {
    ASSIGN_OR_RETURN(
        db, OpenDatabase(options, path, use, ", which `hotledger rebuild` can make again"));
    return absl::OkStatus();
  }));
  return db;
}

absl::Status WriteUnlogged(rocksdb::DB& db, rocksdb::WriteBatch& batch) {
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  return FromRocks(db.Write(unlogged, &batch), kWriting);
}

}  // namespace

bool RecordsDb::ExistsIn(const std::string& path) { return Exists(path + "/CURRENT"); }

absl::StatusOr<RecordsDb> RecordsDb::Open(rocksdb::Env& env, const std::string& path) {
  RETURN_IF_ERROR(DeleteEmptyWals(env, path));
  ASSIGN_OR_RETURN(std::unique_ptr<rocksdb::DB> db, OpenRecords(env, path, OpenFor::kWriting));
  return RecordsDb(std::move(db));
}

absl::StatusOr<RecordsDb> RecordsDb::OpenReadOnly(rocksdb::Env& env, const std::string& path) {
  if (!ExistsIn(path)) return RecordsDb(nullptr);
  ASSIGN_OR_RETURN(std::unique_ptr<rocksdb::DB> db, OpenRecords(env, path, OpenFor::kReading));
  return RecordsDb(std::move(db));
}

absl::Status RecordsDb::Put(const Store::Records& records) {
  rocksdb::WriteBatch batch;
  for (const auto& [key, value] : records)
    RETURN_IF_ERROR(FromRocks(batch.Put(key, value), kWriting));
  return WriteUnlogged(*db_, batch);
}

absl::Status RecordsDb::Erase(std::span<const std::string> keys) {
  rocksdb::WriteBatch batch;
  for (const std::string& key : keys) RETURN_IF_ERROR(FromRocks(batch.Delete(key), kWriting));
  return WriteUnlogged(*db_, batch);
}

absl::Status RecordsDb::Sync() { return FromRocks(db_->Flush({}), kWriting); }

absl::Status RecordsDb::Scan(std::string_view first, std::string_view last, size_t limit,
                             const Store::VisitRecord& visit) {
  if (db_ == nullptr) return absl::OkStatus();
  return ScanRange(*db_, first, last, limit, kReading, visit);
}

}  // namespace hotledger
