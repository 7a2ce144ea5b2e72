#include "storage/derived_db.h"

#include <rocksdb/convenience.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/write_batch.h>

#include <limits>
#include <vector>

#include "engine/records.h"
#include "storage/rocks.h"
#include "storage/torn_manifest.h"

namespace hotledger {
namespace {

constexpr std::string_view kReading = "reading the state derived from the journal";
constexpr std::string_view kWriting = "writing the state derived from the journal";

absl::Status MissingPage(Store::PageSet set, int64_t page) {
  return DerivedDamage(fmt::format("page {} of set {} of the key index is missing", page, set));
}

}  // namespace

absl::StatusOr<DerivedDb> DerivedDb::Open(rocksdb::Env& env, const std::string& path) {
  RETURN_IF_ERROR(DeleteEmptyWals(env, path));
  rocksdb::DBOptions options = DatabaseOptions(env);
  options.create_if_missing = true;
  options.create_missing_column_families = true;
  options.avoid_flush_during_shutdown = true;

  rocksdb::ColumnFamilyOptions records = PackedBlockOptions(4096);
  records.write_buffer_size = 32 << 20;
  rocksdb::ColumnFamilyOptions pages = PackedBlockOptions(256);
  pages.disable_auto_compactions = true;

  rocksdb::DB* opened = nullptr;
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  RETURN_IF_ERROR(OpenDespiteTornManifest(env, path, [&] {
    return FromRocks(
        rocksdb::DB::Open(options, path,
                          {{rocksdb::kDefaultColumnFamilyName, records}, {"pages", pages}},
                          &handles, &opened),
        fmt::format("opening {}, which `hotledger rebuild` can make again", path));
  }));
  DerivedDb derived;
  derived.db_.reset(opened);
  derived.records_.reset(handles[0]);
  derived.pages_.reset(handles[1]);
  return derived;
}

absl::Status DerivedDb::PutRecords(const Store::Records& records) {
  rocksdb::WriteBatch batch;
  for (const auto& [key, value] : records) {
    RETURN_IF_ERROR(FromRocks(batch.Put(records_.get(), key, value), kWriting));
  }
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  return FromRocks(db_->Write(unlogged, &batch), kWriting);
}

absl::Status DerivedDb::SyncRecords() {
  return FromRocks(db_->Flush({}, records_.get()), kWriting);
}

absl::Status DerivedDb::ScanRecords(std::string_view first, std::string_view last, size_t limit,
                                    const Store::VisitRecord& visit) {
  return ScanRange(*db_, *records_, first, last, limit, kReading, visit);
}

absl::Status DerivedDb::AddPages(Store::PageSet set, int64_t first_page,
                                 std::span<const std::string_view> pages) {
  // A crash may have left this name linked to a live file, which must not be overwritten.
  const std::string path = db_->GetName() + "/pages.new";
  if (db_->GetEnv()->FileExists(path).ok()) {
    RETURN_IF_ERROR(FromRocks(db_->GetEnv()->DeleteFile(path), kWriting));
  }
  const rocksdb::Options options = db_->GetOptions(pages_.get());
  rocksdb::SstFileWriter writer(rocksdb::EnvOptions(options), options, pages_.get(),
                                /*invalidate_page_cache=*/false);
  rocksdb::Status status = writer.Open(path);
  for (size_t i = 0; i < pages.size() && status.ok(); ++i) {
    status = writer.Put(OrderedKey(set, first_page + static_cast<int64_t>(i)), pages[i]);
  }
  if (status.ok()) status = writer.Finish();

  rocksdb::IngestExternalFileOptions ingestion;
  ingestion.move_files = true;
  ingestion.snapshot_consistency = false;
  ingestion.write_global_seqno = false;
  if (status.ok()) status = db_->IngestExternalFile(pages_.get(), {path}, ingestion);
  return FromRocks(status, kWriting);
}

absl::Status DerivedDb::GetPage(Store::PageSet set, int64_t page, std::string& bytes) {
  const rocksdb::Status status =
      db_->Get(UncachedReads(), pages_.get(), OrderedKey(set, page), &bytes);
  return status.IsNotFound() ? MissingPage(set, page) : FromRocks(status, kReading);
}

absl::Status DerivedDb::ScanPages(Store::PageSet set, int64_t first_page, int64_t count,
                                  const Store::Visit& visit) {
  int64_t next = first_page;
  RETURN_IF_ERROR(ScanRange(*db_, *pages_, OrderedKey(set, first_page),
                            OrderedKey(set, first_page + count - 1), static_cast<size_t>(count),
                            kReading, [&](std::string_view key, std::string_view page) {
                              if (LastNumberOf(key) != next) return MissingPage(set, next);
                              ++next;
                              return visit(page);
                            }));
  return next == first_page + count ? absl::OkStatus() : MissingPage(set, next);
}

absl::Status DerivedDb::KeepOnlyPageSets(std::span<const Store::PageSet> sets) {
  Store::PageSet first = 0;
  for (size_t i = 0; i <= sets.size(); ++i) {
    const Store::PageSet end =
        i < sets.size() ? sets[i] : std::numeric_limits<Store::PageSet>::max();
    const std::string from = OrderedKey(first);
    const std::string to = OrderedKey(end);
    const rocksdb::Slice from_key(from);
    const rocksdb::Slice to_key(to);
    if (first < end) {
      RETURN_IF_ERROR(
          FromRocks(rocksdb::DeleteFilesInRange(db_.get(), pages_.get(), &from_key, &to_key, false),
                    kWriting));
    }
    if (i < sets.size()) first = end + 1;
  }
  return absl::OkStatus();
}

}  // namespace hotledger
