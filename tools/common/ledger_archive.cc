#include "tools/common/ledger_archive.h"

#include <fmt/core.h>

#include <filesystem>

#include "engine/base/check.h"
#include "engine/history/archive_label.h"
#include "storage/files.h"
#include "storage/small_files.h"
#include "tools/common/archive.h"

namespace hotledger {
namespace {

bool IsFolderName(const std::string& archive) {
  return !archive.empty() && archive.find("://") == std::string::npos;
}

// An absolute path without links, which ends with a slash. It need not exist.
std::string RealFolder(const std::string& path) {
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  const std::filesystem::path real = std::filesystem::weakly_canonical(absolute, error);
  return (error ? absolute : real) / "";
}

std::filesystem::path ArchiveNotePath(const std::string& data) {
  return std::filesystem::path(data) / "ARCHIVE";
}

// Links are not followed here, as they may lead to the disk that is away.
std::string ArchiveNoteText(const std::string& archive) {
  std::error_code error;
  return (std::filesystem::absolute(archive, error).lexically_normal() / "").string() + '\n';
}

bool HasUsed(const std::string& data, const std::string& archive) {
  return ReadSmallFile(ArchiveNotePath(data)).value_or(std::nullopt) == ArchiveNoteText(archive);
}

}  // namespace

absl::StatusOr<std::shared_ptr<ObjectStore>> OpenArchiveOf(const std::string& data,
                                                           const std::string& archive,
                                                           ArchiveUse use) {
  if (archive.empty()) return nullptr;
  if (IsFolderName(archive) && RealFolder(archive).starts_with(RealFolder(data))) {
    return absl::InvalidArgumentError(
        fmt::format("the archive {} is inside the ledger's folder, so both would be lost together; "
                    "put it on another disk or in S3",
                    archive));
  }
  const bool create = use != ArchiveUse::kExistingLedger && !HasUsed(data, archive);
  ASSIGN_OR_RETURN(std::shared_ptr<ObjectStore> objects, OpenObjects(archive, create));
  // Opening the store would refuse this too, but only after making a ledger, into whose folder
  // nothing could then be restored.
  if (use == ArchiveUse::kMayCreateLedger && (!Exists(data) || CheckEmpty(data, "ledger").ok()) &&
      ReadArchiveLabel(*objects).value_or(std::nullopt).has_value()) {
    return absl::InvalidArgumentError(fmt::format(
        "{0} holds no ledger, and {1} is the archive of one; bring that one back with "
        "`hotledger restore {1} --data {0}`, or give a new ledger an archive of its own",
        data, objects->location()));
  }
  return objects;
}

void NoteArchive(const std::string& data, const std::string& archive) {
  if (!IsFolderName(archive) || HasUsed(data, archive)) return;
  // A full or read-only disk must not stop the start, and the next start tries again.
  ReplaceSmallFile(ArchiveNotePath(data), ArchiveNoteText(archive)).IgnoreError();
}

}  // namespace hotledger
