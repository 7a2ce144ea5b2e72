// What the folders of ledgers and of backups have in common.

#ifndef STORAGE_FILES_H_
#define STORAGE_FILES_H_

#include <rocksdb/env.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/store.h"

namespace hotledger {

// In the folder of a ledger that belongs to a cluster.
inline constexpr std::string_view kClusterFile = "CLUSTER";

// Keeps every other process, and every other lock, out of a folder. It is on the folder itself, so
// one that turns out to be the wrong one is left as it was.
class FolderLock {
 public:
  // `what` the folder is meant to hold goes in errors. With `create`, it is made if it is missing.
  static absl::StatusOr<FolderLock> Take(const std::filesystem::path& path, std::string_view what,
                                         bool create);

  FolderLock(FolderLock&& other) noexcept : file_(std::exchange(other.file_, -1)) {}
  FolderLock& operator=(FolderLock&& other) = delete;
  ~FolderLock();

 private:
  explicit FolderLock(int file) : file_(file) {}

  int file_;
};

// A small text file that says what a folder is: "hotledger KIND format N", a line for each number,
// one for a test clock if there is one, and a checksum.
struct Label {
  // Refuses a newer format.
  absl::Status Read(rocksdb::Env& env, const std::filesystem::path& path) const;
  absl::Status Write(rocksdb::Env& env, const std::filesystem::path& path) const;

  std::string_view kind;
  std::vector<std::pair<std::string_view, uint64_t*>> numbers;
  int* format = nullptr;  // If null, any known format is read, and the newest is written.
  std::optional<Time>* test_clock = nullptr;
};

// Fails if a test clock is `wanted`, but the ledger, which `holder` names, `has` none.
absl::Status CheckTestClock(std::optional<Time> wanted, std::optional<Time> has,
                            std::string_view holder);

// `error` is an errno.
absl::Status SystemError(std::string_view doing, const std::filesystem::path& path, int error);

bool Exists(const std::filesystem::path& path);

// Fails, saying that it is not a `what`, if the folder has anything in it.
absl::Status CheckEmpty(const std::filesystem::path& path, std::string_view what);

absl::Status RemoveAll(const std::filesystem::path& path);
absl::Status SyncFolder(rocksdb::Env& env, const std::filesystem::path& path);

// Syncs a folder that may be new, and those above it as far as this user could have made them.
absl::Status SyncUpwards(rocksdb::Env& env, const std::filesystem::path& path);

// Renames `from` once all that is beside it is durable, and makes that and its folder durable too.
absl::Status Publish(rocksdb::Env& env, const std::filesystem::path& from,
                     const std::filesystem::path& to);

}  // namespace hotledger

#endif  // STORAGE_FILES_H_
