#include "engine/sequencer/grant_finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/btree_map.h"
#include "engine/books/original.h"
#include "engine/records.h"

namespace hotledger {
namespace {

// The grants of each account that are wanted, by their seqs.
using WantedGrants = absl::btree_map<AccountId, absl::btree_map<Seq, GrantFunds*>>;

absl::Status ReadLabels(const Snapshot& base, const WantedGrants& wanted) {
  std::string page;
  for (const auto& [account, grants] : wanted) {
    ASSIGN_OR_RETURN(StoredAccount stored, base.ReadAccount(account, page));
    for (auto& [rank, funds] : stored.grants) {
      if (const auto found = grants.find(rank.seq); found != grants.end())
        found->second->label = std::move(funds.label);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status FindClosedGrants(const Entry& entry, const Books& books, RecordStore& records,
                              const Snapshot* base, JournalCursor& cursor,
                              std::vector<ClosedGrant>& grants) {
  std::vector<std::pair<Seq, AccountId>> closed;
  ForEachClosedGrant(entry, books.accounts(), [&](AccountId account, Seq seq) {
    if (!books.grants().closed().Find(seq)) closed.emplace_back(seq, account);
  });
  std::sort(closed.begin(), closed.end());
  grants.reserve(closed.size());  // `in_base` points into them.
  WantedGrants in_base;
  Entry credit;
  for (const auto& [seq, account] : closed) {
    GrantFunds& funds = grants.emplace_back(ClosedGrant{seq}).funds;
    RETURN_IF_ERROR(LoadRecord(records, RecordKey(RecordKind::kClosedGrant, seq), funds));
    if (!funds.label.empty()) continue;
    if (base != nullptr && seq <= base->seq()) {
      in_base[account][seq] = &funds;
      continue;
    }
    RETURN_IF_ERROR(cursor.Read(seq, credit));
    if (GrantMadeBy(credit) != nullptr) funds.label = credit.grants.front().funds.label;
  }
  if (base != nullptr) RETURN_IF_ERROR(ReadLabels(*base, in_base));
  for (const auto& [seq, funds] : grants) {
    if (funds.label.empty())
      return DerivedDamage(fmt::format("the grant of seq {} is missing", seq));
  }
  return absl::OkStatus();
}

}  // namespace hotledger
