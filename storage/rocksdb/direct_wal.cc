#include "storage/rocksdb/direct_wal.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/base/huge_array.h"

namespace hotledger {
namespace {

class DirectWal final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  using Status = rocksdb::IOStatus;
  using Options = rocksdb::IOOptions;
  using Debug = rocksdb::IODebugContext;

  DirectWal(std::unique_ptr<FSWritableFile> file, IoPacer& pacer)
      : FSWritableFileOwnerWrapper(std::move(file)), pacer_(pacer) {}

  // RocksDB must treat this as an ordinary file, or it would align and buffer writes itself.
  bool use_direct_io() const override { return false; }
  bool IsSyncThreadSafe() const override { return false; }
  uint64_t GetFileSize(const Options& /*options*/, Debug* /*debug*/) override {
    return start_ + held_;
  }
  Status Flush(const Options& /*options*/, Debug* /*debug*/) override { return Status::OK(); }

  Status Append(const rocksdb::Slice& data, const Options& /*options*/, Debug* /*debug*/) override {
    Reserve(held_ + data.size());
    std::memcpy(&buffer_[held_], data.data(), data.size());
    held_ += data.size();
    unsynced_ += data.size();
    return Status::OK();
  }
  Status Append(const rocksdb::Slice& data, const Options& options,
                const rocksdb::DataVerificationInfo& /*info*/, Debug* debug) override {
    return Append(data, options, debug);
  }

  Status Sync(const Options& options, Debug* debug) override {
    if (unsynced_ == 0) return Status::OK();
    pacer_.NoteJournalSync(unsynced_);
    small_in_a_row_ = std::exchange(unsynced_, 0) < kSmallBytes ? small_in_a_row_ + 1 : 0;
    size_t size = (held_ + kPageBytes - 1) / kPageBytes * kPageBytes;
    // The padding starts small and grows, since a ledger is often opened for only a few commands.
    if (start_ + size > written_end_ && small_in_a_row_ >= kSyncsToBeSure) {
      size += std::min(kMostPadding, small_in_a_row_ * 4 * kPageBytes);
    }
    Reserve(size);
    std::memset(&buffer_[held_], 0, size - held_);
    Status status = target()->PositionedAppend({buffer_.data(), size}, start_, options, debug);
    if (status.ok()) status = target()->Sync(options, debug);
    written_end_ = std::max(written_end_, start_ + size);

    // Keep the last, partly filled page, which the next sync writes again with more data.
    const size_t whole = held_ / kPageBytes * kPageBytes;
    std::memmove(buffer_.data(), &buffer_[whole], held_ - whole);
    start_ += whole;
    held_ -= whole;
    return status;
  }
  Status Fsync(const Options& options, Debug* debug) override { return Sync(options, debug); }

 private:
  static constexpr size_t kPageBytes = 4096;
  // For syncs larger than this, writing zeros ahead costs more than it saves.
  static constexpr size_t kSmallBytes = 64 << 10;
  static constexpr size_t kMostPadding = 256 << 10;
  static constexpr size_t kSyncsToBeSure = 8;

  void Reserve(size_t bytes) {
    if (bytes < buffer_.size()) return;
    HugeArray<char> larger(std::max(2 * bytes, 2 * kMostPadding), /*huge_pages=*/false);
    std::copy_n(buffer_.data(), held_, larger.data());
    buffer_ = std::move(larger);
  }

  IoPacer& pacer_;
  HugeArray<char> buffer_;  // Page-aligned, as direct I/O requires.
  size_t start_ = 0;        // The offset in the file of the buffer's first byte.
  size_t held_ = 0;
  size_t unsynced_ = 0;
  size_t written_end_ = 0;
  size_t small_in_a_row_ = 0;
};

}  // namespace

rocksdb::IOStatus NewDirectWal(rocksdb::FileSystem& system, const std::string& path,
                               const rocksdb::FileOptions& options, IoPacer& pacer,
                               std::unique_ptr<rocksdb::FSWritableFile>* file) {
  rocksdb::FileOptions direct = options;
  direct.use_direct_writes = true;
  rocksdb::IOStatus status = system.NewWritableFile(path, direct, file, nullptr);
  // Some file systems, such as tmpfs, have no direct I/O.
  if (!status.ok()) status = system.NewWritableFile(path, options, file, nullptr);
  if (status.ok()) *file = std::make_unique<DirectWal>(std::move(*file), pacer);
  return status;
}

}  // namespace hotledger
