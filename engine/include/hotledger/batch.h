// Many commands sent as one, and their replies. Both are kept packed, as they travel.

#ifndef HOTLEDGER_BATCH_H_
#define HOTLEDGER_BATCH_H_

#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>

#include "hotledger/commands.h"
#include "hotledger/reply.h"

namespace hotledger {

// Commands that take effect in order, each on its own: one refusal doesn't stop the rest.
class Batch {
 public:
  void Add(const Command& command);

  // Keeps the place of a command that could not be built: its reply is `invalid`, with `message`.
  void AddInvalid(std::string_view message);

  // A request to a daemon itself, such as {"op":"status"}: see docs/control.md.
  void AddControl(std::string_view json);

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  // The commands as records of docs/protocol.md.
  const std::string& bytes() const& { return bytes_; }
  std::string bytes() && { return std::move(bytes_); }

 private:
  std::string bytes_;
  size_t size_ = 0;
};

// One reply for each command of a batch, in order: `for (const Reply& reply : replies)`.
class Replies {
 public:
  // Unpacks each reply over the one before it, so copy a reply to keep it.
  class Iterator {
   public:
    using value_type = Reply;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(std::string_view bytes) : rest_(bytes) { ++*this; }
    const Reply& operator*() const { return reply_; }
    const Reply* operator->() const { return &reply_; }
    Iterator& operator++();
    bool operator==(std::default_sentinel_t /*end*/) const { return done_; }

   private:
    std::string_view rest_;
    Reply reply_;
    bool done_ = false;
  };

  Replies() = default;
  Replies(std::string bytes, size_t size) : bytes_(std::move(bytes)), size_(size) {}

  size_t size() const { return size_; }
  Iterator begin() const { return Iterator(bytes_); }
  static std::default_sentinel_t end() { return {}; }

 private:
  std::string bytes_;
  size_t size_ = 0;
};

}  // namespace hotledger

#endif  // HOTLEDGER_BATCH_H_
