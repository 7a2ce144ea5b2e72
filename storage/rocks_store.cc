#include "storage/rocks_store.h"

#include <utility>

#include "engine/check.h"
#include "storage/derived_db.h"
#include "storage/folder.h"
#include "storage/journal_db.h"

namespace hotledger {
namespace {

class RocksStore final : public Store {
 public:
  RocksStore(std::unique_ptr<Folder> folder, JournalDb journal, DerivedDb derived)
      : folder_(std::move(folder)), journal_(std::move(journal)), derived_(std::move(derived)) {}

  Identity identity() const override { return folder_->identity(); }

  absl::Status AppendBlocks(std::span<const StoredBlock> blocks) override {
    return journal_.Append(blocks);
  }
  absl::StatusOr<bool> GetBlock(Seq first_seq, std::string& bytes) override {
    return journal_.Get(first_seq, bytes);
  }
  absl::StatusOr<bool> FindBlock(Seq seq, std::string& bytes) override {
    return journal_.Find(seq, bytes);
  }
  absl::Status ScanBlocks(Seq first_seq, Seq last_seq, const Visit& visit) override {
    return journal_.Scan(first_seq, last_seq, visit);
  }

  absl::Status PutRecords(const Records& records) override { return derived_.PutRecords(records); }
  absl::Status SyncRecords() override { return derived_.SyncRecords(); }
  absl::Status ScanRecords(std::string_view first, std::string_view last, size_t limit,
                           const VisitRecord& visit) override {
    return derived_.ScanRecords(first, last, limit, visit);
  }

  absl::Status AddPages(PageSet set, int64_t first_page,
                        std::span<const std::string_view> pages) override {
    return derived_.AddPages(set, first_page, pages);
  }
  absl::Status GetPage(PageSet set, int64_t page, std::string& bytes) override {
    return derived_.GetPage(set, page, bytes);
  }
  absl::Status ScanPages(PageSet set, int64_t first_page, int64_t count,
                         const Visit& visit) override {
    return derived_.ScanPages(set, first_page, count, visit);
  }
  absl::Status KeepOnlyPageSets(std::span<const PageSet> sets) override {
    return derived_.KeepOnlyPageSets(sets);
  }

 private:
  std::unique_ptr<Folder> folder_;
  JournalDb journal_;
  DerivedDb derived_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::filesystem::path& folder,
                                                 const StoreOptions& options) {
  rocksdb::Env& env = options.env != nullptr ? *options.env : *rocksdb::Env::Default();
  ASSIGN_OR_RETURN(std::unique_ptr<Folder> opened, Folder::Open(env, folder, options.create));
  ASSIGN_OR_RETURN(JournalDb journal, JournalDb::Open(*opened));
  ASSIGN_OR_RETURN(DerivedDb derived, DerivedDb::Open(*opened));
  if (opened->is_new()) {
    RETURN_IF_ERROR(opened->Publish());
    if (options.on_create) options.on_create();
  }
  return std::make_unique<RocksStore>(std::move(opened), std::move(journal), std::move(derived));
}

}  // namespace hotledger
