#include "storage/rocksdb/rocks_store.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <thread>
#include <utility>
#include <vector>

#include "engine/base/check.h"
#include "engine/base/memory_gauge.h"
#include "engine/base/mutex.h"
#include "storage/archive/history_threads.h"
#include "storage/folder.h"
#include "storage/rocksdb/history_folder.h"
#include "storage/rocksdb/journal_db.h"
#include "storage/rocksdb/memory_overlay.h"
#include "storage/rocksdb/page_files.h"
#include "storage/rocksdb/records_db.h"

namespace hotledger {
namespace {

// The three parts of a store, all open for writing or all read-only.
struct Databases {
  static absl::StatusOr<std::unique_ptr<Databases>> Open(const Folder& folder, JournalDb::Mode mode,
                                                         const std::string& derived_path,
                                                         bool has_archive = false) {
    const bool writing = mode != JournalDb::Mode::kReadOnly;
    std::unique_ptr<rocksdb::Env> overlay = writing ? nullptr : NewMemoryOverlay(folder.env());
    rocksdb::Env& env = writing ? folder.env() : *overlay;
    const HaltingFiles& files = folder.files();
    ASSIGN_OR_RETURN(JournalDb journal,
                     files.UnlessHalted(JournalDb::Open(folder, env, mode, has_archive)));
    ASSIGN_OR_RETURN(RecordsDb records,
                     files.UnlessHalted(writing ? RecordsDb::Open(env, derived_path)
                                                : RecordsDb::OpenReadOnly(env, derived_path)));
    ASSIGN_OR_RETURN(auto pages, files.UnlessHalted(PageFiles::Open(env, derived_path)));
    return std::make_unique<Databases>(
        Databases{std::move(overlay), std::move(journal), std::move(records), std::move(pages)});
  }

  std::unique_ptr<rocksdb::Env> overlay;  // Null unless they are read-only.
  JournalDb journal;
  RecordsDb records;
  std::unique_ptr<PageFiles> pages;
};

// Opens a ledger for writing, and leaves its folder durably labelled with this build's format.
absl::StatusOr<std::unique_ptr<Databases>> OpenForWriting(Folder& folder, bool has_archive) {
  const bool is_new = folder.is_new();
  ASSIGN_OR_RETURN(
      std::unique_ptr<Databases> databases,
      Databases::Open(folder, is_new ? JournalDb::Mode::kCreate : JournalDb::Mode::kWrite,
                      folder.derived_path(), has_archive));
  // An old folder is synced too, as derived/ may be new, or its creator may have been killed.
  RETURN_IF_ERROR(is_new ? folder.Publish() : SyncUpwards(folder.env(), folder.path()));
  RETURN_IF_ERROR(folder.RaiseFormat());
  RETURN_IF_ERROR(RecoverHistoryFolder(folder));
  return databases;
}

// Lets something be done at most about once in each interval. Thread-safe.
class Interval {
 public:
  explicit Interval(std::chrono::milliseconds length) : length_(length) {}

  bool Elapsed() {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_.load()) return false;
    next_ = now + length_;
    return true;
  }

 private:
  const std::chrono::milliseconds length_;
  std::atomic<std::chrono::steady_clock::time_point> next_;
};

class RocksStore final : public Store {
 public:
  RocksStore(std::shared_ptr<Folder> folder, std::unique_ptr<Databases> databases)
      : folder_(std::move(folder)),
        identity_(folder_->identity()),
        databases_(std::move(databases)),
        read_only_(databases_->overlay != nullptr),
        local_(NewHistoryFolder(*folder_, *this)) {}

  // The threads call virtual methods, so they must end before the destruction begins.
  ~RocksStore() override { threads_.reset(); }

  // Call it once, before all else.
  absl::Status OpenHistory(const StoreOptions& options) {
    archive_ = options.archive;
    ASSIGN_OR_RETURN(history_, TieredJournal::Open(*this, *local_, archive_.get(), options.tiers));
    return absl::OkStatus();
  }

  void StartHistoryThreads(const TierTuning& tuning) {
    threads_.emplace(*history_, tuning,
                     [this](const absl::Status& why) { folder_->files().Halt(why); });
  }

  // Starts a thread that reopens a read-only store for writing as soon as its disk allows.
  void ReopenWhenWritable() {
    reopener_ = std::jthread([this](const std::stop_token& stop) { AwaitWritableDisk(stop); });
  }

  Identity identity() const override {
    Identity identity = identity_;
    if (!read_only_) identity.format = kFormatVersion;
    return identity;
  }
  bool read_only() const override { return read_only_; }

  int64_t SpareBytes() override {
    if (space_check_.Elapsed()) spare_bytes_ = folder_->SpareBytes();
    return spare_bytes_;
  }
  int64_t SpareMemoryBytes() override { return memory_.RecentFreeBytes(MemoryGauge::Clock::now()); }

  absl::Status AppendBlocks(std::span<const StoredBlock> blocks) override {
    RETURN_IF_ERROR(Write([&] { return databases_->journal.Append(blocks); }));
    // A write to a deleted or moved file succeeds, but a restart would not find it.
    RETURN_IF_ERROR(folder_->CheckWalInPlace());
    return ConfirmEnd();
  }
  absl::Status ConfirmEnd() override {
    return place_check_.Elapsed() ? folder_->CheckInPlace() : absl::OkStatus();
  }
  absl::StatusOr<bool> GetBlock(Seq first_seq, std::string& bytes) override {
    return Read([&] { return databases_->journal.Get(first_seq, bytes); });
  }
  absl::StatusOr<bool> FindBlock(Seq seq, std::string& bytes) override {
    return Read([&] { return databases_->journal.Find(seq, bytes); });
  }
  absl::Status ScanBlocks(Seq first_seq, Seq last_seq, const Visit& visit) override {
    return Read([&] { return databases_->journal.Scan(first_seq, last_seq, visit); });
  }

  TieredJournal& history() override { return *history_; }
  absl::Status TrimBlocks(Seq seq) override {
    return Write([&] { return databases_->journal.Trim(seq, /*may_write=*/SpareBytes() > 0); });
  }

  absl::Status PutRecords(const Records& records) override {
    return Write([&] { return databases_->records.Put(records); });
  }
  absl::Status EraseRecords(std::span<const std::string> keys) override {
    return Write([&] { return databases_->records.Erase(keys); });
  }
  absl::Status SyncRecords() override {
    return Write([&] { return databases_->records.Sync(); });
  }
  absl::Status ScanRecords(std::string_view first, std::string_view last, size_t limit,
                           const VisitRecord& visit) override {
    return Read([&] { return databases_->records.Scan(first, last, limit, visit); });
  }

  absl::Status AddPages(PageSet set, int64_t first_page,
                        std::span<const std::string_view> pages) override {
    return Write([&] { return databases_->pages->Add(set, first_page, pages); });
  }
  absl::Status GetPage(PageSet set, int64_t page, std::string& bytes) override {
    return Read([&] { return databases_->pages->Get(set, page, bytes); });
  }
  absl::Status ScanPages(PageSet set, int64_t first_page, int64_t count,
                         const Visit& visit) override {
    return Read([&] { return databases_->pages->Scan(set, first_page, count, visit); });
  }
  absl::Status KeepOnlyPageSets(std::span<const PageSet> sets) override {
    if (const MutexLock lock(mutex_); read_only_) {
      sets_to_keep_.emplace(sets.begin(), sets.end());
      return absl::OkStatus();
    }
    return Write([&] { return databases_->pages->KeepOnly(sets); });
  }

 private:
  template <class Call>
  absl::Status Write(Call call) {
    if (read_only_) return absl::FailedPreconditionError("the ledger is open read-only");
    return folder_->files().UnlessHalted(call());
  }

  // While the store is read-only, reads are counted, so that the databases are never replaced under
  // one. A shared lock would not do, as a scan's visitor may read again.
  template <class Call>
  std::invoke_result_t<Call> Read(Call call) {
    const bool counted = read_only_;
    if (counted) CountReads(1);
    auto result = call();
    if (counted) CountReads(-1);
    return folder_->files().UnlessHalted(std::move(result));
  }

  void CountReads(int change) {
    const MutexLock lock(mutex_);
    reads_ += change;
    if (reads_ == 0 && awaiting_reads_) wake_.notify_one();
  }

  void AwaitWritableDisk(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kPause{200};
    const auto never = [] { return false; };
    do {
      MutexLock lock(mutex_);
      wake_.wait_for(lock, stop, kPause, never);
      lock.Unlock();
      if (stop.stop_requested() || !folder_->CheckInPlace().ok()) return;
    } while (!folder_->CheckWritable().ok());

    MutexLock lock(mutex_);
    awaiting_reads_ = true;
    while (reads_ > 0) wake_.wait(lock);
    if (const absl::Status status = Reopen(); !status.ok()) folder_->files().Halt(status);
  }

  absl::Status Reopen() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    ASSIGN_OR_RETURN(std::unique_ptr<Databases> writable,
                     OpenForWriting(*folder_, archive_ != nullptr));
    if (writable->journal.end_when_opened() != databases_->journal.end_when_opened()) {
      return absl::UnavailableError("the journal changed while the ledger was open read-only");
    }
    if (sets_to_keep_) RETURN_IF_ERROR(writable->pages->KeepOnly(*sets_to_keep_));
    databases_ = std::move(writable);
    read_only_ = false;
    return absl::OkStatus();
  }

  const std::shared_ptr<Folder> folder_;
  const Identity identity_;
  std::unique_ptr<Databases>
      databases_;  // Replaced at most once, just before read_only_ is cleared.
  std::atomic<bool> read_only_;

  const std::unique_ptr<ObjectStore> local_;
  std::shared_ptr<ObjectStore> archive_;
  std::unique_ptr<TieredJournal> history_;

  Interval place_check_{std::chrono::milliseconds(100)};
  Interval space_check_{std::chrono::milliseconds(10)};
  std::atomic<int64_t> spare_bytes_ = folder_->SpareBytes();
  MemoryGauge memory_;

  Mutex mutex_;
  std::condition_variable_any wake_;
  int reads_ ABSL_GUARDED_BY(mutex_) = 0;
  bool awaiting_reads_ ABSL_GUARDED_BY(mutex_) = false;
  // The argument of a KeepOnlyPageSets that was put off until the store can be written.
  std::optional<std::vector<PageSet>> sets_to_keep_ ABSL_GUARDED_BY(mutex_);
  std::jthread reopener_;
  std::optional<HistoryThreads> threads_;
};

absl::Status Fill(const std::shared_ptr<Folder>& folder, JournalDb::Mode mode,
                  const std::string& derived_path, const FillStore& fill,
                  const StoreOptions& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Databases> databases,
                   Databases::Open(*folder, mode, derived_path));
  RocksStore store(folder, std::move(databases));
  RETURN_IF_ERROR(store.OpenHistory(options));
  // A long restore seals as it goes, so that it needs no more disk than the original did.
  if (mode == JournalDb::Mode::kCreate && options.history_threads) {
    store.StartHistoryThreads(options.tiers);
  }
  return fill(store);
}

bool OpensReadOnly(const Folder& folder, StoreAccess access) {
  if (folder.is_new() || access == StoreAccess::kWrite) return false;
  if (access == StoreAccess::kRead && RecordsDb::ExistsIn(folder.derived_path())) return true;
  return !folder.CheckWritable().ok();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::filesystem::path& folder,
                                                 const StoreOptions& options) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Folder> opened, Folder::Open(folder, options));
  if (options.on_lock) RETURN_IF_ERROR(options.on_lock(opened));
  const bool is_new = opened->is_new();
  const bool read_only = OpensReadOnly(*opened, options.access);
  ASSIGN_OR_RETURN(
      std::unique_ptr<Databases> databases,
      read_only ? Databases::Open(*opened, JournalDb::Mode::kReadOnly, opened->derived_path())
                : OpenForWriting(*opened, options.archive != nullptr));
  RETURN_IF_ERROR(opened->CheckInPlace());
  if (is_new && options.on_create) options.on_create();
  auto store = std::make_unique<RocksStore>(opened, std::move(databases));
  RETURN_IF_ERROR(store->OpenHistory(options));
  if (options.history_threads && options.access != StoreAccess::kRead) {
    store->StartHistoryThreads(options.tiers);
  }
  if (read_only && options.access == StoreAccess::kWriteIfPossible) store->ReopenWhenWritable();
  return store;
}

absl::Status RestoreStore(const std::filesystem::path& folder, const Identity& original,
                          const FillStore& copy, const FillStore& derive) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Folder> opened, Folder::ForRestore(folder, original));
  RETURN_IF_ERROR(Fill(opened, JournalDb::Mode::kCreate, opened->derived_path(), copy, {}));
  RETURN_IF_ERROR(Fill(opened, JournalDb::Mode::kWrite, opened->derived_path(), derive, {}));
  return opened->Publish();
}

absl::Status RebuildStore(const std::filesystem::path& folder, bool trust_journal_end,
                          const FillStore& fill, const StoreOptions& options) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Folder> opened, Folder::Open(folder, options));
  if (trust_journal_end) RETURN_IF_ERROR(opened->StartNewHistory());

  // The old state is kept until the journal has passed its audit. If the journal is damaged, that
  // state may be the only record left.
  const std::string rebuilt = opened->derived_path() + ".new";
  RETURN_IF_ERROR(RemoveAll(rebuilt));
  const auto mode = trust_journal_end ? JournalDb::Mode::kTrustEnd : JournalDb::Mode::kWrite;
  if (absl::Status status = Fill(opened, mode, rebuilt, fill, options); !status.ok()) {
    RemoveAll(rebuilt).IgnoreError();
    return status;
  }
  RETURN_IF_ERROR(opened->CheckInPlace());
  RETURN_IF_ERROR(opened->RaiseFormat());
  RETURN_IF_ERROR(RemoveAll(opened->derived_path()));
  if (trust_journal_end)
    RETURN_IF_ERROR(Publish(opened->env(), opened->new_head_path(), opened->head_path()));
  return Publish(opened->env(), rebuilt, opened->derived_path());
}

}  // namespace hotledger
