#include "storage/archive/folder_objects.h"

#include <fmt/core.h>
#include <rocksdb/env.h>

#include <algorithm>
#include <utility>

#include "engine/base/check.h"
#include "engine/base/random_word.h"
#include "storage/files.h"

namespace hotledger {
namespace {

constexpr std::string_view kPartial = ".partial-";

bool IsMissing(const rocksdb::Status& status) {
  return status.IsPathNotFound() || status.IsNotFound();
}

// Converts a status to the codes that ObjectStore promises, but never to kNotFound.
absl::Status ObjectError(const rocksdb::Status& status, std::string_view doing,
                         const std::string& path) {
  if (status.ok()) return absl::OkStatus();
  return {
      status.IsNoSpace() ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kUnavailable,
      WithReadablePaths(fmt::format("can't {} {}: {}", doing, path, status.ToString()))};
}

absl::Status SyncObjectFolder(rocksdb::Env& env, const std::string& path) {
  const absl::Status status = SyncFolder(env, path);
  return status.ok() ? status : absl::UnavailableError(status.message());
}

// A copy may share the journal's disk, where a sync would wait for all that was written at once. It
// is also seldom read, and would push the node's own files out of the page cache.
rocksdb::Status AppendInPieces(rocksdb::WritableFile& file, std::string_view bytes) {
  constexpr size_t kPieceBytes = 512 << 10;
  size_t at = 0;
  for (; bytes.size() - at > kPieceBytes; at += kPieceBytes) {
    rocksdb::Status status = file.Append(bytes.substr(at, kPieceBytes));
    if (status.ok()) status = file.RangeSync(at, kPieceBytes);
    if (!status.ok()) return status;
    if (at > 0) file.InvalidateCache(at - kPieceBytes, kPieceBytes).PermitUncheckedError();
  }
  return file.Append(bytes.substr(at));
}

std::string_view FolderOf(std::string_view name) { return name.substr(0, name.rfind('/') + 1); }

}  // namespace

absl::StatusOr<std::shared_ptr<ObjectStore>> OpenFolderObjects(const std::filesystem::path& path,
                                                               bool create) {
  if (path.empty()) return absl::InvalidArgumentError("the folder has no name");
  rocksdb::Env& env = *rocksdb::Env::Default();
  std::error_code error;
  if (Exists(path) && !std::filesystem::is_directory(path, error)) {
    return absl::InvalidArgumentError(fmt::format("{} is not a folder", path.string()));
  }
  if (create && !Exists(path)) {
    std::filesystem::create_directories(path, error);
    if (!error) std::filesystem::permissions(path, std::filesystem::perms::owner_all, error);
    if (error) return SystemError("create", path, error.value());
    RETURN_IF_ERROR(SyncUpwards(env, path));
  }
  return std::make_shared<FolderObjects>(env, path, FolderObjects::Use::kCopy);
}

FolderObjects::FolderObjects(rocksdb::Env& env, std::filesystem::path path, Use use)
    : env_(env),
      path_(path.has_filename() ? std::move(path) : path.parent_path()),
      use_(use),
      partial_prefix_(fmt::format("{}{:016x}-", kPartial, RandomWord())) {}

std::string FolderObjects::location() const { return WithReadablePaths(path_.string()); }

std::string FolderObjects::PathOf(std::string_view name) const {
  if (name.ends_with('/')) name.remove_suffix(1);
  return name.empty() ? path_ : path_ / name;
}

// Call it when a file is missing, to tell that from the whole folder being away.
absl::Status FolderObjects::CheckPresent() const {
  if (use_ == Use::kOwnHistory || Exists(path_)) return absl::OkStatus();
  return absl::UnavailableError(fmt::format("the folder {} is missing", location()));
}

absl::StatusOr<std::vector<std::string>> FolderObjects::FilesIn(std::string_view folder) const {
  // Env::GetChildren would take a folder that may not be read for a missing one.
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator at(PathOf(folder), error), end; !error && at != end;
       at.increment(error)) {
    if (std::error_code gone; at->is_regular_file(gone)) names.push_back(at->path().filename());
  }
  if (error == std::errc::no_such_file_or_directory) {
    RETURN_IF_ERROR(CheckPresent());
  } else if (error) {
    return SystemError("list", PathOf(folder), error.value());
  }
  return names;
}

absl::Status FolderObjects::Recover(std::string_view folder) {
  if (!Exists(PathOf(folder))) return CheckPresent();
  ASSIGN_OR_RETURN(const std::vector<std::string> files, FilesIn(folder));
  for (const std::string& file : files) {
    // If another process is still writing the file, its Put fails and is tried again.
    if (file.starts_with(kPartial) && !file.starts_with(partial_prefix_)) {
      RETURN_IF_ERROR(Delete(std::string(folder) + file));
    }
  }
  return SyncObjectFolder(env_, PathOf(folder));
}

absl::Status FolderObjects::Prepare(std::string_view folder) {
  const MutexLock lock(mutex_);
  if (prepared_.contains(folder) && Exists(PathOf(folder))) return absl::OkStatus();
  RETURN_IF_ERROR(CheckPresent());
  if (use_ == Use::kOwnHistory) {
    RETURN_IF_ERROR(ObjectError(env_.CreateDirIfMissing(path_), "create", path_));
    RETURN_IF_ERROR(SyncObjectFolder(env_, path_.parent_path()));
  }
  if (!folder.empty()) {
    RETURN_IF_ERROR(ObjectError(env_.CreateDirIfMissing(PathOf(folder)), "create", PathOf(folder)));
    RETURN_IF_ERROR(SyncObjectFolder(env_, path_));
  }
  RETURN_IF_ERROR(Recover(folder));
  prepared_.emplace(folder);
  return absl::OkStatus();
}

absl::Status FolderObjects::Put(std::string_view name, std::string_view bytes) {
  const std::string_view folder = FolderOf(name);
  RETURN_IF_ERROR(Prepare(folder));
  const std::string partial =
      PathOf(fmt::format("{}{}{:016x}", folder, partial_prefix_, RandomWord()));
  std::unique_ptr<rocksdb::WritableFile> file;
  rocksdb::EnvOptions options;
  options.strict_bytes_per_sync = use_ == Use::kCopy;  // RangeSync then waits for the one before.
  rocksdb::Status status = env_.NewWritableFile(partial, &file, options);
  if (status.ok()) status = use_ == Use::kCopy ? AppendInPieces(*file, bytes) : file->Append(bytes);
  if (status.ok()) status = file->Sync();
  if (status.ok() && use_ == Use::kCopy) file->InvalidateCache(0, 0).PermitUncheckedError();
  if (status.ok()) status = file->Close();
  if (status.ok()) status = env_.RenameFile(partial, PathOf(name));
  if (status.ok()) return SyncObjectFolder(env_, PathOf(folder));
  env_.DeleteFile(partial).PermitUncheckedError();
  return ObjectError(status, "write", PathOf(name));
}

absl::StatusOr<std::string> FolderObjects::Get(std::string_view name, int64_t offset,
                                               int64_t length) {
  const std::string path = PathOf(name);
  std::string bytes;
  uint64_t size = 0;
  std::unique_ptr<rocksdb::RandomAccessFile> file;
  rocksdb::Status status = env_.GetFileSize(path, &size);
  if (status.ok()) status = env_.NewRandomAccessFile(path, &file, {});
  if (status.ok()) {
    const int64_t left = std::max<int64_t>(static_cast<int64_t>(size) - offset, 0);
    bytes.resize(static_cast<size_t>(std::min(length, left)));
    if (bytes.empty()) return bytes;  // RocksDB fails a read of nothing, with a stale errno.
    rocksdb::Slice read;
    status = file->Read(static_cast<uint64_t>(offset), bytes.size(), &read, bytes.data());
    // The I/O pacer frees a deleted file by cutting it shorter, even while it is being read.
    if (status.ok() && read.size() < bytes.size()) status = env_.FileExists(path);
    bytes.resize(read.size());
  }
  if (status.ok()) return bytes;
  if (!IsMissing(status)) return ObjectError(status, "read", path);
  RETURN_IF_ERROR(CheckPresent());
  return absl::NotFoundError(fmt::format("{} is missing", WithReadablePaths(path)));
}

absl::StatusOr<std::vector<ObjectInfo>> FolderObjects::List(std::string_view folder,
                                                            std::string_view after, size_t limit) {
  ASSIGN_OR_RETURN(std::vector<std::string> names, FilesIn(folder));
  std::erase_if(names, [](const std::string& name) { return name.starts_with(kPartial); });
  for (std::string& name : names) name.insert(0, folder);
  std::erase_if(names, [&](const std::string& name) { return name <= after; });
  std::sort(names.begin(), names.end());
  std::vector<ObjectInfo> objects;
  for (std::string& name : names) {
    if (objects.size() == limit) break;
    uint64_t size = 0;
    const rocksdb::Status status = env_.GetFileSize(PathOf(name), &size);
    if (IsMissing(status)) continue;
    RETURN_IF_ERROR(ObjectError(status, "examine", PathOf(name)));
    objects.push_back({std::move(name), static_cast<int64_t>(size)});
  }
  return objects;
}

absl::Status FolderObjects::Delete(std::string_view name) {
  const rocksdb::Status status = env_.DeleteFile(PathOf(name));
  return IsMissing(status) ? CheckPresent() : ObjectError(status, "delete", PathOf(name));
}

}  // namespace hotledger
