#include "storage/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "engine/base/check.h"
#include "storage/rocksdb/rocks.h"

namespace hotledger {
namespace {

namespace fs = std::filesystem;

// Not /proc/self, whose descriptors vanish if the program's main thread ends before the others.
constexpr std::string_view kDescriptors = "/proc/thread-self/fd/";

}  // namespace

std::string WithReadablePaths(std::string_view message) {
  std::string readable;
  for (size_t start = 0; (start = message.find(kDescriptors)) != std::string_view::npos;) {
    const size_t end = std::min(
        message.find_first_not_of("0123456789", start + kDescriptors.size()), message.size());
    const fs::path link = message.substr(start, end - start);
    std::error_code error;
    const fs::path target = fs::read_symlink(link, error);
    readable.append(message.substr(0, start)).append(error ? link.string() : target.string());
    message.remove_prefix(end);
  }
  return readable.append(message);
}

absl::Status SystemError(std::string_view doing, const fs::path& path, int error) {
  return absl::UnavailableError(fmt::format("can't {} {}: {}", doing,
                                            WithReadablePaths(path.string()),
                                            std::generic_category().message(error)));
}

std::optional<FileId> FileId::Of(const fs::path& path) {
  // Ask for no timestamp. Once one has been read, Linux records the file's next write with a finer
  // one, which costs the next sync an extra trip to the disk.
  struct statx facts {};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO, &facts) != 0) return std::nullopt;
  return FileId{makedev(facts.stx_dev_major, facts.stx_dev_minor), facts.stx_ino};
}

bool FileId::IsGoneFrom(const fs::path& path) const {
  const std::optional<FileId> found = Of(path);
  if (!found) return errno == ENOENT || errno == ENOTDIR || errno == ESTALE;
  return found->device != device || found->inode != inode;
}

absl::StatusOr<FolderLock> FolderLock::Take(const fs::path& path, std::string_view what,
                                            bool create) {
  if (path.empty())
    return absl::InvalidArgumentError(fmt::format("the {}'s folder has no name", what));
  if (create && !Exists(path)) {
    std::error_code error;
    fs::create_directories(path, error);
    if (!error) fs::permissions(path, fs::perms::owner_all, error);
    if (error) return SystemError("create", path, error.value());
  }
  FolderLock lock(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock.file_ >= 0 && flock(lock.file_, LOCK_EX | LOCK_NB) == 0) {
    RETURN_IF_ERROR(lock.Locate(path));
    return lock;
  }
  switch (errno) {
    case ENOENT:
      return absl::NotFoundError(fmt::format("there is no {} in {}", what, path.string()));
    case ENOTDIR:
      return absl::InvalidArgumentError(fmt::format("{} is not a folder", path.string()));
    case EWOULDBLOCK:
      return absl::FailedPreconditionError(
          fmt::format("{} is already in use by a running hotledger", path.string()));
    default:
      return SystemError("open", path, errno);
  }
}

absl::Status FolderLock::Locate(const fs::path& path) {
  struct stat facts {};
  if (fstat(file_, &facts) != 0) return SystemError("open", path, errno);
  id_ = {facts.st_dev, facts.st_ino};
  std::error_code error;
  location_ = fs::canonical(path, error);
  if (error) return SystemError("find", path, error.value());
  path_ = fmt::format("{}{}", kDescriptors, file_);
  if (!Exists(path_)) path_ = location_;
  return absl::OkStatus();
}

absl::Status FolderLock::CheckInPlace() const {
  if (!id_.IsGoneFrom(location_)) return absl::OkStatus();
  return absl::NotFoundError(
      fmt::format("{} was deleted or moved while it was in use", location_.string()));
}

FolderLock::FolderLock(FolderLock&& other) noexcept
    : file_(std::exchange(other.file_, -1)),
      id_(other.id_),
      path_(std::move(other.path_)),
      location_(std::move(other.location_)) {}

FolderLock::~FolderLock() {
  if (file_ < 0) return;
  // Closing would not be enough: a child process that is starting may hold a copy of the
  // descriptor.
  flock(file_, LOCK_UN);
  close(file_);
}

absl::Status Label::Read(rocksdb::Env& env, const fs::path& path) const {
  std::string text;
  RETURN_IF_ERROR(
      FromRocks(rocksdb::ReadFileToString(&env, path, &text), "reading " + path.string()));
  return Parse(text, WithReadablePaths(path.string()));
}

absl::Status Label::Write(rocksdb::Env& env, const fs::path& path) const {
  return FromRocks(rocksdb::WriteStringToFile(&env, Text(), path, /*should_sync=*/true),
                   "writing " + path.string());
}

absl::Status CheckTestClock(std::optional<Time> wanted, std::optional<Time> has,
                            std::string_view holder) {
  if (!wanted) return absl::OkStatus();
  if (*wanted < Time{} || *wanted >= std::chrono::sys_days(std::chrono::year(9000) / 1 / 1)) {
    return absl::InvalidArgumentError("a test clock must start in a year from 1970 to 8999");
  }
  if (has) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("{} holds a ledger that runs on the real clock; only a new ledger can be given "
                  "a test clock",
                  holder));
}

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

absl::Status CheckEmpty(const fs::path& path, std::string_view what) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    if (entry.path().filename() == "lost+found") continue;
    return absl::InvalidArgumentError(fmt::format("{} is not a {}, and is not empty: it holds {}",
                                                  WithReadablePaths(path.string()), what,
                                                  entry.path().filename().string()));
  }
  return error ? SystemError("list", path, error.value()) : absl::OkStatus();
}

absl::Status RemoveAll(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  return error ? SystemError("remove", path, error.value()) : absl::OkStatus();
}

absl::Status SyncFolder(rocksdb::Env& env, const fs::path& path) {
  std::unique_ptr<rocksdb::Directory> directory;
  rocksdb::Status status = env.NewDirectory(path, &directory);
  if (status.ok()) status = directory->Fsync();
  return FromRocks(status, "syncing " + path.string());
}

absl::Status SyncUpwards(rocksdb::Env& env, const fs::path& path) {
  std::error_code error;
  fs::path folder = fs::canonical(path, error);
  if (error) return SystemError("find", path, error.value());
  do {
    RETURN_IF_ERROR(SyncFolder(env, folder));
    if (folder == folder.root_path()) break;
    folder = folder.parent_path();
  } while (access(folder.c_str(), W_OK | R_OK) == 0);
  return absl::OkStatus();
}

absl::Status Publish(rocksdb::Env& env, const fs::path& from, const fs::path& to) {
  RETURN_IF_ERROR(SyncFolder(env, to.parent_path()));
  RETURN_IF_ERROR(FromRocks(env.RenameFile(from, to), "renaming " + from.string()));
  return SyncUpwards(env, to.parent_path());
}

}  // namespace hotledger
