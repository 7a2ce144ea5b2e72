#include "storage/rocksdb/history_folder.h"

#include "engine/base/check.h"
#include "engine/history/table.h"
#include "storage/archive/folder_objects.h"

namespace hotledger {
namespace {

class HistoryFolder final : public FolderObjects {
 public:
  HistoryFolder(const Folder& folder, const Store& store)
      : FolderObjects(folder.env(), folder.history_path(), Use::kOwnHistory),
        files_(folder.files()),
        store_(store) {}

  absl::Status Put(std::string_view name, std::string_view bytes) override {
    RETURN_IF_ERROR(CheckWritable());
    return HaltIfFailed(FolderObjects::Put(name, bytes));
  }
  absl::StatusOr<std::string> Get(std::string_view name, int64_t offset, int64_t length) override {
    return files_.UnlessHalted(FolderObjects::Get(name, offset, length));
  }
  absl::Status Delete(std::string_view name) override {
    RETURN_IF_ERROR(CheckWritable());
    return HaltIfFailed(FolderObjects::Delete(name));
  }

 private:
  absl::Status CheckWritable() const {
    if (store_.read_only()) return absl::FailedPreconditionError("the ledger is open read-only");
    return files_.failure();
  }

  // The files halt by themselves at most errors, but not at one in making or syncing a folder.
  absl::Status HaltIfFailed(const absl::Status& status) const {
    if (!status.ok()) files_.Halt(status);
    return files_.failure();
  }

  HaltingFiles& files_;
  const Store& store_;
};

}  // namespace

std::unique_ptr<ObjectStore> NewHistoryFolder(const Folder& folder, const Store& store) {
  return std::make_unique<HistoryFolder>(folder, store);
}

absl::Status RecoverHistoryFolder(const Folder& folder) {
  FolderObjects history(folder.env(), folder.history_path(), FolderObjects::Use::kOwnHistory);
  for (const std::string_view part :
       {kSegmentFolder, kKeptFolder, kSnapshotFolder, std::string_view()}) {
    RETURN_IF_ERROR(history.Recover(part));
  }
  return absl::OkStatus();
}

}  // namespace hotledger
