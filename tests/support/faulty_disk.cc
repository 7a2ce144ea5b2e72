#include "tests/support/faulty_disk.h"

#include <fcntl.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <rocksdb/system_clock.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>

#include "engine/base/check.h"
#include "storage/files.h"
#include "storage/rocksdb/halting_files.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {

using rocksdb::FileOptions;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;
using Debug = rocksdb::IODebugContext;

// RocksDB sleeps for a second after each error in the background.
struct HastyClock : rocksdb::SystemClockWrapper {
  HastyClock() : SystemClockWrapper(Default()) {}
  const char* Name() const override { return "HastyClock"; }
  void SleepForMicroseconds(int micros) override {
    target_->SleepForMicroseconds(std::min(micros, 1000));
  }
};

// A store reaches its folder through a descriptor, which is closed by the time of a restart.
std::string Lasting(const std::string& path) { return WithReadablePaths(path); }

// Syncs are only noted, never passed on, so that thousands of crashes take little time.
class FaultyDisk::Files final : public rocksdb::FileSystemWrapper {
 public:
  Files(Fault fault, std::string stash)
      : FileSystemWrapper(rocksdb::FileSystem::Default()),
        fault_(fault),
        stash_(std::move(stash)) {}

  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, Debug* debug) override {
    return Attempt(Step::kWrite, [&] {
      SetAside(Lasting(path));
      FileOptions cached = options;
      cached.use_direct_writes = false;
      IOStatus status = target()->NewWritableFile(path, cached, file, debug);
      if (status.ok()) {
        *file = std::make_unique<Writable>(*this, std::move(*file),
                                           written_.emplace_back(std::make_shared<Written>(path)));
      }
      return status;
    });
  }

  IOStatus NewRandomRWFile(const std::string& path, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* file, Debug* debug) override {
    return Attempt(Step::kRead, [&] {
      IOStatus status = target()->NewRandomRWFile(path, options, file, debug);
      if (status.ok())
        *file = std::make_unique<Overwritable>(*this, std::move(*file), Lasting(path));
      return status;
    });
  }

  IOStatus NewSequentialFile(const std::string& path, const FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             Debug* debug) override {
    IOStatus status = Attempt(
        Step::kRead, [&] { return target()->NewSequentialFile(path, options, file, debug); });
    if (status.ok()) *file = std::make_unique<Sequential>(*this, std::move(*file));
    return status;
  }

  IOStatus NewRandomAccessFile(const std::string& path, const FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               Debug* debug) override {
    IOStatus status = Attempt(
        Step::kRead, [&] { return target()->NewRandomAccessFile(path, options, file, debug); });
    if (status.ok()) *file = std::make_unique<Random>(*this, std::move(*file));
    return status;
  }

  IOStatus NewDirectory(const std::string& path, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        Debug* /*debug*/) override {
    *directory = std::make_unique<Directory>(*this, Lasting(path));
    return IOStatus::OK();
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options, Debug* debug) override {
    return Attempt(Step::kWrite, [&] {
      return SetAside(Lasting(path)) ? IOStatus::OK() : target()->DeleteFile(path, options, debug);
    });
  }

  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      Debug* debug) override {
    return Attempt(Step::kWrite, [&] {
      if (access(from.c_str(), F_OK) == 0) SetAside(Lasting(to), Lasting(from));
      return target()->RenameFile(from, to, options, debug);
    });
  }

  IOStatus LinkFile(const std::string& from, const std::string& to, const IOOptions& options,
                    Debug* debug) override {
    return Attempt(Step::kWrite, [&] {
      SetAside(Lasting(to));
      return target()->LinkFile(from, to, options, debug);
    });
  }

  IOStatus GetFreeSpace(const std::string& /*path*/, const IOOptions& /*options*/, uint64_t* free,
                        Debug* /*debug*/) override {
    *free = free_bytes;
    return IOStatus::OK();
  }

  // Without power, a store can't tidy up as it is destroyed. Otherwise this is an orderly stop.
  void Crash() { faulted = faulted || fault_ == Fault::kPowerCut; }

  void Restart(Dice& dice) {
    if (fault_ == Fault::kPowerCut) {
      for (const auto& file : written_) file->Tear(dice);
      for (auto& [folder, undos] : unsynced_) {
        for (size_t lost = dice.Below(undos.size() + 1); lost > 0; --lost, undos.pop_back())
          undos.back()();
      }
      overwrites_.resize(dice.Below(overwrites_.size() + 1));
      for (const auto& write : first_contents_) write();
      for (const auto& write : overwrites_) write();
    }
    written_.clear();
    unsynced_.clear();
    overwrites_.clear();
    first_contents_.clear();
    faulted = false;
    steps_left = 0;
  }

  std::atomic<bool> faulted = false;
  std::atomic<int64_t> steps_left = 0;
  std::atomic<uint64_t> free_bytes = UINT64_MAX;

 private:
  enum class Step { kRead, kWrite, kSync };

  // Tracks a written file by its descriptor, because the file may be renamed.
  struct Written {
    explicit Written(const std::string& path) : file(open(path.c_str(), O_RDWR | O_CLOEXEC)) {
      INVARIANT(file >= 0);
    }
    Written(const Written&) = delete;
    Written& operator=(const Written&) = delete;
    ~Written() { close(file); }

    // Each sector that was written over since the last sync may or may not have reached the disk.
    void Tear(Dice& dice) const {
      const bool none_landed = dice.Percent(30);
      for (const auto& [offset, before] : overwritten) {
        if (none_landed || dice.Percent(30))
          INVARIANT(pwrite(file, before.data(), before.size(), offset) > 0);
      }
      if (synced == size) return;
      const int64_t kept = dice.Among({synced, size, dice.Between(synced, size)});
      INVARIANT(ftruncate(file, kept) == 0);
      if (kept == synced || dice.Percent(50)) return;
      // The length reached the disk, but some of the bytes did not.
      const int64_t start = dice.Between(synced, kept - 1);
      std::string hole(static_cast<size_t>(dice.Between(1, kept - start)), '\0');
      if (dice.Percent(50))
        std::generate(hole.begin(), hole.end(), [&] { return static_cast<char>(dice.Word()); });
      INVARIANT(pwrite(file, hole.data(), hole.size(), start) > 0);
    }

    int file;
    int64_t size = 0;
    int64_t synced = 0;
    std::map<int64_t, std::string> overwritten;  // What each such sector held.
  };

  struct Writable : rocksdb::FSWritableFileOwnerWrapper {
    Writable(Files& owner, std::unique_ptr<FSWritableFile> file, std::shared_ptr<Written> state)
        : FSWritableFileOwnerWrapper(std::move(file)), files(owner), written(std::move(state)) {}

    IOStatus Append(const Slice& data, const IOOptions& options, Debug* debug) override {
      return files.Attempt(Step::kWrite, [&] {
        written->size += static_cast<int64_t>(data.size());
        return target()->Append(data, options, debug);
      });
    }
    IOStatus Append(const Slice& data, const IOOptions& options,
                    const rocksdb::DataVerificationInfo& /*info*/, Debug* debug) override {
      return Append(data, options, debug);
    }
    using FSWritableFileOwnerWrapper::PositionedAppend;
    IOStatus PositionedAppend(const Slice& data, uint64_t offset, const IOOptions& options,
                              Debug* debug) override {
      return files.Attempt(Step::kWrite, [&] {
        constexpr int64_t kSectorBytes = 512;
        const auto end = static_cast<int64_t>(offset + data.size());
        for (auto at = static_cast<int64_t>(offset); at < std::min(end, written->synced);
             at += kSectorBytes) {
          std::string before(kSectorBytes, '\0');
          INVARIANT(pread(written->file, before.data(), before.size(), at) == kSectorBytes);
          written->overwritten.emplace(at, std::move(before));
        }
        written->size = std::max(written->size, end);
        return target()->PositionedAppend(data, offset, options, debug);
      });
    }
    IOStatus Sync(const IOOptions& /*options*/, Debug* /*debug*/) override {
      return files.Attempt(Step::kSync, [&] {
        written->synced = written->size;
        written->overwritten.clear();
        return IOStatus::OK();
      });
    }
    IOStatus Fsync(const IOOptions& options, Debug* debug) override { return Sync(options, debug); }
    void PrepareWrite(size_t /*offset*/, size_t /*size*/, const IOOptions& /*options*/,
                      Debug* /*debug*/) override {}

    Files& files;
    std::shared_ptr<Written> written;
  };

  struct Overwritable : rocksdb::FSRandomRWFileOwnerWrapper {
    Overwritable(Files& owner, std::unique_ptr<FSRandomRWFile> file, std::string name)
        : FSRandomRWFileOwnerWrapper(std::move(file)), files(owner), path(std::move(name)) {
      std::string contents;
      INVARIANT(rocksdb::ReadFileToString(rocksdb::Env::Default(), path, &contents).ok());
      files.first_contents_.push_back(Later(0, contents));
    }

    IOStatus Write(uint64_t offset, const Slice& data, const IOOptions& options,
                   Debug* debug) override {
      return files.Attempt(Step::kWrite, [&] {
        files.overwrites_.push_back(Later(offset, data.ToString()));
        return target()->Write(offset, data, options, debug);
      });
    }

    std::function<void()> Later(uint64_t offset, const std::string& bytes) const {
      return [name = path, offset, bytes] {
        if (access(name.c_str(), F_OK) != 0) return;
        INVARIANT(
            pwrite(Written(name).file, bytes.data(), bytes.size(), static_cast<off_t>(offset)) > 0);
      };
    }

    Files& files;
    std::string path;
  };

  struct Sequential : rocksdb::FSSequentialFileOwnerWrapper {
    Sequential(Files& owner, std::unique_ptr<FSSequentialFile> file)
        : FSSequentialFileOwnerWrapper(std::move(file)), files(owner) {}

    IOStatus Read(size_t size, const IOOptions& options, Slice* result, char* scratch,
                  Debug* debug) override {
      return files.Attempt(Step::kRead,
                           [&] { return target()->Read(size, options, result, scratch, debug); });
    }

    Files& files;
  };

  struct Random : rocksdb::FSRandomAccessFileOwnerWrapper {
    Random(Files& owner, std::unique_ptr<FSRandomAccessFile> file)
        : FSRandomAccessFileOwnerWrapper(std::move(file)), files(owner) {}

    IOStatus Read(uint64_t offset, size_t size, const IOOptions& options, Slice* result,
                  char* scratch, Debug* debug) const override {
      return files.Attempt(Step::kRead, [&] {
        return target()->Read(offset, size, options, result, scratch, debug);
      });
    }

    Files& files;
  };

  struct Directory : rocksdb::FSDirectory {
    Directory(Files& owner, std::string name) : files(owner), path(std::move(name)) {}

    IOStatus Fsync(const IOOptions& /*options*/, Debug* /*debug*/) override {
      return files.Attempt(Step::kSync, [&] {
        files.unsynced_.erase(path);
        return IOStatus::OK();
      });
    }
    IOStatus Close(const IOOptions& /*options*/, Debug* /*debug*/) override {
      return IOStatus::OK();
    }

    Files& files;
    std::string path;
  };

  IOStatus Attempt(Step step, const std::function<IOStatus()>& operation) {
    const std::scoped_lock lock(mutex_);
    const bool may_strike = fault_ == Fault::kIoError || step == Step::kSync ||
                            (fault_ == Fault::kNoSpace && step == Step::kWrite);
    const bool strikes = may_strike && --steps_left == 0;
    if (strikes) faulted = true;
    if (fault_ == Fault::kNoSpace && faulted && may_strike) return IOStatus::NoSpace("on cue");
    if (strikes || (fault_ == Fault::kPowerCut && faulted)) return IOStatus::IOError("on cue");
    return operation();
  }

  // Clears the way for a change to the name `path`, and notes how to undo that: by moving whatever
  // has the name then back to `came_from`, or deleting it. Returns whether the name was in use.
  bool SetAside(const std::string& path, const std::string& came_from = "") {
    const std::string aside = stash_ + std::to_string(stashed_++);
    const bool existed = rename(path.c_str(), aside.c_str()) == 0;
    unsynced_[std::filesystem::path(path).parent_path()].emplace_back([=] {
      came_from.empty() ? unlink(path.c_str()) : rename(path.c_str(), came_from.c_str());
      rename(aside.c_str(), path.c_str());
    });
    return existed;
  }

  const Fault fault_;
  const std::string stash_;
  std::mutex mutex_;
  int64_t stashed_ = 0;
  std::vector<std::shared_ptr<Written>> written_;
  std::map<std::string, std::vector<std::function<void()>>> unsynced_;  // How to undo, by folder.
  std::vector<std::function<void()>> first_contents_;
  std::vector<std::function<void()>> overwrites_;
};

FaultyDisk::FaultyDisk(Fault fault)
    : files_(std::make_shared<Files>(fault, scratch_ / "aside-")),
      env_(EnvWith(files_, std::make_shared<HastyClock>())) {}

FaultyDisk::~FaultyDisk() = default;

absl::StatusOr<std::unique_ptr<Store>> FaultyDisk::Open() {
  return OpenStore(folder(), {.create = true,
                              .env = env_.get(),
                              .access = access_,
                              .archive = {std::shared_ptr<void>(), archive},
                              .tiers = tiers,
                              .history_threads = false});
}

bool FaultyDisk::faulted() const { return files_->faulted; }
void FaultyDisk::Crash() { files_->Crash(); }
void FaultyDisk::Restart(Dice& dice) { files_->Restart(dice); }
void FaultyDisk::Arm(int64_t nth) { files_->steps_left = nth; }
void FaultyDisk::SetFreeBytes(uint64_t bytes) { files_->free_bytes = bytes; }

}  // namespace hotledger
