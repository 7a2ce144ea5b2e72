// The steps of an atomic group are posted one by one, so that each sees those before it. This takes
// them back if a later one is refused. The books stay locked throughout, so nobody sees that.

#ifndef ENGINE_BOOKS_UNDO_LOG_H_
#define ENGINE_BOOKS_UNDO_LOG_H_

#include <optional>
#include <span>
#include <vector>

#include "engine/books/books.h"

namespace hotledger {

class UndoLog {
 public:
  explicit UndoLog(Books& books) : books_(books) {}

  // Starts afresh.
  void Begin();

  // Call this before each entry is posted to the first shard.
  void Note(const Entry& entry);

  // `entries` are all that were noted, in order.
  void Undo(std::span<const Entry> entries);

 private:
  void UndoEffect(const Entry& entry);

  Books& books_;
  size_t anchors_ = 0;
  std::optional<size_t> closings_;
  // Stacks of what the entries overwrote.
  std::vector<Account> accounts_;
  std::vector<Controls> controls_;
  std::vector<GrantFunds> grants_;
  std::vector<OpenHolds::Saved> holds_;
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_UNDO_LOG_H_
