// The files of a backup. docs/storage.md describes them.

#ifndef STORAGE_BACKUP_BACKUP_FILES_H_
#define STORAGE_BACKUP_BACKUP_FILES_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "storage/files.h"

namespace hotledger {

// What a backup holds. Bytes beyond these are left from a run that was interrupted.
struct BackupLabel {
  uint64_t ledger = 0;
  uint64_t entries = 0;
  uint64_t chain = 0;  // The checksum of the last block.
  uint64_t files = 0;
  uint64_t last_file_bytes = 0;
  int format = 1;  // The newest among its blocks.
  std::optional<Time> test_clock{};
};

// Keeps other backups and restores out for as long as it lives.
class BackupFiles {
 public:
  // With `create`, a missing or empty folder is taken too, and is_new().
  static absl::StatusOr<BackupFiles> Open(const std::filesystem::path& path, bool create);

  bool is_new() const { return is_new_; }
  const BackupLabel& label() const { return label_; }

  // Visits the blocks, as records, a file at a time.
  absl::Status Read(const std::function<absl::Status(std::string_view records)>& visit) const;

  // What is added is no part of the backup until Commit.
  absl::Status Append(std::string_view records);
  absl::Status Commit(const Identity& source, uint64_t entries, uint64_t chain);

 private:
  BackupFiles(std::filesystem::path path, FolderLock lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string FilePath(uint64_t number) const;
  absl::Status CheckFiles() const;
  absl::Status CloseFile();

  std::filesystem::path path_;
  FolderLock lock_;
  BackupLabel label_;
  bool is_new_ = false;
  std::unique_ptr<rocksdb::WritableFile> file_;
};

}  // namespace hotledger

#endif  // STORAGE_BACKUP_BACKUP_FILES_H_
