// The grants. Each account points to its open ones, and one queue has the accounts' deadlines.

#ifndef ENGINE_BOOKS_GRANT_BOOK_H_
#define ENGINE_BOOKS_GRANT_BOOK_H_

#include <atomic>
#include <optional>
#include <utility>

#include "absl/container/btree_set.h"
#include "engine/base/huge_pool.h"
#include "engine/base/mutex.h"
#include "engine/books/account_table.h"
#include "engine/books/closed_grants.h"

namespace hotledger {

inline constexpr size_t kMaxGrantsOfAccount = 10'000;

inline const GrantFunds* FindOpenGrant(const Account& account, const GrantRank& rank) {
  return account.grants != nullptr ? account.grants->Find(rank) : nullptr;
}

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

  // `seq` is that of the entry.
  void Post(Seq seq, AccountId account, const GrantChange& change);

  // Makes `funds` the state of an open grant. If nothing remains of it, it leaves no trace.
  void Set(AccountId account, const GrantRank& rank, GrantFunds funds);

  // The first of an account's grants to expire. Among equal deadlines, the lowest seq comes first.
  std::optional<Due> EarliestOf(AccountId account) const;

  // No grant expires before this one, which lacks its priority. It may have been spent meanwhile,
  // because spending leaves the queue alone. Requeue brings its account's place up to date.
  std::optional<Due> FrontOfQueue() const;
  void Requeue(AccountId account);

  ClosedGrants& closed() { return closed_; }
  const ClosedGrants& closed() const { return closed_; }

 private:
  std::optional<GrantFunds> Remove(AccountId account, const GrantRank& rank);
  void Open(AccountId account, const GrantRank& rank, GrantFunds funds);
  void Queue(AccountId account, const GrantRank& rank);
  void MoveInQueue(AccountId account, std::optional<std::pair<Time, Seq>> place);

  AccountTable& accounts_;
  std::atomic<size_t> open_count_ = 0;
  ClosedGrants closed_;

  mutable Mutex mutex_;
  HugePool<AccountGrants> lists_ ABSL_GUARDED_BY(mutex_);
  absl::btree_set<std::pair<std::pair<Time, Seq>, AccountId>> queue_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_GRANT_BOOK_H_
