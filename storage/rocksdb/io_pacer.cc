#include "storage/rocksdb/io_pacer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace hotledger {

// Sizes the steps of one background write or deletion. They cover at least twice as many bytes as
// the journal writes meanwhile, so that background work never falls behind.
class IoPacer::Steps {
 public:
  explicit Steps(const IoPacer& pacer) : pacer_(pacer), seen_bytes_(pacer.journal_bytes_) {}

  size_t bytes() const { return bytes_; }

  void Rest() {
    if (!pacer_.journal_in_use()) {
      bytes_ = kMostBytes;
      return;
    }
    if (owed_bytes_ < kMostBytes) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const size_t before = std::exchange(seen_bytes_, pacer_.journal_bytes_);
    owed_bytes_ += 2 * (seen_bytes_ - before);
    bytes_ = std::min(kMostBytes, (owed_bytes_ / kLeastBytes + 1) * kLeastBytes);
    owed_bytes_ -= std::min(owed_bytes_, bytes_);
  }

 private:
  static constexpr size_t kLeastBytes = 64 << 10;
  static constexpr size_t kMostBytes = 16 * kLeastBytes;

  const IoPacer& pacer_;
  size_t seen_bytes_;
  size_t owed_bytes_ = 0;
  size_t bytes_ = kLeastBytes;
};

class IoPacer::PacedFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  PacedFile(std::unique_ptr<FSWritableFile> file, const IoPacer& pacer)
      : FSWritableFileOwnerWrapper(std::move(file)), steps_(pacer) {}

  using FSWritableFileOwnerWrapper::Append;
  rocksdb::IOStatus Append(const rocksdb::Slice& data, const rocksdb::IOOptions& options,
                           rocksdb::IODebugContext* debug) override {
    for (std::string_view rest = data.ToStringView(); !rest.empty();) {
      const std::string_view piece = rest.substr(0, steps_.bytes() - in_step_);
      rest.remove_prefix(piece.size());
      in_step_ += piece.size();
      if (auto status = target()->Append(piece, options, debug); !status.ok()) return status;
      if (in_step_ < steps_.bytes()) break;
      // Start writing this step out now, or the whole file would reach the disk at its final sync.
      if (auto status = target()->RangeSync(before_step_, in_step_, options, debug); !status.ok()) {
        return status;
      }
      before_step_ += std::exchange(in_step_, 0);
      steps_.Rest();
    }
    return rocksdb::IOStatus::OK();
  }

 private:
  Steps steps_;
  size_t before_step_ = 0;
  size_t in_step_ = 0;
};

void IoPacer::NoteJournalSync(size_t bytes) {
  journal_bytes_ += bytes;
  last_sync_ = Clock::now();
}

bool IoPacer::journal_in_use() const {
  return Clock::now() - last_sync_.load() < std::chrono::milliseconds(20);
}

void IoPacer::Pace(std::unique_ptr<rocksdb::FSWritableFile>& file) const {
  file = std::make_unique<PacedFile>(std::move(file), *this);
}

rocksdb::IOStatus IoPacer::Delete(const std::string& path,
                                  const std::function<rocksdb::IOStatus()>& unlink) const {
  constexpr size_t kFreedPerWritten = 4;
  // An open descriptor keeps the file's space after the unlink. Closing it frees what is left.
  const int file = journal_in_use() ? open(path.c_str(), O_WRONLY | O_CLOEXEC) : -1;
  rocksdb::IOStatus status = unlink();
  if (file < 0) return status;
  struct stat facts {};
  if (fstat(file, &facts) == 0 && facts.st_nlink == 0) {
    off_t size = facts.st_size;
    for (Steps steps(*this);; steps.Rest()) {
      size -= static_cast<off_t>(kFreedPerWritten * steps.bytes());
      if (size <= 0 || ftruncate(file, size) != 0) break;
    }
  }
  close(file);
  return status;
}

}  // namespace hotledger
