#include "engine/sequencer/expirer.h"

#include <algorithm>
#include <utility>

namespace hotledger {
namespace {

// Nothing is prefetched for an expiry, so it takes several times as long as a command.
constexpr size_t kExpiryCost = 6;
constexpr size_t kPassedGrantsPerCost = 32;
constexpr int kMostSkips = 64;

// The first hold and the first grant to expire.
struct FirstDue {
  FirstDue(const Books& books, std::optional<AccountId> account)
      : hold(account ? books.holds().EarliestOf(*account) : books.holds().Earliest()),
        grant(account ? books.grants().EarliestOf(*account) : books.grants().FrontOfQueue()) {
    if (!hold || !grant) return;
    std::pair(hold->deadline, hold->seq) < std::pair(grant->deadline, grant->seq) ? grant.reset()
                                                                                  : hold.reset();
  }

  std::optional<Time> deadline() const {
    if (hold) return hold->deadline;
    return grant ? std::optional(grant->deadline) : std::nullopt;
  }

  // At most one is set: the earlier.
  std::optional<OpenHolds::Due> hold;
  std::optional<GrantBook::Due> grant;
};

}  // namespace

std::optional<Time> Expirer::NextDeadline() const {
  return FirstDue(books_, std::nullopt).deadline();
}

bool Expirer::HasOverdue(std::optional<AccountId> account) const {
  const std::optional<Time> deadline = FirstDue(books_, account).deadline();
  return deadline && *deadline <= now_;
}

void Expirer::ExpireOne(std::optional<AccountId> account) {
  shards_.Finish(now_);
  for (int skips = 0; skips < kMostSkips; ++skips) {
    // The commands that waited for their shards may have spent what seemed overdue.
    const FirstDue due(books_, account);
    if (due.deadline().value_or(Time::max()) > now_) return;
    if (due.hold) {
      books_.holds().Get(due.hold->seq, original_);
      load_.Add(original_);  // Reading it, and taking it off its accounts, costs as much again.
      return Write(Expire{.hold = LabelsOf(original_.command).key},
                   {.entry = &original_, .open = true});
    }
    const bool expired = ExpireGrantIfUnspent(*due.grant);
    books_.grants().Requeue(due.grant->account);
    if (expired) return;
  }
}

bool Expirer::ExpireGrantIfUnspent(const GrantBook::Due& due) {
  // The search for the first grant to expire has to pass those that holds have pinned.
  const Account& account = books_.accounts()[due.account];
  if (account.held > 0) load_.cost += account.grants->size() / kPassedGrantsPerCost;
  const std::optional<GrantBook::Due> first = books_.grants().EarliestOf(due.account);
  if (!first || due < *first) {
    load_.cost += kExpiryCost;
    return false;
  }
  const GrantFunds* const funds =
      MakeStandInForGrant(books_.accounts(), due.account, first->rank(), original_);
  Write(ExpireGrant{.grant = funds->key()}, {.entry = &original_});
  return true;
}

template <class T>
void Expirer::Write(const T& expire, const Original& original) {
  record_.clear();
  AppendRecord(record_, kOp<T>, expire);
  std::string& entries = journal_.NextEntry(now_, kNoToken);
  const Entry& entry = shards_.serial().Write(expire, Reader(record_).Record(),
                                              {journal_.head().seq, now_, kNoToken},
                                              {books_, original}, entries, nullptr);
  IndexSequel(entry, hasher_, keys_);
  ++load_.count;
  load_.Add(entry);
  load_.cost += kExpiryCost;
}

}  // namespace hotledger
