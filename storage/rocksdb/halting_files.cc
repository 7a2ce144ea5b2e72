#include "storage/rocksdb/halting_files.h"

#include <rocksdb/file_system.h>

#include <atomic>
#include <filesystem>
#include <mutex>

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

  IOStatus failure() const { return halted_ ? failure_ : IOStatus::OK(); }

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
    // Every write to the journal's WAL is synced.
    const bool journal_wal =
        path.ends_with(".log") && std::filesystem::path(path).parent_path().filename() == "journal";
    const auto create = [&] {
      if (journal_wal) return NewDirectWal(*target(), path, options, pacer_, file);
      IOStatus status = target()->NewWritableFile(path, options, file, debug);
      if (status.ok()) pacer_.Pace(*file);
      return status;
    };
    return Wrap<Writable>(Change(create), *file);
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
    return halted_ ? failure_ : Note(operation());
  }

  // RocksDB looks for files that need not exist, and reports by itself those that must.
  IOStatus Note(IOStatus status) {
    if (status.ok() || status.IsPathNotFound()) return status;
    std::call_once(first_failure_, [&] {
      failure_ = status;
      halted_ = true;
    });
    return status;
  }

  IoPacer pacer_;
  std::once_flag first_failure_;
  IOStatus failure_;
  std::atomic<bool> halted_ = false;
};

HaltingFiles::HaltingFiles(rocksdb::Env& base)
    : system_(std::make_shared<System>(base.GetFileSystem())),
      env_(EnvWith(system_, base.GetSystemClock())) {}

absl::Status HaltingFiles::failure() const {
  const IOStatus status = system_->failure();
  return status.ok() ? absl::OkStatus()
                     : absl::UnavailableError("the disk failed: " + status.ToString());
}

}  // namespace hotledger
