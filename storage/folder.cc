#include "storage/folder.h"

#include <fmt/core.h>

#include <system_error>

#include "engine/base/check.h"
#include "engine/base/random_word.h"

namespace hotledger {
namespace {

constexpr std::string_view kLabel = "LEDGER";
constexpr std::string_view kCreatingLabel = "LEDGER.creating";
constexpr std::string_view kRestoringLabel = "LEDGER.restoring";

}  // namespace

absl::StatusOr<Folder> Folder::Open(rocksdb::Env& env, const std::filesystem::path& path,
                                    const StoreOptions& options) {
  RETURN_IF_ERROR(CheckTestClock(options.test_clock, options.test_clock, ""));
  ASSIGN_OR_RETURN(FolderLock lock, FolderLock::Take(path, "ledger", options.create));
  Folder folder(env, path, std::move(lock));
  if (Exists(path / kLabel)) {
    RETURN_IF_ERROR(folder.label().Read(env, folder.path_ / kLabel));
    RETURN_IF_ERROR(CheckTestClock(options.test_clock, folder.identity_.test_clock, path.string()));
    RETURN_IF_ERROR(SyncUpwards(env, path));  // Its creator may have been killed before it did.
    return folder;
  }
  if (Exists(path / kRestoringLabel)) {
    return absl::FailedPreconditionError(fmt::format(
        "a restore into {} did not finish; run it again, or delete the folder", path.string()));
  }
  if (!Exists(path / kCreatingLabel)) {
    if (Exists(folder.journal_path()) && Exists(folder.head_path())) {
      return absl::DataLossError(fmt::format("{} is missing", (path / kLabel).string()));
    }
    RETURN_IF_ERROR(CheckEmpty(path, "ledger"));
  }
  if (!options.create)
    return absl::NotFoundError(fmt::format("there is no ledger in {}", path.string()));
  RETURN_IF_ERROR(folder.Claim(
      kCreatingLabel,
      options.identity.value_or(Identity{
          .ledger = RandomWord(), .history = RandomWord(), .test_clock = options.test_clock})));
  return folder;
}

absl::StatusOr<Folder> Folder::ForRestore(rocksdb::Env& env, const std::filesystem::path& path,
                                          const Identity& original) {
  ASSIGN_OR_RETURN(FolderLock lock, FolderLock::Take(path, "ledger", /*create=*/true));
  Folder folder(env, path, std::move(lock));
  if (Exists(path / kLabel)) {
    return absl::InvalidArgumentError(fmt::format(
        "{} holds a ledger, which a restore never overwrites; name a new folder", path.string()));
  }
  if (!Exists(path / kRestoringLabel)) RETURN_IF_ERROR(CheckEmpty(path, "ledger"));
  RETURN_IF_ERROR(folder.Claim(
      kRestoringLabel,
      {.ledger = original.ledger, .history = RandomWord(), .test_clock = original.test_clock}));
  return folder;
}

Folder::Folder(rocksdb::Env& env, const std::filesystem::path& path, FolderLock lock)
    : files_(env), lock_(std::move(lock)) {
  // RocksDB opens files for as long as it runs, and the program may change its directory.
  std::error_code ignored;
  path_ = std::filesystem::canonical(path, ignored);
}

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
  unpublished_label_ = path_ / label_name;
  // What an interrupted attempt left was never served.
  RETURN_IF_ERROR(RemoveAll(journal_path()));
  RETURN_IF_ERROR(RemoveAll(derived_path()));
  RETURN_IF_ERROR(RemoveAll(head_path()));
  return label().Write(env(), unpublished_label_);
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
  const std::filesystem::path renewed = path_ / "LEDGER.renewed";
  RETURN_IF_ERROR(label().Write(env(), renewed));
  return hotledger::Publish(env(), renewed, path_ / kLabel);
}

absl::Status Folder::Publish() const {
  return hotledger::Publish(env(), unpublished_label_, path_ / kLabel);
}

}  // namespace hotledger
