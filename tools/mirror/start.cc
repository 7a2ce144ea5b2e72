#include "tools/mirror/start.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "engine/base/check.h"
#include "engine/format/reply_codec.h"
#include "tools/common/retry.h"
#include "tools/mirror/tables.h"

namespace hotledger {
namespace {

// Finds the last entry that the tables and the ledger share.
class SharedHistory {
 public:
  SharedHistory(Ledger& ledger, MirrorTables& tables, const FeedPosition& end)
      : ledger_(ledger), tables_(tables), end_(end) {}

  // Both sides have the entries after `start`, up to `last`. Returns `start` if they share none.
  absl::StatusOr<Seq> FindEnd(Seq start, Seq last) {
    // On a test clock, two histories can part and later have equal entries again. So the answer of
    // the bisection stands only if this many entries before it are equal too.
    constexpr Seq kConfirmingEntries = 10'000;
    while (true) {
      Seq shared = start;
      while (shared < last) {
        const Seq middle = last - (last - shared) / 2;
        ASSIGN_OR_RETURN(const Seq equal, EqualUpTo(middle - 1, middle));
        if (equal == middle) {
          shared = middle;
        } else {
          last = middle - 1;
        }
      }
      ASSIGN_OR_RETURN(last, EqualUpTo(std::max(start, shared - kConfirmingEntries), shared));
      if (last == shared) return shared;
    }
  }

 private:
  // Compares the entries after `after` and up to `last`. Returns the seq before the first that
  // differs or has no row, or else `last`.
  absl::StatusOr<Seq> EqualUpTo(Seq after, Seq last) {
    MirrorRows rows;
    absl::Status added;
    RETURN_IF_ERROR(ReadEntries(ledger_, {after, end_.ledger, end_.history}, last,
                                [&](const FeedEntry& entry) { added.Update(rows.Add(entry)); }));
    RETURN_IF_ERROR(added);
    Seq equal = after;
    bool parted = false;
    size_t next = 0;
    RETURN_IF_ERROR(tables_.ReadRows(
        tables_.entries(), fmt::format("seq > {} AND seq <= {}", after, last), [&](auto cells) {
          for (const std::string_view cell : cells)
            parted = parted || cell != rows.entries()[next++];
          if (!parted) ++equal;
        }));
    return equal;
  }

  Ledger& ledger_;
  MirrorTables& tables_;
  const FeedPosition& end_;
};

// Returns the last shared seq, and sets `changed` to the accounts that may have changed after it.
absl::StatusOr<Seq> FindLastShared(Ledger& ledger, const MirrorPlace& place,
                                   const FeedPosition& cursor, const FeedPosition& end,
                                   std::vector<std::string>& changed) {
  if (cursor.seq == 0) return 0;
  ASSIGN_OR_RETURN(const Seq feed_start, StartOfFeed(ledger));
  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(place));
  ASSIGN_OR_RETURN(const Seq oldest_row, tables.OldestSeq(tables.entries()));
  const Seq start = std::max(feed_start, oldest_row - 1);
  const Seq last = std::min(cursor.seq, end.seq);
  Seq shared = start;
  if (start < last) {
    ASSIGN_OR_RETURN(shared, SharedHistory(ledger, tables, end).FindEnd(start, last));
  }
  if (shared == start && start > 0) {
    return absl::AbortedError(
        "it has been restored, and no entry that both still hold is the same in both");
  }
  ASSIGN_OR_RETURN(changed, tables.AccountsChangedAfter(shared));
  return shared;
}

}  // namespace

// The accounts are listed while they change. The entries from before the listing until after it
// then bring every account to the same seq, and no read of the past is needed.
absl::Status StartFromSnapshot(Ledger& ledger, const MirrorPlace& place,
                               const FeedPosition& cursor) {
  ASSIGN_OR_RETURN(const FeedPosition before, EndOf(ledger));
  MirrorRows accounts;
  RETURN_IF_ERROR(ListAccounts(ledger, "", std::nullopt, [&](const AccountState& state) {
    accounts.AddAccount(state, before.seq);
  }));
  ASSIGN_OR_RETURN(const FeedPosition after, EndOf(ledger));
  absl::Status added;
  RETURN_IF_ERROR(ReadEntries(ledger, before, after.seq, [&](const FeedEntry& entry) {
    added.Update(accounts.AddAccountsOf(entry));
  }));
  RETURN_IF_ERROR(added);
  ASSIGN_OR_RETURN(const FeedPosition to,
                   CompletePosition(ledger, {after.seq, cursor.ledger, cursor.history}));

  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(place));
  ASSIGN_OR_RETURN(const bool written, tables.WriteSnapshot(accounts, to));
  if (written) {
    Tell(fmt::format(
        "hotledger: started from the accounts at seq {}; the tables will hold only later entries\n",
        to.seq));
  }
  return absl::OkStatus();
}

absl::Status UndoLostEntries(Ledger& ledger, const MirrorPlace& place, const FeedPosition& cursor,
                             const FeedPosition& end) {
  std::vector<std::string> changed;
  ASSIGN_OR_RETURN(const Seq shared, FindLastShared(ledger, place, cursor, end, changed));
  MirrorRows accounts;
  RETURN_IF_ERROR(RunAllWithRetries(
      ledger, changed.size(),
      [&](size_t i, Batch& batch) { batch.Add(Balance{.account = changed[i], .at_seq = shared}); },
      [&](size_t /*i*/, const Reply& reply) {
        if (reply.status == Status::kUnknownAccount) return absl::OkStatus();
        if (reply.accounts.empty()) return FailureOf(reply);
        accounts.AddAccount(reply.accounts.front(), shared);
        return absl::OkStatus();
      }));
  ASSIGN_OR_RETURN(const FeedPosition to,
                   CompletePosition(ledger, {shared, end.ledger, end.history}));

  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(place));
  ASSIGN_OR_RETURN(const bool undone, tables.Undo(cursor, to, accounts));
  if (!undone) return absl::OkStatus();
  Tell(fmt::format("hotledger: the ledger has been restored; going on from seq {}{}\n", shared,
                   shared == cursor.seq ? ", with no entry lost"
                                        : fmt::format("; the entries from there to seq {0} are now "
                                                      "in {1}undone_entries and {1}undone_legs",
                                                      cursor.seq, place.table_prefix)));
  return absl::OkStatus();
}

}  // namespace hotledger
