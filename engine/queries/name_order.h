// Accounts in name order, for listings.

#ifndef ENGINE_QUERIES_NAME_ORDER_H_
#define ENGINE_QUERIES_NAME_ORDER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/base/mutex.h"
#include "engine/books/account_table.h"

namespace hotledger {

// The names are sorted only when a listing needs them, so opening an account costs nothing here,
// and neither does a ledger that is never listed. Thread-safe.
class NameOrder {
 public:
  explicit NameOrder(const AccountTable& accounts) : accounts_(accounts) {}

  // Of the first `count` accounts, the first `limit` after `after` that start with `prefix`.
  std::vector<AccountId> List(AccountId count, std::string_view prefix, std::string_view after,
                              size_t limit);

 private:
  void CatchUp(AccountId count) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void MergeInto(std::vector<uint32_t>& sorted, std::vector<uint32_t>& more) const;

  const AccountTable& accounts_;
  Mutex mutex_;
  // Two sorted lists, so that a few new accounts don't move all the rest.
  std::vector<uint32_t> old_ ABSL_GUARDED_BY(mutex_);
  std::vector<uint32_t> recent_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // ENGINE_QUERIES_NAME_ORDER_H_
