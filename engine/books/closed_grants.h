// The grants that have closed lately. Only a refund needs a closed grant. The Checkpointer stores a
// record of those that the history can't tell about, and then they all leave memory.

#ifndef ENGINE_BOOKS_CLOSED_GRANTS_H_
#define ENGINE_BOOKS_CLOSED_GRANTS_H_

#include <atomic>
#include <deque>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "engine/base/mutex.h"
#include "engine/journal/grant_parts.h"
#include "engine/store.h"

namespace hotledger {

struct ClosedGrant {
  Seq seq = 0;
  GrantFunds funds{};
};

// Thread-safe. Closings are numbered from 0.
class ClosedGrants {
 public:
  // The number of the next closing.
  size_t count() const { return count_.load(std::memory_order_relaxed); }
  size_t unstored() const { return count() - stored_before_; }

  void Add(ClosedGrant grant, bool needs_record);
  void UndoFrom(size_t number);

  // Empty unless the grant closed lately. It may have been opened again since.
  std::optional<GrantFunds> Find(Seq seq) const;

  // Adds the records of some of the closings from `next` on, and moves it past them. Returns
  // whether none is left.
  bool Copy(size_t& next, RecordStore::Records& records) const;
  void NoteStoredBefore(size_t number) { stored_before_ = number; }
  // Frees some of those that are stored. Don't call it between fetching for a command and deciding
  // it.
  void ForgetStored();

 private:
  struct Closing {
    ClosedGrant grant;
    bool needs_record = false;
    mutable std::optional<size_t> previous{};  // The same grant's closing before this one.
  };

  std::atomic<size_t> count_ = 0;
  std::atomic<size_t> stored_before_ = 0;
  std::atomic<size_t> first_ = 0;  // The number of the first in `closings_`.

  mutable Mutex mutex_;
  std::deque<Closing> closings_ ABSL_GUARDED_BY(mutex_);
  // Each grant's last closing before `indexed_`. Find extends it, so only refunds pay for it.
  mutable absl::flat_hash_map<Seq, size_t> index_ ABSL_GUARDED_BY(mutex_);
  mutable size_t indexed_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_CLOSED_GRANTS_H_
