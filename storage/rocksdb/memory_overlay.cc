#include "storage/rocksdb/memory_overlay.h"

#include <rocksdb/file_system.h>

#include <string>

#include "storage/rocksdb/halting_files.h"

namespace hotledger {
namespace {

class MemoryOverlay final : public rocksdb::FileSystemWrapper {
 public:
  using Status = rocksdb::IOStatus;
  using Options = rocksdb::IOOptions;
  using Debug = rocksdb::IODebugContext;

  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "MemoryOverlay"; }

  Status NewSequentialFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSSequentialFile>* file,
                           Debug* debug) override {
    FileSystem& holder = memory_->FileExists(path).ok() ? memory() : *target();
    return holder.NewSequentialFile(path, options, file, debug);
  }
  Status NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                         std::unique_ptr<rocksdb::FSWritableFile>* file, Debug* debug) override {
    return memory().NewWritableFile(path, options, file, debug);
  }
  Status NewDirectory(const std::string& path, const Options& options,
                      std::unique_ptr<rocksdb::FSDirectory>* directory, Debug* debug) override {
    return memory().NewDirectory(path, options, directory, debug);
  }
  Status RenameFile(const std::string& from, const std::string& to, const Options& options,
                    Debug* debug) override {
    return memory().RenameFile(from, to, options, debug);
  }
  Status DeleteFile(const std::string& path, const Options& options, Debug* debug) override {
    return memory().DeleteFile(path, options, debug);
  }

 private:
  FileSystem& memory() const { return *memory_->GetFileSystem(); }

  const std::unique_ptr<rocksdb::Env> memory_{rocksdb::NewMemEnv(rocksdb::Env::Default())};
};

}  // namespace

std::unique_ptr<rocksdb::Env> NewMemoryOverlay(rocksdb::Env& disk) {
  return EnvWith(std::make_shared<MemoryOverlay>(disk.GetFileSystem()), disk.GetSystemClock());
}

}  // namespace hotledger
