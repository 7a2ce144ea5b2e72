// A ledger's folder: its lock, its label, and whether it is still there and can be written.

#ifndef STORAGE_FOLDER_H_
#define STORAGE_FOLDER_H_

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>

#include "engine/store.h"
#include "storage/files.h"
#include "storage/rocksdb/halting_files.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {

// Holds the folder's lock for as long as it lives. The const methods are thread-safe, except that
// identity() must not overlap a call that rewrites the label.
class Folder {
 public:
  // Opens an existing ledger's folder without changing it. With `options.create`, it also accepts a
  // missing or empty folder, which is then is_new().
  static absl::StatusOr<std::shared_ptr<Folder>> Open(const std::filesystem::path& path,
                                                      const StoreOptions& options);

  // Accepts only a missing or empty folder, or one whose restore was interrupted.
  static absl::StatusOr<std::shared_ptr<Folder>> ForRestore(const std::filesystem::path& path,
                                                            const Identity& original);

  HaltingFiles& files() const { return files_; }
  rocksdb::Env& env() const { return files_.env(); }
  const Identity& identity() const { return identity_; }

  // These paths follow the folder if it is moved: see FolderLock::path.
  const std::filesystem::path& path() const { return lock_.path(); }
  std::string journal_path() const { return path() / "journal"; }
  std::string head_path() const { return path() / "HEAD"; }
  std::string new_head_path() const { return path() / "HEAD.new"; }
  std::string history_path() const { return path() / "history"; }
  std::string derived_path() const { return path() / "derived"; }

  // A new folder becomes a ledger only when it is published, so a crash never leaves half a ledger.
  bool is_new() const { return !unpublished_label_.empty(); }
  absl::Status Publish();

  // Durably turns the folder into one whose creation was interrupted, so that the next creation
  // deletes the ledger and keeps the other files. Its store must be closed.
  absl::Status Unpublish() const;

  // Draws a new history id. Call it when seqs that were once acknowledged may be used again.
  absl::Status StartNewHistory();

  // Durably marks an older ledger as being of this build's format, which older builds refuse.
  absl::Status RaiseFormat();

  // The disk's free space, less what the databases need for themselves. It may be negative.
  int64_t SpareBytes() const;

  // Fails, with the reason, if the disk has no spare bytes or refuses a small trial write.
  absl::Status CheckWritable() const;

  // Fails with kNotFound, and halts files(), if the folder or one of its parts has been deleted,
  // moved or replaced. It also fails if files() has halted for another reason.
  absl::Status CheckInPlace() const;

  // The same for the journal's write-ahead log alone. This costs one system call.
  absl::Status CheckWalInPlace() const;

 private:
  Folder(rocksdb::Env* env, FolderLock lock);

  Label label();
  absl::Status RewriteLabel();
  absl::Status Claim(std::string_view label_name, const Identity& identity);
  absl::Status FindMissingPart() const;

  const FolderLock lock_;
  const std::filesystem::path journal_location_;
  rocksdb::Env& base_env_;  // A failure through this one halts nothing.
  mutable HaltingFiles files_;
  Identity identity_;
  std::filesystem::path unpublished_label_;
  mutable std::atomic<unsigned> parts_seen_ = 0;  // A bit for each part that a check has found.
};

}  // namespace hotledger

#endif  // STORAGE_FOLDER_H_
