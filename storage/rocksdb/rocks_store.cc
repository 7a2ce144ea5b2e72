#include "storage/rocksdb/rocks_store.h"

#include <atomic>
#include <chrono>
#include <utility>

#include "engine/base/check.h"
#include "storage/folder.h"
#include "storage/rocksdb/journal_db.h"
#include "storage/rocksdb/page_files.h"
#include "storage/rocksdb/records_db.h"

namespace hotledger {
namespace {

class RocksStore final : public Store {
 public:
  static absl::StatusOr<std::unique_ptr<RocksStore>> Open(std::shared_ptr<const Folder> folder,
                                                          const std::string& derived_path,
                                                          const std::string& new_note = "") {
    ASSIGN_OR_RETURN(JournalDb journal, folder->files().Vouch(JournalDb::Open(*folder, new_note)));
    ASSIGN_OR_RETURN(RecordsDb records,
                     folder->files().Vouch(RecordsDb::Open(folder->env(), derived_path)));
    ASSIGN_OR_RETURN(auto pages,
                     folder->files().Vouch(PageFiles::Open(folder->env(), derived_path)));
    RETURN_IF_ERROR(SyncFolder(folder->env(), folder->path()));  // The derived one may be new.
    return std::make_unique<RocksStore>(std::move(folder), std::move(journal), std::move(records),
                                        std::move(pages));
  }

  RocksStore(std::shared_ptr<const Folder> folder, JournalDb journal, RecordsDb records,
             std::unique_ptr<PageFiles> pages)
      : folder_(std::move(folder)),
        journal_(std::move(journal)),
        records_(std::move(records)),
        pages_(std::move(pages)) {}

  Identity identity() const override { return folder_->identity(); }

  int64_t SpareBytes() override {
    // For flushing every memtable, and the next WAL.
    constexpr int64_t kOwnBytes = int64_t{192} << 20;
    const auto now = std::chrono::steady_clock::now();
    uint64_t free = 0;
    // If the disk won't say, the next write will.
    if (now >= next_look_.load() && folder_->env().GetFreeSpace(folder_->path(), &free).ok()) {
      spare_bytes_ = static_cast<int64_t>(std::min<uint64_t>(free, INT64_MAX)) - kOwnBytes;
      next_look_ = now + std::chrono::milliseconds(10);
    }
    return spare_bytes_;
  }

  absl::Status AppendBlocks(std::span<const StoredBlock> blocks) override {
    return folder_->files().Vouch(journal_.Append(blocks));
  }
  absl::StatusOr<bool> GetBlock(Seq first_seq, std::string& bytes) override {
    return folder_->files().Vouch(journal_.Get(first_seq, bytes));
  }
  absl::StatusOr<bool> FindBlock(Seq seq, std::string& bytes) override {
    return folder_->files().Vouch(journal_.Find(seq, bytes));
  }
  absl::Status ScanBlocks(Seq first_seq, Seq last_seq, const Visit& visit) override {
    return folder_->files().Vouch(journal_.Scan(first_seq, last_seq, visit));
  }

  absl::Status PutRecords(const Records& records) override {
    return folder_->files().Vouch(records_.Put(records));
  }
  absl::Status SyncRecords() override { return folder_->files().Vouch(records_.Sync()); }
  absl::Status ScanRecords(std::string_view first, std::string_view last, size_t limit,
                           const VisitRecord& visit) override {
    return folder_->files().Vouch(records_.Scan(first, last, limit, visit));
  }

  absl::Status AddPages(PageSet set, int64_t first_page,
                        std::span<const std::string_view> pages) override {
    return folder_->files().Vouch(pages_->Add(set, first_page, pages));
  }
  absl::Status GetPage(PageSet set, int64_t page, std::string& bytes) override {
    return folder_->files().Vouch(pages_->Get(set, page, bytes));
  }
  absl::Status ScanPages(PageSet set, int64_t first_page, int64_t count,
                         const Visit& visit) override {
    return folder_->files().Vouch(pages_->Scan(set, first_page, count, visit));
  }
  absl::Status KeepOnlyPageSets(std::span<const PageSet> sets) override {
    return folder_->files().Vouch(pages_->KeepOnly(sets));
  }

 private:
  std::shared_ptr<const Folder> folder_;
  JournalDb journal_;
  RecordsDb records_;
  std::unique_ptr<PageFiles> pages_;
  std::atomic<std::chrono::steady_clock::time_point> next_look_;
  std::atomic<int64_t> spare_bytes_ = INT64_MAX;
};

absl::Status Fill(const std::shared_ptr<const Folder>& folder, const std::string& derived_path,
                  const std::string& new_note, const FillStore& fill) {
  ASSIGN_OR_RETURN(const std::unique_ptr<RocksStore> store,
                   RocksStore::Open(folder, derived_path, new_note));
  return fill(*store);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::filesystem::path& folder,
                                                 const StoreOptions& options) {
  rocksdb::Env& env = options.env != nullptr ? *options.env : *rocksdb::Env::Default();
  ASSIGN_OR_RETURN(Folder opened, Folder::Open(env, folder, options));
  const auto shared = std::make_shared<Folder>(std::move(opened));
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, RocksStore::Open(shared, shared->derived_path()));
  if (shared->is_new()) {
    RETURN_IF_ERROR(shared->Publish());
    if (options.on_create) options.on_create();
  }
  if (options.access == StoreAccess::kWrite) RETURN_IF_ERROR(shared->RaiseFormat());
  return store;
}

absl::Status RestoreStore(const std::filesystem::path& folder, const Identity& original,
                          const FillStore& fill) {
  ASSIGN_OR_RETURN(Folder opened, Folder::ForRestore(*rocksdb::Env::Default(), folder, original));
  const auto shared = std::make_shared<const Folder>(std::move(opened));
  RETURN_IF_ERROR(Fill(shared, shared->derived_path(), "", fill));
  return shared->Publish();
}

absl::Status RebuildStore(const std::filesystem::path& folder, bool trust_journal_end,
                          const FillStore& fill, const StoreOptions& options) {
  rocksdb::Env& env = *rocksdb::Env::Default();
  ASSIGN_OR_RETURN(Folder opened, Folder::Open(env, folder, options));
  if (trust_journal_end) RETURN_IF_ERROR(opened.StartNewHistory());
  const auto shared = std::make_shared<Folder>(std::move(opened));
  const std::string new_note = trust_journal_end ? shared->head_path() + ".new" : "";

  // The old state stays until the journal has proved sound: if it isn't, that may be all there is.
  const std::string rebuilt = shared->derived_path() + ".new";
  RETURN_IF_ERROR(RemoveAll(rebuilt));
  if (absl::Status status = Fill(shared, rebuilt, new_note, fill); !status.ok()) {
    RemoveAll(rebuilt).IgnoreError();
    return status;
  }
  RETURN_IF_ERROR(shared->RaiseFormat());
  RETURN_IF_ERROR(RemoveAll(shared->derived_path()));
  if (trust_journal_end) RETURN_IF_ERROR(Publish(env, new_note, shared->head_path()));
  return Publish(env, rebuilt, shared->derived_path());
}

}  // namespace hotledger
