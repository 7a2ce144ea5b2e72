// The reads that memory answers at once. The books must be locked.

#ifndef ENGINE_QUERIES_PRESENT_H_
#define ENGINE_QUERIES_PRESENT_H_

#include <span>

#include "engine/books/books.h"

namespace hotledger {

// An account's balances, as a listing shows them.
AccountState ListedState(const Books& books, AccountId id);

// The same, with its settings and what it has used of its limits at `now`.
AccountState FullState(const Books& books, AccountId id, Time now);

Reply ReadHolds(const Books& books, AccountId account, const Holds& query);

// `turnovers` is indexed like `assets`, and may be shorter. Assets that came after `seq` are left
// out.
Reply ReadTotals(std::span<const Asset> assets, std::span<const Turnover> turnovers, Seq seq);

}  // namespace hotledger

#endif  // ENGINE_QUERIES_PRESENT_H_
