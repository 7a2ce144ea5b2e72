// A ledger's folder: who may use it, whether it is a ledger, and of which format.

#ifndef STORAGE_FOLDER_H_
#define STORAGE_FOLDER_H_

#include <filesystem>
#include <optional>
#include <string>

#include "engine/store.h"
#include "storage/files.h"
#include "storage/rocksdb/halting_files.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {

// Has the folder to itself for as long as it lives.
class Folder {
 public:
  // With `options.create`, a missing or empty folder is taken too, and is_new().
  static absl::StatusOr<Folder> Open(rocksdb::Env& env, const std::filesystem::path& path,
                                     const StoreOptions& options);

  // Takes only a missing or empty folder, or one whose restore was interrupted.
  static absl::StatusOr<Folder> ForRestore(rocksdb::Env& env, const std::filesystem::path& path,
                                           const Identity& original);

  const HaltingFiles& files() const { return files_; }
  rocksdb::Env& env() const { return files_.env(); }
  const Identity& identity() const { return identity_; }
  const std::filesystem::path& path() const { return path_; }
  std::string journal_path() const { return path_ / "journal"; }
  std::string head_path() const { return path_ / "HEAD"; }
  std::string derived_path() const { return path_ / "derived"; }

  // A new folder becomes a ledger only once it is published, so a crash never leaves half of one.
  bool is_new() const { return !unpublished_label_.empty(); }
  absl::Status Publish() const;

  // For when seqs may come to be used again.
  absl::Status StartNewHistory();

  // Durably marks an older ledger as being of this build's format, which older builds refuse.
  absl::Status RaiseFormat();

 private:
  Folder(rocksdb::Env& env, const std::filesystem::path& path, FolderLock lock);

  Label label();
  absl::Status RewriteLabel();
  absl::Status Claim(std::string_view label_name, const Identity& identity);

  HaltingFiles files_;
  std::filesystem::path path_;
  FolderLock lock_;
  Identity identity_;
  std::filesystem::path unpublished_label_;
};

}  // namespace hotledger

#endif  // STORAGE_FOLDER_H_
