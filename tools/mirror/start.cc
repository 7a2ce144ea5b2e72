#include "tools/mirror/start.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "engine/base/check.h"
#include "engine/format/reply_codec.h"
#include "tools/common/retry.h"
#include "tools/mirror/grants.h"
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

// Returns `seq`, or the seq before its atomic group if more of that group follows.
absl::StatusOr<Seq> BackOutOfGroup(Ledger& ledger, const FeedPosition& end, Seq seq) {
  if (seq == end.seq) return seq;
  Seq group = 0;
  RETURN_IF_ERROR(ReadEntries(ledger, {seq, end.ledger, end.history}, seq + 1,
                              [&](const FeedEntry& entry) { group = entry.group; }));
  return group != 0 ? std::min(seq, group - 1) : seq;
}

// What the tables must take from the ledger again, because it may have changed in a lost entry.
struct LostChanges {
  std::vector<std::string> accounts;
  GrantRows grants;
};

// Returns the last shared seq, which is never inside an atomic group.
absl::StatusOr<Seq> FindLastShared(Ledger& ledger, const MirrorPlace& place,
                                   const FeedPosition& cursor, const FeedPosition& end,
                                   LostChanges& changed) {
  if (cursor.seq == 0) return 0;
  ASSIGN_OR_RETURN(const Seq feed_start, StartOfFeed(ledger));
  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(place));
  ASSIGN_OR_RETURN(const Seq oldest_row, tables.OldestSeq(tables.entries()));
  const Seq start = std::max(feed_start, oldest_row - 1);
  const Seq last = std::min(cursor.seq, end.seq);
  Seq shared = start;
  if (start < last) {
    ASSIGN_OR_RETURN(shared, SharedHistory(ledger, tables, end).FindEnd(start, last));
    ASSIGN_OR_RETURN(shared, BackOutOfGroup(ledger, end, shared));
  }
  if (shared <= start && start > 0) {
    return absl::AbortedError(
        "it has been restored, and no entry that both still hold is the same in both");
  }
  ASSIGN_OR_RETURN(changed.accounts, tables.AccountsChangedAfter(shared));
  ASSIGN_OR_RETURN(changed.grants, tables.GrantsChangedAfter(shared));
  return shared;
}

}  // namespace

// The accounts and grants are listed while they change. The entries from before the listing until
// after it then bring all of them to the same seq, and no read of the past is needed.
absl::Status StartFromSnapshot(Ledger& ledger, const MirrorPlace& place,
                               const FeedPosition& cursor) {
  ASSIGN_OR_RETURN(const FeedPosition before, EndOf(ledger));
  MirrorRows states;
  RETURN_IF_ERROR(ListAccountsAndGrants(
      ledger, before.seq, states.grants(),
      [&](const AccountState& state) { states.AddAccount(state, before.seq); }));
  ASSIGN_OR_RETURN(const FeedPosition after, EndOf(ledger));
  absl::Status added;
  RETURN_IF_ERROR(ReadEntries(ledger, before, after.seq, [&](const FeedEntry& entry) {
    added.Update(states.AddStatesOf(entry));
  }));
  RETURN_IF_ERROR(added);
  // These were used up before they could be listed.
  absl::erase_if(states.grants().by_seq,
                 [](const auto& grant) { return grant.second.key.empty(); });
  ASSIGN_OR_RETURN(const FeedPosition to,
                   CompletePosition(ledger, {after.seq, cursor.ledger, cursor.history}));

  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(place));
  ASSIGN_OR_RETURN(const bool written, tables.WriteSnapshot(states, to));
  if (written) {
    Tell(fmt::format(
        "hotledger: started from the accounts at seq {}; the tables will hold only later entries\n",
        to.seq));
  }
  return absl::OkStatus();
}

absl::Status UndoLostEntries(Ledger& ledger, const MirrorPlace& place, const FeedPosition& cursor,
                             const FeedPosition& end) {
  LostChanges changed;
  ASSIGN_OR_RETURN(const Seq shared, FindLastShared(ledger, place, cursor, end, changed));
  MirrorRows states;
  RETURN_IF_ERROR(RunAllWithRetries(
      ledger, changed.accounts.size(),
      [&](size_t i, Batch& batch) {
        batch.Add(Balance{.account = changed.accounts[i], .at_seq = shared});
      },
      [&](size_t /*i*/, const Reply& reply) {
        if (reply.status == Status::kUnknownAccount) return absl::OkStatus();
        if (reply.accounts.empty()) return FailureOf(reply);
        states.AddAccount(reply.accounts.front(), shared);
        return absl::OkStatus();
      }));
  ASSIGN_OR_RETURN(const FeedPosition to,
                   CompletePosition(ledger, {shared, end.ledger, end.history}));
  RETURN_IF_ERROR(RewindGrants(ledger, to, changed.grants));
  states.grants() = std::move(changed.grants);

  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(place));
  ASSIGN_OR_RETURN(const bool undone, tables.Undo(cursor, to, states));
  if (!undone) return absl::OkStatus();
  Tell(fmt::format("hotledger: the ledger has been restored; going on from seq {}{}\n", shared,
                   shared == cursor.seq ? ", with no entry lost"
                                        : fmt::format("; the entries from there to seq {0} are now "
                                                      "in {1}undone_entries and {1}undone_legs",
                                                      cursor.seq, place.table_prefix)));
  return absl::OkStatus();
}

}  // namespace hotledger
