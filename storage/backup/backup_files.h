// The files of a backup. docs/storage.md describes them.

#ifndef STORAGE_BACKUP_BACKUP_FILES_H_
#define STORAGE_BACKUP_BACKUP_FILES_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "storage/files.h"

namespace hotledger {

// What a backup holds. Any bytes past the end that it gives were left by an interrupted run.
struct BackupLabel {
  uint64_t ledger = 0;
  uint64_t entries = 0;
  uint64_t chain = 0;  // The checksum of the last block.
  uint64_t files = 0;
  uint64_t last_file_bytes = 0;
  int format = 1;  // The newest format of any ledger that it was copied from.
  std::optional<Time> test_clock{};
};

// Holds the folder's lock for as long as it lives, which keeps other backups and restores out.
class BackupFiles {
 public:
  // With `create`, it also accepts a missing or empty folder, which is then is_new().
  static absl::StatusOr<BackupFiles> Open(const std::filesystem::path& path, bool create);

  bool is_new() const { return is_new_; }
  const BackupLabel& label() const { return label_; }

  // Calls `visit` for each file, with its blocks as length-prefixed records.
  absl::Status Read(const std::function<absl::Status(std::string_view records)>& visit) const;

  // Appended blocks become part of the backup only at Commit.
  absl::Status Append(std::string_view records);
  absl::Status Commit(const Identity& source, uint64_t entries, uint64_t chain);

 private:
  explicit BackupFiles(FolderLock lock) : lock_(std::move(lock)) {}

  std::string FilePath(uint64_t number) const;
  absl::Status CheckFiles() const;
  absl::Status CloseFile();

  FolderLock lock_;
  BackupLabel label_;
  bool is_new_ = false;
  std::unique_ptr<rocksdb::WritableFile> file_;
};

}  // namespace hotledger

#endif  // STORAGE_BACKUP_BACKUP_FILES_H_
