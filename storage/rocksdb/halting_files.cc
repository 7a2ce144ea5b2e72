#include "storage/rocksdb/halting_files.h"

#include <rocksdb/file_system.h>

#include <atomic>
#include <filesystem>
#include <mutex>
#include <optional>

#include "engine/base/mutex.h"
#include "storage/files.h"
#include "storage/rocksdb/direct_wal.h"

namespace hotledger {

using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

std::unique_ptr<rocksdb::Env> EnvWith(const std::shared_ptr<rocksdb::FileSystem>& files,
                                      const std::shared_ptr<rocksdb::SystemClock>& clock) {
  struct Composed : rocksdb::EnvWrapper {
    Composed(const std::shared_ptr<rocksdb::FileSystem>& system,
             const std::shared_ptr<rocksdb::SystemClock>& time)
        : EnvWrapper(rocksdb::NewCompositeEnv(system)) {
      file_system_ = system;
      system_clock_ = time;
    }
  };
  return std::make_unique<Composed>(files, clock);
}

class HaltingFiles::System final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "HaltingFiles"; }

  absl::Status failure() const { return halted_ ? failure_ : absl::OkStatus(); }

  // RocksDB gets `io_failure` from every later change, and the store's callers get `failure`.
  void Halt(const IOStatus& io_failure, const absl::Status& failure) {
    std::call_once(first_failure_, [&] {
      io_failure_ = io_failure;
      failure_ = failure;
      halted_ = true;
    });
  }

  // The lock is held throughout, so that the log can't be retired between the two steps.
  bool WalIsGoneFrom(const std::filesystem::path& journal_folder) const {
    const MutexLock lock(wal_mutex_);
    if (wal_path_.empty()) wal_path_ = journal_folder / wal_name_;
    return wal_id_ && wal_id_->IsGoneFrom(wal_path_);
  }

  IOStatus NewSequentialFile(const std::string& path, const FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    return Wrap<Sequential>(Note(target()->NewSequentialFile(path, options, file, debug)), *file);
  }
  IOStatus NewRandomAccessFile(const std::string& path, const FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* debug) override {
    return Wrap<Random>(Note(target()->NewRandomAccessFile(path, options, file, debug)), *file);
  }
  IOStatus NewWritableFile(const std::string& path, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    // The journal's write-ahead log is synced after every write, so it gets a file built for that.
    const bool journal_wal =
        path.ends_with(".log") && std::filesystem::path(path).parent_path().filename() == "journal";
    const auto create = [&] {
      if (journal_wal) return NewDirectWal(*target(), path, options, pacer_, file);
      IOStatus status = target()->NewWritableFile(path, options, file, debug);
      if (status.ok()) pacer_.Pace(*file);
      return status;
    };
    IOStatus status = Change(create);
    if (status.ok() && journal_wal) NoteWal(path);
    return Wrap<Writable>(std::move(status), *file);
  }
  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    return pacer_.Delete(
        path, [&] { return Change([&] { return target()->DeleteFile(path, options, debug); }); });
  }
  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    return Change([&] { return target()->RenameFile(from, to, options, debug); });
  }

 private:
  struct Sequential : rocksdb::FSSequentialFileOwnerWrapper {
    Sequential(std::unique_ptr<FSSequentialFile> file, System& owner)
        : FSSequentialFileOwnerWrapper(std::move(file)), system(owner) {}
    IOStatus Read(size_t size, const IOOptions& options, Slice* result, char* scratch,
                  IODebugContext* debug) override {
      return system.Note(target()->Read(size, options, result, scratch, debug));
    }
    System& system;
  };

  struct Random : rocksdb::FSRandomAccessFileOwnerWrapper {
    Random(std::unique_ptr<FSRandomAccessFile> file, System& owner)
        : FSRandomAccessFileOwnerWrapper(std::move(file)), system(owner) {}
    IOStatus Read(uint64_t offset, size_t size, const IOOptions& options, Slice* result,
                  char* scratch, IODebugContext* debug) const override {
      return system.Note(target()->Read(offset, size, options, result, scratch, debug));
    }
    System& system;
  };

  struct Writable : rocksdb::FSWritableFileOwnerWrapper {
    Writable(std::unique_ptr<FSWritableFile> file, System& owner)
        : FSWritableFileOwnerWrapper(std::move(file)), system(owner) {}
    IOStatus Append(const Slice& data, const IOOptions& options, IODebugContext* debug) override {
      return system.Change([&] { return target()->Append(data, options, debug); });
    }
    IOStatus Append(const Slice& data, const IOOptions& options,
                    const rocksdb::DataVerificationInfo& /*info*/, IODebugContext* debug) override {
      return Append(data, options, debug);
    }
    IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
      return system.Change([&] { return target()->Sync(options, debug); });
    }
    IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
      return system.Change([&] { return target()->Fsync(options, debug); });
    }
    System& system;
  };

  template <class Wrapper, class File>
  IOStatus Wrap(IOStatus status, std::unique_ptr<File>& file) {
    if (status.ok()) file = std::make_unique<Wrapper>(std::move(file), *this);
    return status;
  }

  template <class Operation>
  IOStatus Change(Operation operation) {
    return halted_ ? io_failure_ : Note(operation());
  }

  // A missing file does not halt: RocksDB looks for optional files, and reports required ones
  // itself.
  IOStatus Note(IOStatus status) {
    if (status.ok() || status.IsPathNotFound()) return status;
    Halt(status,
         absl::UnavailableError("the disk failed: " + WithReadablePaths(status.ToString())));
    return status;
  }

  void NoteWal(const std::filesystem::path& path) {
    const MutexLock lock(wal_mutex_);
    wal_name_ = path.filename();
    wal_path_.clear();
    wal_id_ = FileId::Of(path);
  }

  IoPacer pacer_;

  // The two failures are written once, before `halted_` is set.
  std::once_flag first_failure_;
  IOStatus io_failure_;
  absl::Status failure_;
  std::atomic<bool> halted_ = false;

  mutable Mutex wal_mutex_;
  std::filesystem::path wal_name_ ABSL_GUARDED_BY(wal_mutex_);
  // Every commit asks for this, always in the same folder.
  mutable std::filesystem::path wal_path_ ABSL_GUARDED_BY(wal_mutex_);
  std::optional<FileId> wal_id_ ABSL_GUARDED_BY(wal_mutex_);
};

HaltingFiles::HaltingFiles(rocksdb::Env& base)
    : system_(std::make_shared<System>(base.GetFileSystem())),
      env_(EnvWith(system_, base.GetSystemClock())) {}

void HaltingFiles::Halt(const absl::Status& why) {
  system_->Halt(IOStatus::IOError(std::string(why.message())), why);
}

absl::Status HaltingFiles::failure() const { return system_->failure(); }

bool HaltingFiles::WalIsGoneFrom(const std::filesystem::path& journal_folder) const {
  return system_->WalIsGoneFrom(journal_folder);
}

}  // namespace hotledger
