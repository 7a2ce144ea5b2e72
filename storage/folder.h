// A ledger's folder: who may use it, whether it is a ledger, and of which format.

#ifndef STORAGE_FOLDER_H_
#define STORAGE_FOLDER_H_

#include <rocksdb/env.h>

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/store.h"

namespace hotledger {

inline constexpr int kFormatVersion = 1;

// Keeps every other process, and every other Folder, out for as long as it lives.
class Folder {
 public:
  // With `create`, a missing or empty folder is taken too, and is_new().
  static absl::StatusOr<std::unique_ptr<Folder>> Open(rocksdb::Env& env,
                                                      const std::filesystem::path& path,
                                                      bool create);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  rocksdb::Env& env() const { return env_; }
  const Identity& identity() const { return identity_; }
  std::string journal_path() const { return path_ / "journal"; }
  std::string head_path() const { return path_ / "HEAD"; }
  std::string derived_path() const { return path_ / "derived"; }

  // A new folder becomes a ledger only once it is published. Until then a crash leaves one that
  // can be created again.
  bool is_new() const { return is_new_; }
  absl::Status Publish();

 private:
  Folder(rocksdb::Env& env, std::filesystem::path path) : env_(env), path_(std::move(path)) {}

  absl::Status Lock();
  absl::Status ReadLabel();
  absl::Status Claim();
  absl::Status SyncDirectory(const std::filesystem::path& path);

  rocksdb::Env& env_;
  std::filesystem::path path_;
  int lock_ = -1;
  Identity identity_;
  bool is_new_ = false;
};

}  // namespace hotledger

#endif  // STORAGE_FOLDER_H_
