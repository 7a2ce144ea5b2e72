#include "storage/backup/backup_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "engine/base/check.h"
#include "storage/rocksdb/rocks.h"

namespace hotledger {
namespace {

constexpr const char* kBackupLabel = "BACKUP";
constexpr const char* kUnfinishedBackupLabel = "BACKUP.new";
constexpr uint64_t kFileBytes = uint64_t{64} << 20;  // The next file starts after this size.

Label Fields(BackupLabel& label) {
  return {"backup",
          {{"ledger", &label.ledger},
           {"entries", &label.entries},
           {"chain", &label.chain},
           {"files", &label.files},
           {"last-file-bytes", &label.last_file_bytes}},
          &label.format,
          &label.test_clock};
}

rocksdb::Env& Disk() { return *rocksdb::Env::Default(); }

}  // namespace

absl::StatusOr<BackupFiles> BackupFiles::Open(const std::filesystem::path& path, bool create) {
  ASSIGN_OR_RETURN(FolderLock lock, FolderLock::Take(path, "backup", create));
  BackupFiles backup(std::move(lock));
  const std::filesystem::path folder = backup.lock_.path();
  if (Exists(folder / kBackupLabel)) {
    RETURN_IF_ERROR(Fields(backup.label_).Read(Disk(), folder / kBackupLabel));
    RETURN_IF_ERROR(backup.CheckFiles());
    return backup;
  }
  if (!Exists(folder / kUnfinishedBackupLabel)) RETURN_IF_ERROR(CheckEmpty(folder, "backup"));
  if (!create)
    return absl::NotFoundError(fmt::format("there is no finished backup in {}", path.string()));
  backup.is_new_ = true;
  RETURN_IF_ERROR(Fields(backup.label_).Write(Disk(), folder / kUnfinishedBackupLabel));
  RETURN_IF_ERROR(SyncFolder(Disk(), folder));
  return backup;
}

std::string BackupFiles::FilePath(uint64_t number) const {
  return lock_.path() / fmt::format("{:06}.blocks", number);
}

// Checks the files' sizes, which is cheap, so that a plainly broken backup is never extended.
absl::Status BackupFiles::CheckFiles() const {
  for (uint64_t number = 1; number <= label_.files; ++number) {
    std::error_code error;
    const uint64_t size = std::filesystem::file_size(FilePath(number), error);
    if (error || size < (number == label_.files ? label_.last_file_bytes : kFileBytes)) {
      return absl::DataLossError(fmt::format("the backup is damaged: {} is missing or cut short",
                                             WithReadablePaths(FilePath(number))));
    }
  }
  return absl::OkStatus();
}

absl::Status BackupFiles::Read(const std::function<absl::Status(std::string_view)>& visit) const {
  std::string bytes;
  for (uint64_t number = 1; number <= label_.files; ++number) {
    const std::string path = FilePath(number);
    RETURN_IF_ERROR(FromRocks(rocksdb::ReadFileToString(&Disk(), path, &bytes), "reading " + path));
    if (number == label_.files) bytes.resize(label_.last_file_bytes);
    const absl::Status status = visit(bytes);
    if (!status.ok())
      return {status.code(),
              fmt::format("{}: {}", WithReadablePaths(path), std::string(status.message()))};
  }
  return absl::OkStatus();
}

absl::Status BackupFiles::Append(std::string_view records) {
  if (label_.files == 0 || label_.last_file_bytes >= kFileBytes) {
    RETURN_IF_ERROR(CloseFile());
    ++label_.files;
    label_.last_file_bytes = 0;
  }
  const std::string path = FilePath(label_.files);
  if (file_ == nullptr) {
    RETURN_IF_ERROR(FromRocks(Disk().ReopenWritableFile(path, &file_, {}), "opening " + path));
    RETURN_IF_ERROR(FromRocks(file_->Truncate(label_.last_file_bytes), "writing " + path));
  }
  RETURN_IF_ERROR(FromRocks(file_->Append(records), "writing " + path));
  label_.last_file_bytes += records.size();
  // Sync each piece, because one long sync at the end would delay a ledger on the same disk.
  return FromRocks(file_->Sync(), "writing " + path);
}

absl::Status BackupFiles::CloseFile() {
  if (file_ == nullptr) return absl::OkStatus();
  return FromRocks(std::exchange(file_, nullptr)->Close(), "writing " + FilePath(label_.files));
}

absl::Status BackupFiles::Commit(const Identity& source, uint64_t entries, uint64_t chain) {
  RETURN_IF_ERROR(CloseFile());
  RETURN_IF_ERROR(lock_.CheckInPlace());
  label_.ledger = source.ledger;
  label_.format = std::max(label_.format, source.format);
  label_.test_clock = source.test_clock;
  label_.entries = entries;
  label_.chain = chain;
  RETURN_IF_ERROR(Fields(label_).Write(Disk(), lock_.path() / kUnfinishedBackupLabel));
  return Publish(Disk(), lock_.path() / kUnfinishedBackupLabel, lock_.path() / kBackupLabel);
}

}  // namespace hotledger
