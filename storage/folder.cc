#include "storage/folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <random>
#include <system_error>

#include "engine/check.h"
#include "engine/format/hash.h"
#include "storage/rocks.h"

namespace hotledger {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLabel = "LEDGER";
constexpr const char* kUnpublishedLabel = "LEDGER.new";

std::string LabelText(const Identity& identity) {
  const std::string text =
      fmt::format("hotledger format {}\nledger {:016x}\nhistory {:016x}\nseed {:016x}\n",
                  kFormatVersion, identity.ledger, identity.history, identity.hash_seed);
  return text + fmt::format("checksum {:016x}\n", Hash(text));
}

uint64_t RandomWord() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

absl::Status SystemError(std::string_view doing, const fs::path& path, int error) {
  return absl::UnavailableError(
      fmt::format("can't {} {}: {}", doing, path.string(), std::generic_category().message(error)));
}

absl::Status NoLedger(const fs::path& path) {
  return absl::NotFoundError(fmt::format("there is no ledger in {}", path.string()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Folder>> Folder::Open(rocksdb::Env& env, const fs::path& path,
                                                     bool create) {
  if (path.empty()) return absl::InvalidArgumentError("the ledger's folder has no name");
  std::error_code error;
  if (create && !fs::exists(path, error)) {
    fs::create_directories(path, error);
    if (error) return SystemError("create", path, error.value());
    fs::permissions(path, fs::perms::owner_all, error);
  }
  // RocksDB opens files for as long as it runs, and the program may change its directory.
  std::unique_ptr<Folder> folder(new Folder(env, fs::absolute(path, error).lexically_normal()));
  RETURN_IF_ERROR(folder->Lock());
  if (fs::exists(path / kLabel, error)) {
    RETURN_IF_ERROR(folder->ReadLabel());
    return folder;
  }
  if (!fs::exists(path / kUnpublishedLabel, error)) {
    if (fs::exists(folder->journal_path(), error) && fs::exists(folder->head_path(), error)) {
      return absl::DataLossError(fmt::format("{} is missing", (path / kLabel).string()));
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
      if (entry.path().filename() == "lost+found") continue;
      return absl::InvalidArgumentError(fmt::format(
          "{} is not a ledger: it holds other files, such as {}; name a new or empty folder",
          path.string(), entry.path().filename().string()));
    }
    if (error) return SystemError("list", path, error.value());
  }
  if (!create) return NoLedger(path);
  RETURN_IF_ERROR(folder->Claim());
  return folder;
}

Folder::~Folder() {
  if (lock_ >= 0) close(lock_);
}

// On the folder itself, so that one which is refused is left as it was.
absl::Status Folder::Lock() {
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ < 0 && errno == ENOENT) return NoLedger(path_);
  if (lock_ < 0 && errno == ENOTDIR) {
    return absl::InvalidArgumentError(fmt::format("{} is not a folder", path_.string()));
  }
  if (lock_ < 0) return SystemError("open", path_, errno);
  if (flock(lock_, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
  if (errno != EWOULDBLOCK) return SystemError("lock", path_, errno);
  return absl::FailedPreconditionError(
      fmt::format("the ledger in {} is already in use; if a daemon serves it, connect to that",
                  path_.string()));
}

absl::Status Folder::ReadLabel() {
  const std::string path = path_ / kLabel;
  std::string text;
  RETURN_IF_ERROR(FromRocks(rocksdb::ReadFileToString(&env_, path, &text), "reading " + path));
  int version = 0;
  // NOLINTNEXTLINE(cert-err34-c): whatever it misreads fails the comparison below.
  std::sscanf(text.c_str(),
              "hotledger format %9d ledger %" SCNx64 " history %" SCNx64 " seed %" SCNx64, &version,
              &identity_.ledger, &identity_.history, &identity_.hash_seed);
  if (version > kFormatVersion) {
    return absl::FailedPreconditionError(
        fmt::format("{} says format {}, which is newer than this hotledger's {}; upgrade hotledger",
                    path, version, kFormatVersion));
  }
  if (text != LabelText(identity_)) return absl::DataLossError(fmt::format("{} is damaged", path));
  return absl::OkStatus();
}

absl::Status Folder::Claim() {
  is_new_ = true;
  identity_ = {RandomWord(), RandomWord(), RandomWord()};
  RETURN_IF_ERROR(
      FromRocks(rocksdb::WriteStringToFile(&env_, LabelText(identity_), path_ / kUnpublishedLabel,
                                           /*should_sync=*/true),
                "creating the ledger"));
  RETURN_IF_ERROR(SyncDirectory(path_));
  // What an interrupted creation left was never served.
  for (const std::string& leftover : {journal_path(), derived_path()}) {
    std::error_code error;
    fs::remove_all(leftover, error);
    if (error) return SystemError("remove", leftover, error.value());
  }
  return absl::OkStatus();
}

absl::Status Folder::Publish() {
  RETURN_IF_ERROR(SyncDirectory(path_));
  RETURN_IF_ERROR(
      FromRocks(env_.RenameFile(path_ / kUnpublishedLabel, path_ / kLabel), "creating the ledger"));
  RETURN_IF_ERROR(SyncDirectory(path_));
  // The folder may be new too, and so may those above it. Ones that can't be read are not.
  for (fs::path above = path_.parent_path(); access(above.c_str(), W_OK | R_OK) == 0;
       above = above.parent_path()) {
    RETURN_IF_ERROR(SyncDirectory(above));
    if (above == above.root_path()) break;
  }
  return absl::OkStatus();
}

absl::Status Folder::SyncDirectory(const fs::path& path) {
  std::unique_ptr<rocksdb::Directory> directory;
  rocksdb::Status status = env_.NewDirectory(path, &directory);
  if (status.ok()) status = directory->Fsync();
  return FromRocks(status, "syncing " + path.string());
}

}  // namespace hotledger
