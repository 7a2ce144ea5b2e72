// The reads that memory answers at once. The books must be locked.

#ifndef ENGINE_QUERIES_PRESENT_H_
#define ENGINE_QUERIES_PRESENT_H_

#include <string_view>

#include "engine/books/original.h"

namespace hotledger {

std::optional<int64_t> ScaleOf(const Books& books, std::string_view asset);

// An account's balances, as a listing shows them.
AccountState ListedState(const Books& books, AccountId id);

// The same, with its settings, its grants, and what it has used of its limits at `now`.
AccountState FullState(const Books& books, AccountId id, Time now);

Reply ReadHolds(const Books& books, AccountId account, const Holds& query);

AssetTotals TotalsOf(const Books& books, std::string_view asset, const Turnover& turnover);
Reply ReadTotals(const Books& books, const Totals& query);
Reply ReadAsset(const Books& books, std::string_view asset);

// Format 1 gave no sign of whether a hold was captured or released, short of the entry that did it.
bool NeedsScanForState(const Original& fate);

// Sets the `state` and `remaining` of a lookup's reply.
void DescribeFate(const Original& fate, const Books& books, Reply& reply);

// The same for a hold that `closer` closed.
void DescribeClosedHold(const Entry& hold, Op closer, Reply& reply);

}  // namespace hotledger

#endif  // ENGINE_QUERIES_PRESENT_H_
