// An ObjectStore whose objects are the files in a folder and its subfolders.

#ifndef STORAGE_ARCHIVE_FOLDER_OBJECTS_H_
#define STORAGE_ARCHIVE_FOLDER_OBJECTS_H_

#include <filesystem>
#include <memory>
#include <set>
#include <string>

#include "engine/base/mutex.h"
#include "engine/history/object_store.h"

namespace rocksdb {
class Env;
}

namespace hotledger {

// Opens an archive's or a backup's folder on the real file system. With `create`, a missing folder
// is made now. While it is missing, as when its disk is not mounted, every call is kUnavailable.
absl::StatusOr<std::shared_ptr<ObjectStore>> OpenFolderObjects(const std::filesystem::path& path,
                                                               bool create);

// An object is written under a hidden name, synced, and renamed. Several processes may share the
// folder.
class FolderObjects : public ObjectStore {
 public:
  enum class Use : uint8_t {
    kCopy,        // An archive or a backup, which is unavailable while its folder is missing.
    kOwnHistory,  // The first Put makes the folder.
  };

  // It touches no file. `env` must outlive it.
  FolderObjects(rocksdb::Env& env, std::filesystem::path path, Use use);

  // Deletes the files that interrupted writes left in `folder`, and makes the rest durable. The
  // first Put into each folder does this too.
  absl::Status Recover(std::string_view folder);

  std::string location() const override;
  absl::Status Put(std::string_view name, std::string_view bytes) override;
  absl::StatusOr<std::string> Get(std::string_view name, int64_t offset, int64_t length) override;
  absl::StatusOr<std::vector<ObjectInfo>> List(std::string_view folder, std::string_view after,
                                               size_t limit) override;
  absl::Status Delete(std::string_view name) override;

 private:
  std::string PathOf(std::string_view name) const;
  absl::Status CheckPresent() const;
  absl::StatusOr<std::vector<std::string>> FilesIn(std::string_view folder) const;
  absl::Status Prepare(std::string_view folder);

  rocksdb::Env& env_;
  const std::filesystem::path path_;
  const Use use_;
  const std::string partial_prefix_;  // Starts the names of the files that this one is writing.

  Mutex mutex_;
  std::set<std::string, std::less<>> prepared_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // STORAGE_ARCHIVE_FOLDER_OBJECTS_H_
