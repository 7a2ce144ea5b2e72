// File operations that ledger folders and backup folders share: locks, labels and durable renames.

#ifndef STORAGE_FILES_H_
#define STORAGE_FILES_H_

#include <rocksdb/env.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/format/label_text.h"
#include "engine/store.h"

namespace hotledger {

// The file that marks a ledger's folder as belonging to a cluster.
inline constexpr std::string_view kClusterFile = "CLUSTER";

// Identifies a file or folder, whatever it is named. It is only unique while the file is open.
struct FileId {
  // Empty if `path` can't be examined.
  static std::optional<FileId> Of(const std::filesystem::path& path);

  // Whether `path` now leads to another file, or to none.
  bool IsGoneFrom(const std::filesystem::path& path) const;

  uint64_t device = 0;
  uint64_t inode = 0;
};

// An exclusive lock on a folder, against other processes and other locks in this one. It locks the
// folder itself rather than a file in it, so a folder that was named by mistake is left unchanged.
class FolderLock {
 public:
  // `what` is "ledger" or "backup", for error messages. With `create`, a missing folder is made.
  static absl::StatusOr<FolderLock> Take(const std::filesystem::path& path, std::string_view what,
                                         bool create);

  FolderLock(FolderLock&& other) noexcept;
  FolderLock& operator=(FolderLock&& other) = delete;
  ~FolderLock();

  // The path to use for all file operations, valid while the lock lives. It goes through the lock's
  // descriptor in /proc, so it leads to the locked folder even after that has been moved, and never
  // to another folder that took its place. Where /proc is not mounted, it is location().
  const std::filesystem::path& path() const { return path_; }

  // The absolute path at which the folder was when it was locked.
  const std::filesystem::path& location() const { return location_; }

  // Fails with kNotFound if the folder is no longer at location(). Thread-safe.
  absl::Status CheckInPlace() const;

 private:
  explicit FolderLock(int file) : file_(file) {}

  absl::Status Locate(const std::filesystem::path& path);

  int file_;
  FileId id_;
  std::filesystem::path path_;
  std::filesystem::path location_;
};

// Replaces each FolderLock::path() in `message` with the folder's usual path. Call it on any text
// that may name a file, while the lock still lives.
std::string WithReadablePaths(std::string_view message);

// A LabelText in a file.
struct Label : LabelText {
  absl::Status Read(rocksdb::Env& env, const std::filesystem::path& path) const;

  // Syncs the file, but not its folder.
  absl::Status Write(rocksdb::Env& env, const std::filesystem::path& path) const;
};

// Fails if a test clock is `wanted`, but the ledger, which `holder` names, `has` none.
absl::Status CheckTestClock(std::optional<Time> wanted, std::optional<Time> has,
                            std::string_view holder);

// Makes the error "can't DOING PATH: REASON" from the errno value `error`.
absl::Status SystemError(std::string_view doing, const std::filesystem::path& path, int error);

bool Exists(const std::filesystem::path& path);

// Fails, saying that the folder is not a `what`, if it has anything in it.
absl::Status CheckEmpty(const std::filesystem::path& path, std::string_view what);

absl::Status RemoveAll(const std::filesystem::path& path);
absl::Status SyncFolder(rocksdb::Env& env, const std::filesystem::path& path);

// Syncs a folder that may be new, and each parent that this user could have created along with it.
absl::Status SyncUpwards(rocksdb::Env& env, const std::filesystem::path& path);

// Renames `from` durably. The folder is synced first, so that the new name can't survive a power
// cut without the files that were created before it.
absl::Status Publish(rocksdb::Env& env, const std::filesystem::path& from,
                     const std::filesystem::path& to);

}  // namespace hotledger

#endif  // STORAGE_FILES_H_
