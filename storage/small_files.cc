#include "storage/small_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "engine/base/check.h"
#include "storage/files.h"
#include "storage/rocksdb/rocks.h"

namespace hotledger {

absl::StatusOr<std::optional<std::string>> ReadSmallFile(const std::filesystem::path& path) {
  std::string bytes;
  const rocksdb::Status status = rocksdb::ReadFileToString(rocksdb::Env::Default(), path, &bytes);
  if (status.IsPathNotFound()) return std::nullopt;
  RETURN_IF_ERROR(FromRocks(status, "reading " + path.string()));
  return bytes;
}

absl::Status ReplaceSmallFile(const std::filesystem::path& path, std::string_view bytes) {
  rocksdb::Env& env = *rocksdb::Env::Default();
  const std::string unfinished = path.string() + ".new";
  // RocksDB would create it for all to read, but leaves the mode of a file that exists.
  const int file = open(unfinished.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return SystemError("create", unfinished, errno);
  close(file);
  RETURN_IF_ERROR(
      FromRocks(rocksdb::WriteStringToFile(&env, bytes, unfinished, /*should_sync=*/true),
                "writing " + unfinished));
  return Publish(env, unfinished, path);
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
