#include "engine/queries/history.h"

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>
#include <optional>

#include "engine/books/checkpointer.h"
#include "engine/format/reply_codec.h"
#include "engine/queries/present.h"
#include "engine/queries/receipt.h"
#include "engine/records.h"

namespace hotledger {
namespace {

StatementLine LineOf(const Entry& entry, Time time, AccountId account) {
  const Party party = entry.PartyOf(account);
  Amount change = 0;
  if (entry.moves_money()) {
    // Legs may add up past 64 bits on the way, but never in the end.
    absl::int128 sum = 0;
    for (const Move& move : entry.moves) {
      sum += move.to == party ? move.amount : move.from == party ? -move.amount : 0;
    }
    change = static_cast<Amount>(sum);
  }
  const CommandLabels labels = LabelsOf(entry.command);
  return {.seq = entry.seq,
          .time = time,
          .op = std::string(OpName(entry.op())),
          .key = std::string(labels.key),
          .change = change,
          .balance = entry.posting(party).balance,
          .version = entry.posting(party).version,
          .memo = std::string(labels.memo),
          .by = std::string(entry.author.token)};
}

}  // namespace

// Goes back through one account's entries, each of which points to the one before.
class History::Walk {
 public:
  explicit Walk(History& history) : history_(history), cursor_(history.journal_) {}

  JournalCursor& cursor() { return cursor_; }
  const Entry& entry() const { return entry_; }
  bool at_open() const { return entry_.op() == kOp<Open>; }

  // Goes to the account's last entry at or before `seq`, walking back from its entry at `from`. The
  // account must have been open by `seq`.
  absl::Status Seek(AccountId account, Seq from, Seq seq) {
    constexpr int kStepsWorthAnAnchor = 2;
    account_ = account;
    RETURN_IF_ERROR(Enter(from));
    for (int steps = 0; entry_.seq > seq; ++steps) {
      Seq next = Previous();
      if (steps == kStepsWorthAnAnchor && next > seq) {
        ASSIGN_OR_RETURN(const Seq anchor, AnchorFrom(seq));
        next = std::min(next, anchor);
      }
      RETURN_IF_ERROR(Enter(next));
    }
    return absl::OkStatus();
  }

  absl::Status Back() { return Enter(Previous()); }

  // Sets the balances and version in `state` to those that the current entry left.
  void CopyTo(AccountState& state) const {
    const Posting posting = at_open() ? Posting{} : entry_.posting(entry_.PartyOf(account_));
    state.balance = posting.balance;
    state.available = posting.available();
    state.version = posting.version;
    state.held = posting.held;
  }

 private:
  Seq Previous() const { return entry_.seq - entry_.posting(entry_.PartyOf(account_)).back; }

  absl::Status Enter(Seq seq) {
    RETURN_IF_ERROR(cursor_.Read(seq, entry_));
    if (seq == history_.shared_.names()[account_].opened_seq() ||
        entry_.PartyOf(account_) != kOutsideParty) {
      return absl::OkStatus();
    }
    return DerivedDamage(fmt::format("entry {} is not in the history that leads to it", seq));
  }

  // The account's first anchor at or after `seq`, or the largest Seq.
  absl::StatusOr<Seq> AnchorFrom(Seq seq) {
    // An anchor moves from memory to the store, so looking in that order misses none.
    if (!recent_anchors_) {
      const FairLock lock(history_.shared_.mutex);
      recent_anchors_ = history_.shared_.books.RecentAnchors();
    }
    Seq first = std::numeric_limits<Seq>::max();
    for (const Anchor& anchor : *recent_anchors_) {
      if (anchor.account == account_ && anchor.seq >= seq) first = std::min(first, anchor.seq);
    }
    RETURN_IF_ERROR(history_.store_.ScanRecords(RecordKey(RecordKind::kAnchor, account_, seq),
                                                RecordKey(RecordKind::kAnchor, account_, first), 1,
                                                [&](std::string_view key, std::string_view) {
                                                  first = LastNumberOf(key);
                                                  return absl::OkStatus();
                                                }));
    return first;
  }

  History& history_;
  JournalCursor cursor_;
  AccountId account_ = kNoAccount;
  Entry entry_;
  std::optional<std::vector<Anchor>> recent_anchors_;
};

absl::StatusOr<Reply> History::Answer(const PinnedRead& read) {
  return VisitCommand(read.command, [&]<class T>(const T& query) -> absl::StatusOr<Reply> {
    if constexpr (OneOf<T, Balance, Statement, Accounts, Totals, Blocks, Entries, Position>)
      return Answer(query, read);
    AbortOnBrokenInvariant(__FILE__, __LINE__, "only slow reads are pinned");
  });
}

absl::StatusOr<Reply> History::Answer(const Balance& query, const PinnedRead& read) {
  Walk walk(*this);
  Seq seq = query.at_seq.value_or(read.seq);
  if (query.at_time) {
    ASSIGN_OR_RETURN(seq, walk.cursor().SeqAt(*query.at_time, read.seq, *read.rewinds));
  }
  const Account& account = shared_.names()[read.account];
  if (account.opened_seq() > seq) {
    return Reply{.status = Status::kUnknownAccount, .message = "the account was not yet open then"};
  }
  RETURN_IF_ERROR(walk.Seek(read.account, read.account_seq, seq));
  Reply reply{.accounts = {{.account = std::string(account.name())}}, .listed = Listed::kAccounts};
  walk.CopyTo(reply.accounts.front());
  const FairLock lock(shared_.mutex);
  reply.accounts.front().asset = shared_.books.assets()[account.asset].name;
  return reply;
}

absl::StatusOr<Reply> History::Answer(const Statement& query, const PinnedRead& read) {
  Walk walk(*this);
  Seq seq = std::min(read.seq, query.before_seq.value_or(read.seq + 1) - 1);
  if (query.until && *query.until > Time::min()) {
    ASSIGN_OR_RETURN(seq, walk.cursor().SeqAt(*query.until - Time::duration(1),
                                              std::max<Seq>(seq, 0), *read.rewinds));
  }
  Reply reply{.listed = Listed::kLines};
  if (seq < shared_.names()[read.account].opened_seq() || query.until == Time::min()) return reply;
  RETURN_IF_ERROR(walk.Seek(read.account, read.account_seq, seq));
  while (!walk.at_open()) {
    const Time time = CorrectedTime(*read.rewinds, walk.entry().seq, walk.entry().time);
    if (time < query.since) break;
    if (std::ssize(reply.lines) == query.limit) {
      reply.next = reply.lines.back().seq;
      break;
    }
    reply.lines.push_back(LineOf(walk.entry(), time, read.account));
    RETURN_IF_ERROR(walk.Back());
  }
  return reply;
}

absl::StatusOr<Reply> History::Answer(const Accounts& query, const PinnedRead& read) {
  const AccountTable& accounts = shared_.names();
  const Seq seq = query.at_seq.value_or(read.seq);
  AccountId count = 0;  // How many accounts were open by `seq`.
  for (AccountId beyond = read.accounts; count < beyond;) {
    const AccountId middle = count + (beyond - count) / 2;
    if (accounts[middle].opened_seq() <= seq) {
      count = middle + 1;
    } else {
      beyond = middle;
    }
  }

  Reply reply{.listed = Listed::kAccounts};
  const auto limit = static_cast<size_t>(query.limit);
  std::vector<AccountId> ids = names_.List(count, query.prefix, query.after, limit + 1);
  if (ids.size() > limit) {
    ids.pop_back();
    reply.next_account = accounts[ids.back()].name();
  }

  // Copy the accounts' present state. Any that has changed since `seq` is then read from the
  // journal instead.
  constexpr size_t kAccountsPerLock = 2048;
  std::vector<Seq> last_seqs;
  reply.accounts.reserve(ids.size());
  while (last_seqs.size() < ids.size()) {
    const size_t end = std::min(ids.size(), last_seqs.size() + kAccountsPerLock);
    const FairLock lock(shared_.mutex);
    for (size_t i = last_seqs.size(); i < end; ++i) {
      constexpr size_t kAhead = 8;
      if (i + 2 * kAhead < ids.size()) {
        StartFetching(&accounts[ids[i + 2 * kAhead]]);
        StartFetching(accounts[ids[i + kAhead]].name().data());
      }
      reply.accounts.push_back(ListedState(shared_.books, ids[i]));
      last_seqs.push_back(accounts[ids[i]].last_seq);
    }
  }
  Walk walk(*this);
  for (size_t i = 0; i < ids.size(); ++i) {
    if (last_seqs[i] <= seq) continue;
    RETURN_IF_ERROR(walk.Seek(ids[i], last_seqs[i], seq));
    walk.CopyTo(reply.accounts[i]);
  }
  return reply;
}

absl::StatusOr<Reply> History::Answer(const Totals& query, const PinnedRead& read) {
  const Seq seq = query.at_seq.value_or(read.seq);
  PastTurnover past;
  RETURN_IF_ERROR(AdvanceTurnover(store_, seq, past));
  RETURN_IF_ERROR(journal_.Scan(past.seq + 1, seq, [&](const Entry& entry) {
    AddTurnover(entry, shared_.names(), past.turnovers);
    return absl::OkStatus();
  }));
  std::vector<Asset> assets;
  {
    const FairLock lock(shared_.mutex);
    assets = shared_.books.assets();
  }
  return ReadTotals(assets, past.turnovers, seq);
}

absl::StatusOr<Reply> History::Answer(const Blocks& query, const PinnedRead& read) {
  auto piece = std::make_shared<JournalPiece>(
      JournalPiece{.format = store_.identity().format,
                   .ledger = static_cast<int64_t>(store_.identity().ledger),
                   .history = static_cast<int64_t>(store_.identity().history),
                   .last_seq = read.seq,
                   .test_clock = store_.identity().test_clock});
  const absl::Status status =
      journal_.ScanBlocks(query.from_seq, read.seq, [&](std::string_view block) {
        AppendText(piece->blocks, block);
        return piece->blocks.size() < kJournalPieceBytes ? absl::OkStatus()
                                                         : absl::CancelledError();
      });
  if (!status.ok() && !absl::IsCancelled(status)) return status;
  return Reply{.piece = std::move(piece)};
}

absl::StatusOr<Reply> History::Answer(const Entries& query, const PinnedRead& read) {
  auto page = std::make_shared<EntryPage>(
      EntryPage{.ledger = static_cast<int64_t>(store_.identity().ledger),
                .history = static_cast<int64_t>(store_.identity().history),
                .last_seq = read.seq});
  const Seq previous = query.from_seq - 1;
  if (previous >= 1 && previous <= page->last_seq) {
    ASSIGN_OR_RETURN(const BlockHeader header, JournalCursor(journal_).HeaderAt(previous));
    page->previous_time = header.time;
  }
  const Seq last = std::min(page->last_seq, previous + query.limit);
  std::array<Entry, kBlockEntries> entries;
  const absl::Status status =
      journal_.ScanBlocks(query.from_seq, last, [&](std::string_view block) {
        size_t count = 0;
        for (BlockReader reader(block); reader.Next() && reader.entry().seq <= last;) {
          if (reader.entry().seq < query.from_seq) continue;
          RETURN_IF_ERROR(ReadEntry(reader.entry(), entries.at(count++)));
        }
        AppendFeedEntries(page->entries, std::span(entries).first(count), shared_.names());
        page->count += static_cast<int64_t>(count);
        return page->entries.size() < kEntryPageBytes ? absl::OkStatus() : absl::CancelledError();
      });
  if (!status.ok() && !absl::IsCancelled(status)) return status;
  return Reply{.page = std::move(page)};
}

absl::StatusOr<Reply> History::Answer(const Position& query, const PinnedRead& read) {
  ASSIGN_OR_RETURN(const Seq seq, JournalCursor(journal_).SeqAt(query.at_time.value_or(Time::max()),
                                                                read.seq, *read.rewinds));
  return Reply{.seq = seq, .time = read.time};
}

}  // namespace hotledger
