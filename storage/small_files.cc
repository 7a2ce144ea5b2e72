#include "storage/small_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "engine/base/check.h"
#include "storage/files.h"
#include "storage/rocksdb/rocks.h"

namespace hotledger {
namespace {

// Where the next version of a small file is written, before it is renamed into place.
std::string DraftOf(const std::filesystem::path& path) { return path.string() + ".new"; }

// Without O_TRUNC, which would give up the disk space that is reserved in the draft.
int OpenDraft(const std::filesystem::path& path) {
  return open(DraftOf(path).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

// Returns false, with errno set, on failure.
bool OverwriteDurably(int file, std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = write(file, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) rest.remove_prefix(static_cast<size_t>(written));
  }
  return ftruncate(file, std::ssize(bytes)) == 0 && fsync(file) == 0;
}

}  // namespace

absl::StatusOr<std::optional<std::string>> ReadSmallFile(const std::filesystem::path& path) {
  std::string bytes;
  const rocksdb::Status status = rocksdb::ReadFileToString(rocksdb::Env::Default(), path, &bytes);
  if (status.IsPathNotFound()) return std::nullopt;
  RETURN_IF_ERROR(FromRocks(status, "reading " + path.string()));
  return bytes;
}

absl::Status ReplaceSmallFile(const std::filesystem::path& path, std::string_view bytes) {
  const int file = OpenDraft(path);
  const int error = file >= 0 && OverwriteDurably(file, bytes) ? 0 : errno;
  if (file >= 0) close(file);
  if (error != 0) return SystemError("write", DraftOf(path), error);
  return Publish(*rocksdb::Env::Default(), DraftOf(path), path);
}

void ReservePolicySpace(const std::filesystem::path& folder) {
  constexpr off_t kGrowthBytes = 16 << 10;
  std::error_code missing;
  const uintmax_t size = std::filesystem::file_size(folder / kPolicyFile, missing);
  const off_t present_bytes = missing ? 0 : static_cast<off_t>(size);
  const int file = OpenDraft(folder / kPolicyFile);
  if (file < 0) return;
  // On a disk that is already full, take as much of the allowance for growth as is left.
  for (off_t growth = kGrowthBytes; growth >= 256; growth /= 2) {
    if (posix_fallocate(file, 0, present_bytes + growth) == 0) break;
  }
  close(file);
}

absl::Status ReplacePolicyFile(const std::filesystem::path& folder, std::string_view bytes) {
  absl::Status status = ReplaceSmallFile(folder / kPolicyFile, bytes);
  ReservePolicySpace(folder);
  return status;
}

int64_t FolderBytes(const std::filesystem::path& folder) {
  int64_t bytes = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator next(folder, error), end;
       !error && next != end; next.increment(error)) {
    std::error_code gone;
    const uintmax_t size = next->file_size(gone);
    if (!gone) bytes += static_cast<int64_t>(size);
  }
  return bytes;
}

}  // namespace hotledger
