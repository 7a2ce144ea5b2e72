#include "storage/folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "engine/base/check.h"
#include "engine/base/random_word.h"

namespace hotledger {
namespace {

constexpr std::string_view kLabel = "LEDGER";
constexpr std::string_view kCreatingLabel = "LEDGER.creating";
constexpr std::string_view kRestoringLabel = "LEDGER.restoring";

// The space that the databases need to flush every memtable and start the next write-ahead log.
constexpr int64_t kDatabaseBytes = int64_t{192} << 20;

}  // namespace

absl::StatusOr<std::shared_ptr<Folder>> Folder::Open(const std::filesystem::path& path,
                                                     const StoreOptions& options) {
  // Reject a time that is out of range before a folder is created for it.
  RETURN_IF_ERROR(CheckTestClock(options.test_clock, options.test_clock, ""));
  ASSIGN_OR_RETURN(FolderLock lock, FolderLock::Take(path, "ledger", options.create));
  std::shared_ptr<Folder> folder(new Folder(options.env, std::move(lock)));
  if (Exists(folder->path() / kLabel)) {
    RETURN_IF_ERROR(folder->label().Read(folder->env(), folder->path() / kLabel));
    RETURN_IF_ERROR(
        CheckTestClock(options.test_clock, folder->identity_.test_clock, path.string()));
    return folder;
  }
  if (Exists(folder->path() / kRestoringLabel)) {
    return absl::FailedPreconditionError(fmt::format(
        "a restore into {} did not finish; run it again, or delete the folder", path.string()));
  }
  if (!Exists(folder->path() / kCreatingLabel)) {
    if (Exists(folder->journal_path()) && Exists(folder->head_path())) {
      return absl::DataLossError(fmt::format("{} is missing", (path / kLabel).string()));
    }
    RETURN_IF_ERROR(CheckEmpty(folder->path(), "ledger"));
  }
  if (!options.create)
    return absl::NotFoundError(fmt::format("there is no ledger in {}", path.string()));
  RETURN_IF_ERROR(folder->Claim(
      kCreatingLabel,
      options.identity.value_or(Identity{
          .ledger = RandomWord(), .history = RandomWord(), .test_clock = options.test_clock})));
  return folder;
}

absl::StatusOr<std::shared_ptr<Folder>> Folder::ForRestore(const std::filesystem::path& path,
                                                           const Identity& original) {
  ASSIGN_OR_RETURN(FolderLock lock, FolderLock::Take(path, "ledger", /*create=*/true));
  std::shared_ptr<Folder> folder(new Folder(nullptr, std::move(lock)));
  if (Exists(folder->path() / kLabel)) {
    return absl::InvalidArgumentError(fmt::format(
        "{} holds a ledger, which a restore never overwrites; name a new folder", path.string()));
  }
  if (!Exists(folder->path() / kRestoringLabel))
    RETURN_IF_ERROR(CheckEmpty(folder->path(), "ledger"));
  RETURN_IF_ERROR(folder->Claim(
      kRestoringLabel,
      {.ledger = original.ledger, .history = RandomWord(), .test_clock = original.test_clock}));
  return folder;
}

Folder::Folder(rocksdb::Env* env, FolderLock lock)
    : lock_(std::move(lock)),
      journal_location_(lock_.location() / "journal"),
      base_env_(env != nullptr ? *env : *rocksdb::Env::Default()),
      files_(base_env_) {}

Label Folder::label() {
  return {"ledger",
          {{"ledger", &identity_.ledger},
           {"history", &identity_.history},
           {"seed", &identity_.hash_seed}},
          &identity_.format,
          &identity_.test_clock};
}

absl::Status Folder::Claim(std::string_view label_name, const Identity& identity) {
  identity_ = {identity.ledger, identity.history, /*hash_seed=*/RandomWord(), identity.test_clock};
  unpublished_label_ = path() / label_name;
  // Files left by an interrupted attempt were never served, so they can be deleted.
  RETURN_IF_ERROR(RemoveAll(journal_path()));
  RETURN_IF_ERROR(RemoveAll(history_path()));
  RETURN_IF_ERROR(RemoveAll(derived_path()));
  RETURN_IF_ERROR(RemoveAll(head_path()));
  RETURN_IF_ERROR(label().Write(env(), unpublished_label_));
  return SyncFolder(env(), path());
}

absl::Status Folder::StartNewHistory() {
  identity_.history = RandomWord();
  return RewriteLabel();
}

absl::Status Folder::RaiseFormat() {
  if (std::exchange(identity_.format, kFormatVersion) == kFormatVersion) return absl::OkStatus();
  return RewriteLabel();
}

absl::Status Folder::RewriteLabel() {
  const std::filesystem::path renewed = path() / "LEDGER.renewed";
  RETURN_IF_ERROR(label().Write(env(), renewed));
  return hotledger::Publish(env(), renewed, path() / kLabel);
}

absl::Status Folder::Publish() {
  RETURN_IF_ERROR(CheckInPlace());
  return hotledger::Publish(env(), std::exchange(unpublished_label_, {}), path() / kLabel);
}

absl::Status Folder::Unpublish() const {
  return hotledger::Publish(env(), path() / kLabel, path() / kCreatingLabel);
}

int64_t Folder::SpareBytes() const {
  uint64_t free = 0;
  // If the disk won't report its free space, the next write will find out.
  if (!base_env_.GetFreeSpace(path(), &free).ok()) return INT64_MAX;
  return static_cast<int64_t>(std::min<uint64_t>(free, INT64_MAX)) - kDatabaseBytes;
}

absl::Status Folder::CheckWritable() const {
  if (const int64_t spare = SpareBytes(); spare < 0) {
    return absl::ResourceExhaustedError(fmt::format("the disk of {} has only {} MB free",
                                                    lock_.location().string(),
                                                    (spare + kDatabaseBytes) / 1'000'000));
  }
  // Only a real write meets all of a read-only mount, permissions, quotas and a lack of inodes.
  const std::string trial = path() / "TRIAL";
  const rocksdb::Status status =
      rocksdb::WriteStringToFile(&base_env_, std::string(4096, '\0'), trial);
  if (status.ok()) {
    base_env_.DeleteFile(trial).PermitUncheckedError();
    return absl::OkStatus();
  }
  return absl::UnavailableError(WithReadablePaths(
      fmt::format("{} can't be written ({})", path().string(), status.ToString())));
}

absl::Status Folder::FindMissingPart() const {
  static constexpr std::array<std::string_view, 6> kParts = {
      kLabel, "HEAD", "journal/CURRENT", "derived/CURRENT", "history/segments", "history/BASE"};
  RETURN_IF_ERROR(lock_.CheckInPlace());
  const auto missing = [&](std::string_view part) {
    return absl::NotFoundError(fmt::format("{} was deleted or moved from {} while it was in use",
                                           part, lock_.location().string()));
  };
  if (files_.WalIsGoneFrom(journal_location_)) return missing("the journal's write-ahead log");
  for (size_t part = 0; part < kParts.size(); ++part) {
    const bool seen_before = (parts_seen_ & 1U << part) != 0;
    if (Exists(path() / kParts.at(part))) {
      parts_seen_ |= 1U << part;
    } else if (seen_before) {
      return missing(kParts.at(part));
    }
  }
  return absl::OkStatus();
}

absl::Status Folder::CheckInPlace() const {
  absl::Status status = FindMissingPart();
  if (status.ok()) return files_.failure();
  files_.Halt(status);
  return status;
}

absl::Status Folder::CheckWalInPlace() const {
  return files_.WalIsGoneFrom(journal_location_) ? CheckInPlace() : absl::OkStatus();
}

}  // namespace hotledger
