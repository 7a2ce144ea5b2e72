#ifndef NET_PROTOCOL_READ_BUFFER_H_
#define NET_PROTOCOL_READ_BUFFER_H_

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>

namespace hotledger {

// Holds bytes that were received and not yet parsed. The buffer is small while the peer is quiet.
// It grows only as bytes arrive, so a false length in a header can't make it allocate.
class ReadBuffer {
 public:
  std::string_view unread() const { return {bytes_.get() + start_, end_ - start_}; }
  size_t capacity() const { return capacity_; }

  // Returns the space for the next read. This moves the unread bytes, so views of them end here.
  std::span<char> FreeSpace() {
    const size_t pending = end_ - start_;
    size_t wanted = pending == 0 ? kQuietBytes : capacity_;
    if (was_filled_) wanted = std::max({kBusyBytes, 2 * pending, capacity_});
    if (wanted != capacity_) {
      auto bytes = std::make_unique_for_overwrite<char[]>(wanted);
      unread().copy(bytes.get(), pending);
      bytes_ = std::move(bytes);
      capacity_ = wanted;
    } else if (start_ > 0) {
      std::memmove(bytes_.get(), bytes_.get() + start_, pending);
    }
    start_ = 0;
    end_ = pending;
    return {bytes_.get() + end_, capacity_ - end_};
  }

  void Received(size_t size) {
    end_ += size;
    was_filled_ = end_ == capacity_;
  }

  // Discards the bytes before `rest`, which must be a suffix of unread().
  void KeepOnly(std::string_view rest) { start_ = end_ - rest.size(); }

 private:
  static constexpr size_t kQuietBytes = size_t{4} << 10;
  static constexpr size_t kBusyBytes = size_t{120} << 10;

  std::unique_ptr<char[]> bytes_;  // Not a vector, which would zero the bytes.
  size_t capacity_ = 0;
  size_t start_ = 0;
  size_t end_ = 0;
  bool was_filled_ = false;
};

}  // namespace hotledger

#endif  // NET_PROTOCOL_READ_BUFFER_H_
