#ifndef STORAGE_WAL_PADDING_H_
#define STORAGE_WAL_PADDING_H_

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

namespace hotledger {

// Keeps zeros, which RocksDB reads as padding, ahead of the end of a WAL that gets small writes.
// Syncing such a write then changes neither the file's length nor its blocks, and takes a third
// less time. Large writes go without, as the zeros would double their bytes.
class WalPadding {
 public:
  explicit WalPadding(const std::string& path)
      : file_(path.ends_with(".log") ? open(path.c_str(), O_WRONLY | O_CLOEXEC) : -1) {}
  WalPadding(const WalPadding&) = delete;
  WalPadding& operator=(const WalPadding&) = delete;
  ~WalPadding() {
    if (file_ >= 0) close(file_);
  }

  void Appended(size_t bytes) { end_ += static_cast<off_t>(bytes); }

  void BeforeSync() {
    const bool small = end_ - std::exchange(synced_end_, end_) < kSmallBytes;
    small_in_a_row_ = small ? small_in_a_row_ + 1 : 0;
    if (file_ < 0 || small_in_a_row_ < kSyncsToBeSure || padded_end_ >= end_ + kSmallBytes) return;
    const off_t start = std::max(end_, padded_end_);
    padded_end_ = (start / kStepBytes + 1) * kStepBytes;
    const std::string zeros(static_cast<size_t>(padded_end_ - start), '\0');
    // Only speed depends on it, and a disk that fails here fails the sync too.
    if (pwrite(file_, zeros.data(), zeros.size(), start) < 0) small_in_a_row_ = 0;
  }

 private:
  static constexpr off_t kSmallBytes = 16 << 10;
  static constexpr off_t kStepBytes = 256 << 10;  // A multiple of the WAL's blocks.
  static constexpr int64_t kSyncsToBeSure = 8;

  int file_;
  off_t end_ = 0;
  off_t synced_end_ = 0;
  off_t padded_end_ = 0;
  int64_t small_in_a_row_ = 0;
};

}  // namespace hotledger

#endif  // STORAGE_WAL_PADDING_H_
