// A snapshot starts from the current accounts, which are listed without reading the journal. An
// account that has changed since the wanted seq is then rolled back using its first entry after
// that seq, which gives both the new state and the change. So the cost is one listing of the
// accounts, plus one sequential read of the entries since.

#include "tools/csv/snapshot.h"

#include <fmt/core.h>

#include <vector>

#include "engine/base/check.h"
#include "engine/format/reply_codec.h"
#include "engine/json/json_reader.h"
#include "tools/common/retry.h"
#include "tools/common/time_flag.h"

namespace hotledger {
namespace {

constexpr int64_t kNotYetOpen = -1;  // The version of an account that didn't exist yet.

// Reading this many entries in order costs about as much as one account's search of its history.
constexpr Seq kEntriesWorthASearch = 500;

void CopyState(const AccountState& state, Row& row) {
  row.balance = state.balance;
  row.overdraft = state.available - state.balance + state.held.value_or(0);
  row.version = state.version;
}

// An account just before an entry.
struct Before {
  int64_t version = kNotYetOpen;
  Amount balance = 0;
  std::optional<Amount> overdraft = 0;  // Unknown if the entry replaced it.
};

Before BeforeOf(const FeedEntry& entry, const FeedAccount& after) {
  absl::int128 balance = absl::int128(after.balance) + after.lapsed;
  if (entry.moves_money()) {
    for (const Leg& leg : entry.legs) {
      if (leg.from == after.account) balance += leg.amount;
      if (leg.to == after.account) balance -= leg.amount;
    }
  }
  Before before{after.version - 1, static_cast<Amount>(balance), after.overdraft()};
  const auto* configure = std::get_if<Configure>(&entry.command);
  if (configure != nullptr && configure->overdraft) before.overdraft.reset();
  return before;
}

// Rolls the rows back to `at`. Rows whose earlier state the entries don't reveal go into `unsure`.
absl::Status Undo(Ledger& ledger, const FeedPosition& at, Seq last, BalanceTable& balances,
                  std::vector<Row*>& unsure) {
  BalanceSearch<Before> search(balances, [&](size_t place, const Before& before) {
    if (place == BalanceTable::kNoRow || balances.rows()[place].version <= before.version) return;
    Row& row = balances.rows()[place];
    row.version = before.version;
    row.balance = before.balance;
    row.overdraft = before.overdraft.value_or(0);
    if (!before.overdraft) unsure.push_back(&row);
  });
  RETURN_IF_ERROR(ReadEntries(ledger, at, last, [&](const FeedEntry& entry) {
    if (const auto* open = std::get_if<Open>(&entry.command)) search.Add(open->account, {});
    for (const FeedAccount& one : entry.accounts) search.Add(one.account, BeforeOf(entry, one));
  }));
  search.Finish();
  return absl::OkStatus();
}

absl::Status SearchHistory(Ledger& ledger, const std::vector<Row*>& rows, Seq seq) {
  return RunAllWithRetries(
      ledger, rows.size(),
      [&](size_t i, Batch& batch) {
        batch.Add(Balance{.account = rows[i]->account, .at_seq = seq});
      },
      [&](size_t i, const Reply& reply) {
        if (reply.status == Status::kUnknownAccount) {
          rows[i]->version = kNotYetOpen;
        } else if (reply.accounts.empty()) {
          return FailureOf(reply);
        } else {
          CopyState(reply.accounts.front(), *rows[i]);
        }
        return absl::OkStatus();
      });
}

// Moves `at` to the end of the atomic group that it is inside, if any. An entry follows it.
absl::Status FinishGroup(Ledger& ledger, FeedPosition& at) {
  const FeedPosition after = at;
  return ReadEntries(ledger, after, after.seq + 1, [&](const FeedEntry& entry) {
    if (entry.group != 0 && entry.group <= after.seq) at.seq = entry.seq;
  });
}

}  // namespace

absl::StatusOr<Time> TimeFrom(Ledger& ledger, std::string_view field, const std::string& text) {
  if (text == kNow) {
    ASSIGN_OR_RETURN(const Reply present, RunWithRetries(ledger, Position{}));
    return NowFor(field, present.time);
  }
  Time time;
  if (ReadTime(SchemaOf(field), text, time)) return time;
  return absl::InvalidArgumentError(Requirement(SchemaOf(field)));
}

absl::StatusOr<FeedPosition> Locate(Ledger& ledger, const Moment& moment) {
  // A listing waits for every overdue hold and grant to expire, and a read of the feed doesn't.
  RETURN_IF_ERROR(RunWithRetries(ledger, Accounts{.limit = 1}).status());
  ASSIGN_OR_RETURN(FeedPosition at, EndOf(ledger));
  // A standby may only be behind. This read waits for it, or else goes to the leader.
  if (moment.seq > at.seq && ledger.Run(Accounts{.limit = 1, .min_seq = moment.seq}).ok()) {
    ASSIGN_OR_RETURN(at, EndOf(ledger));
  }
  if (moment.seq > at.seq) {
    return absl::InvalidArgumentError(
        fmt::format("--at-seq is {}, but the last entry is {}", *moment.seq, at.seq));
  }
  if (moment.seq && *moment.seq < at.seq) {
    at.seq = *moment.seq;
    RETURN_IF_ERROR(FinishGroup(ledger, at));
  }
  if (!moment.time.empty()) {
    ASSIGN_OR_RETURN(const Time time, TimeFrom(ledger, "at_time", moment.time));
    ASSIGN_OR_RETURN(at.seq, SeqAt(ledger, time, at.seq));
  }
  return at;
}

absl::StatusOr<BalanceTable> BalancesAt(Ledger& ledger, const FeedPosition& at,
                                        std::string_view prefix, AssetScales& scales) {
  BalanceTable balances;
  RETURN_IF_ERROR(ListAccounts(ledger, prefix, std::nullopt, [&](const AccountState& state) {
    const size_t known = balances.assets().size();
    CopyState(state, balances.Add({.account = state.account}, state.asset));
    if (balances.assets().size() > known) scales.Note(state);
  }));
  ASSIGN_OR_RETURN(const FeedPosition end, EndOf(ledger));
  std::vector<Row*> unsure;
  if (end.seq - at.seq > kEntriesWorthASearch * std::ssize(balances.rows())) {
    for (Row& row : balances.rows()) unsure.push_back(&row);
  } else {
    RETURN_IF_ERROR(Undo(ledger, at, end.seq, balances, unsure));
  }
  RETURN_IF_ERROR(SearchHistory(ledger, unsure, at.seq));
  // The client may have reconnected meanwhile, to a ledger that was restored from a backup.
  RETURN_IF_ERROR(CheckPosition(ledger, at));
  balances.RemoveIf([](const Row& row) { return row.version == kNotYetOpen; });
  return balances;
}

}  // namespace hotledger
