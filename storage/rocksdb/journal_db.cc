#include "storage/rocksdb/journal_db.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <rocksdb/convenience.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "engine/journal/journal.h"
#include "engine/journal/packed_block.h"
#include "engine/records.h"
#include "storage/rocksdb/rocks.h"
#include "storage/rocksdb/torn_manifest.h"

namespace hotledger {
namespace {

constexpr std::string_view kReadingJournal = "reading the journal";

// A flush writes the blocks that came while the last segment was being stored, so it should be
// rare. This memtable holds that many segments of a hot account's packed blocks.
constexpr size_t kLargeMemtableBytes = size_t{100} << 20;
constexpr int kTrimsForFlush = 4;

rocksdb::Options JournalOptions(rocksdb::Env& env) {
  rocksdb::Options options = DatabaseOptions(env, 512);
  options.max_write_buffer_number = 4;
  // A small filter spares the read of an old block a search of each memtable.
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.004;
  options.level0_file_num_compaction_trigger = 1;
  return options;
}

absl::StatusOr<bool> FindIn(rocksdb::DB& db, Seq seq, std::string& bytes) {
  const std::unique_ptr<rocksdb::Iterator> at(db.NewIterator(UncachedReads()));
  at->SeekForPrev(OrderedKey(seq));
  RETURN_IF_ERROR(FromRocks(at->status(), kReadingJournal));
  if (!at->Valid()) return false;
  bytes = at->value().ToStringView();
  Unpack(bytes);
  return true;
}

// The last seq of the last block that starts at or before `seq`, or 0.
absl::StatusOr<Seq> EndOfBlockAt(rocksdb::DB& db, Seq seq) {
  std::string block;
  ASSIGN_OR_RETURN(const bool found, FindIn(db, seq, block));
  return found && block.size() > sizeof(BlockHeader) ? LastSeqOf(block) : 0;
}

absl::StatusOr<Seq> CheckEnd(rocksdb::DB& db, const Folder& folder, Seq noted) {
  ASSIGN_OR_RETURN(const Seq end, EndOfBlockAt(db, std::numeric_limits<Seq>::max()));
  if (end >= noted) return end;
  return JournalDamage(end + 1, fmt::format("{} ends here, but entries up to {} were acknowledged",
                                            WithReadablePaths(folder.journal_path()), noted));
}

// A power cut may leave the last, unacknowledged write in any state, so damage at the very end of
// the WAL is normal. Damage anywhere else is not, and a writable open would permanently drop all
// that follows it. So this opens the database read-only, skips any damage, and looks for a gap.
absl::Status CheckWal(const Folder& folder, rocksdb::Env& env, Seq noted) {
  rocksdb::Options options = JournalOptions(env);
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  ASSIGN_OR_RETURN(const std::unique_ptr<rocksdb::DB> db,
                   OpenDatabase(options, folder.journal_path(), OpenFor::kReading));

  rocksdb::ReadOptions from_wal;
  from_wal.read_tier = rocksdb::kMemtableTier;
  const std::unique_ptr<rocksdb::Iterator> at(db->NewIterator(from_wal));
  std::optional<Seq> end;
  std::string buffer;
  for (at->SeekToFirst(); at->Valid(); at->Next()) {
    const Seq first = LastNumberOf(at->key().ToStringView());
    if (!end) {
      ASSIGN_OR_RETURN(end, EndOfBlockAt(*db, first - 1));
    }
    if (first != *end + 1) {
      return JournalDamage(*end + 1, fmt::format("entries up to {} are gone from {}", first - 1,
                                                 WithReadablePaths(folder.journal_path())));
    }
    end = LastSeqOf(Unpacked(at->value().ToStringView(), buffer));
  }
  RETURN_IF_ERROR(FromRocks(at->status(), kReadingJournal));
  return CheckEnd(*db, folder, noted).status();
}

// A process that was killed may have left a write in the WAL that is not durable yet. A reader must
// not hand out an entry that a power cut could still take back. Errors are ignored, because a file
// system that can't be written may refuse to sync.
void SyncWals(const std::string& journal_path) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(journal_path, ignored)) {
    if (entry.path().extension() != ".log") continue;
    const int file = open(entry.path().c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) continue;
    fdatasync(file);
    close(file);
  }
}

}  // namespace

absl::StatusOr<JournalDb> JournalDb::Open(const Folder& folder, rocksdb::Env& env, Mode mode,
                                          bool has_archive) {
  const uint64_t ledger = folder.identity().ledger;
  const std::string path = folder.journal_path();
  const OpenFor use = mode == Mode::kReadOnly ? OpenFor::kReading : OpenFor::kWriting;
  const std::string head_path =
      mode == Mode::kTrustEnd ? folder.new_head_path() : folder.head_path();
  if (mode == Mode::kCreate || mode == Mode::kTrustEnd)
    RETURN_IF_ERROR(HeadNote::Create(env, head_path, ledger));
  ASSIGN_OR_RETURN(HeadNote note, HeadNote::Open(env, head_path, ledger, use));

  const auto check = [&] { return CheckWal(folder, env, note.seq()); };
  if (mode == Mode::kTrustEnd) {
    // Without the old HEAD file, nothing could show that cutting the MANIFEST lost no entry.
    RETURN_IF_ERROR(check());
  } else if (mode != Mode::kCreate) {
    RETURN_IF_ERROR(OpenDespiteTornManifest(env, path, check));
  }
  if (use == OpenFor::kReading) {
    SyncWals(path);
  } else {
    RETURN_IF_ERROR(DeleteEmptyWals(env, path));
  }

  // A writable open flushes the WAL to a synced file, so all that it recovers is durable.
  rocksdb::Options options = JournalOptions(env);
  options.create_if_missing = mode == Mode::kCreate;
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  const auto filter = std::make_shared<FlushFilter>();
  options.compaction_filter_factory = filter;
  if (has_archive) options.write_buffer_size = kLargeMemtableBytes;
  ASSIGN_OR_RETURN(std::unique_ptr<rocksdb::DB> db, OpenDatabase(options, path, use));
  JournalDb journal(std::move(db), std::move(note), filter);
  ASSIGN_OR_RETURN(journal.end_when_opened_, CheckEnd(*journal.db_, folder, journal.note_.seq()));
  if (use == OpenFor::kReading) return journal;
  RETURN_IF_ERROR(journal.note_.Write(journal.end_when_opened_));
  RETURN_IF_ERROR(journal.JoinSmallFiles());
  return journal;
}

// Each open leaves a small file, and compaction never merges files whose keys don't overlap.
// Without this, a ledger that is opened once for each command would gain a file for each command.
absl::Status JournalDb::JoinSmallFiles() {
  static constexpr size_t kSmallBytes = 4 << 20;
  constexpr ptrdiff_t kTooMany = 16;
  std::vector<rocksdb::LiveFileMetaData> files;
  db_->GetLiveFilesMetaData(&files);
  std::sort(files.begin(), files.end(),
            [](const auto& a, const auto& b) { return a.smallestkey > b.smallestkey; });
  const auto large =
      std::find_if(files.begin(), files.end(),
                   [](const rocksdb::LiveFileMetaData& file) { return file.size >= kSmallBytes; });
  if (large - files.begin() < kTooMany) return absl::OkStatus();
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
  const rocksdb::Slice first((large - 1)->smallestkey);
  return FromRocks(db_->CompactRange(options, &first, nullptr), "compacting the journal");
}

absl::Status JournalDb::Append(std::span<const StoredBlock> blocks) {
  RETURN_IF_ERROR(failure_);
  batch_.Clear();
  for (const StoredBlock& block : blocks) {
    INVARIANT(batch_.Put(OrderedKey(block.first_seq), Packed(block.bytes, packed_).bytes).ok());
  }
  // A journal that starts at a base gets its first block in a file, because CheckWal would take a
  // WAL that starts there for one that has lost its beginning.
  const bool starts_late =
      !std::exchange(appended_, true) && end_when_opened_ == 0 && blocks.front().first_seq > 1;
  rocksdb::WriteOptions options;
  options.sync = !starts_late;
  options.disableWAL = starts_late;
  rocksdb::Status status = db_->Write(options, &batch_);
  if (status.ok() && starts_late) status = db_->Flush({});
  failure_ = FromRocks(status, "writing the journal");
  if (failure_.ok()) failure_ = note_.Write(blocks.back().last_seq);
  return failure_;
}

Seq JournalDb::LastBlockInFiles() const {
  std::vector<rocksdb::LiveFileMetaData> files;
  db_->GetLiveFilesMetaData(&files);
  Seq last = 0;
  for (const auto& file : files) last = std::max(last, LastNumberOf(file.largestkey));
  return last;
}

// Deletes whole files, which writes nothing to the WAL, and leaves no tombstone for reads to skip.
// Blocks that are still in the memtable never reach a file. The block before the WAL's first always
// stays, so that CheckWal can tell where the WAL must start.
absl::Status JournalDb::Trim(Seq seq, bool may_write) {
  // An older memtable that waits for its flush would be skipped whole, with its last block.
  if (uint64_t waiting = 0;
      may_write && db_->GetIntProperty(rocksdb::DB::Properties::kNumImmutableMemTable, &waiting) &&
      waiting == 0 && seq > LastBlockInFiles()) {
    filter_->SkipBefore(seq);
    if (trims_++ % kTrimsForFlush == 0)
      RETURN_IF_ERROR(FromRocks(db_->Flush({}), "trimming the journal"));
  }
  const std::string kept = OrderedKey(std::min(seq, LastBlockInFiles()));
  const rocksdb::Slice end(kept);
  return FromRocks(rocksdb::DeleteFilesInRange(db_.get(), db_->DefaultColumnFamily(), nullptr, &end,
                                               /*include_end=*/false),
                   "trimming the journal");
}

absl::StatusOr<bool> JournalDb::Get(Seq first_seq, std::string& bytes) {
  const rocksdb::Status status = db_->Get(UncachedReads(), OrderedKey(first_seq), &bytes);
  if (status.IsNotFound()) return false;
  RETURN_IF_ERROR(FromRocks(status, kReadingJournal));
  Unpack(bytes);
  return true;
}

absl::StatusOr<bool> JournalDb::Find(Seq seq, std::string& bytes) {
  return FindIn(*db_, seq, bytes);
}

absl::Status JournalDb::Scan(Seq first_seq, Seq last_seq, const Store::Visit& visit) {
  std::string buffer;
  return ScanRange(*db_, OrderedKey(first_seq), OrderedKey(last_seq), SIZE_MAX, kReadingJournal,
                   [&](std::string_view /*key*/, std::string_view packed) {
                     return visit(Unpacked(packed, buffer));
                   });
}

}  // namespace hotledger
