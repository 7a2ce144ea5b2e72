// The grants. Each account points to its open ones. A closed one is needed only by a refund, so it
// stays in memory just until the Checkpointer has stored it as a record.

#ifndef ENGINE_BOOKS_GRANT_BOOK_H_
#define ENGINE_BOOKS_GRANT_BOOK_H_

#include <atomic>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "engine/base/mutex.h"
#include "engine/books/account_table.h"
#include "engine/store.h"

namespace hotledger {

inline constexpr size_t kMaxGrantsOfAccount = 10'000;

inline const GrantFunds* FindOpenGrant(const Account& account, const GrantRank& rank) {
  if (account.grants == nullptr) return nullptr;
  const auto found = account.grants->by_rank.find(rank);
  return found != account.grants->by_rank.end() ? &found->second : nullptr;
}

struct ClosedGrant {
  Seq seq = 0;
  GrantFunds funds{};
};

// Thread-safe, as long as each account has one writer at a time.
class GrantBook {
 public:
  // A grant whose free part expires at its deadline.
  struct Due {
    bool operator<(const Due& other) const {
      return std::pair(deadline, seq) < std::pair(other.deadline, other.seq);
    }
    GrantRank rank() const { return {seq, priority, deadline}; }

    Time deadline;
    Seq seq = 0;
    int32_t account = 0;
    int32_t priority = 0;
  };

  explicit GrantBook(AccountTable& accounts) : accounts_(accounts) {}

  size_t size() const { return open_count_.load(std::memory_order_relaxed); }

  void Post(AccountId account, const GrantChange& change);

  // Makes `funds` the state of an open grant. If nothing remains of it, it leaves no trace.
  void Set(AccountId account, const GrantRank& rank, GrantFunds funds);

  // The first of an account's grants to expire. Among equal deadlines, the lowest seq comes first.
  std::optional<Due> EarliestOf(AccountId account) const;

  // No grant expires before this one, which lacks its priority. It may have been spent meanwhile,
  // because spending leaves the queue alone. Requeue brings its account's place up to date.
  std::optional<Due> FrontOfQueue() const;
  void Requeue(AccountId account);

  // Empty unless the grant closed lately. It may have been opened again since.
  std::optional<GrantFunds> FindClosed(Seq seq) const;

  // Closings are numbered from 0. This is the number of the next.
  size_t closings() const;
  size_t unstored_closings() const { return closings() - stored_before_; }
  void UndoClosingsFrom(size_t number);

  // Adds a record for some of the closings from `next` on, and moves it past them. Returns whether
  // none is left.
  bool CopyClosings(size_t& next, RecordStore::Records& records) const;
  void NoteStoredBefore(size_t number) { stored_before_ = number; }
  // Frees some of those that are stored. Don't call it between fetching for a command and deciding
  // it.
  void ForgetStored();

 private:
  struct Closing {
    ClosedGrant grant;
    std::optional<size_t> previous;  // The same grant's closing before this one.
  };

  void Open(AccountId account, const GrantRank& rank, GrantFunds funds);
  void Queue(AccountId account, const GrantRank& rank);
  void MoveInQueue(AccountId account, std::optional<std::pair<Time, Seq>> place);

  AccountTable& accounts_;
  std::atomic<size_t> open_count_ = 0;
  std::atomic<size_t> stored_before_ = 0;
  std::atomic<size_t> first_closing_ = 0;  // The number of the first in `closings_`.

  mutable Mutex mutex_;
  std::deque<AccountGrants> lists_ ABSL_GUARDED_BY(mutex_);
  std::vector<AccountGrants*> unused_lists_ ABSL_GUARDED_BY(mutex_);
  absl::btree_set<std::pair<std::pair<Time, Seq>, AccountId>> queue_ ABSL_GUARDED_BY(mutex_);
  std::deque<Closing> closings_ ABSL_GUARDED_BY(mutex_);
  absl::btree_map<Seq, size_t> last_closings_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_GRANT_BOOK_H_
