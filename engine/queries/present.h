// The reads that memory answers at once. They need the engine's lock.

#ifndef ENGINE_QUERIES_PRESENT_H_
#define ENGINE_QUERIES_PRESENT_H_

#include <span>

#include "engine/books/books.h"

namespace hotledger {

AccountState PresentState(const Books& books, AccountId id);

Reply ReadHolds(const Books& books, AccountId account, const Holds& query);

// `flows` is indexed like `assets`, and may be shorter. Assets that came after `seq` are left out.
Reply ReadTotals(std::span<const Asset> assets, std::span<const Turnover> turnovers, Seq seq);

}  // namespace hotledger

#endif  // ENGINE_QUERIES_PRESENT_H_
