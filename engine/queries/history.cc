#include "engine/queries/history.h"

#include <algorithm>
#include <optional>

#include "engine/books/checkpointer.h"
#include "engine/format/reply_codec.h"
#include "engine/format/validate.h"
#include "engine/queries/present.h"
#include "engine/queries/receipt.h"
#include "engine/queries/statement.h"
#include "engine/queries/sums.h"
#include "engine/records.h"

namespace hotledger {
namespace {

// A scale that was defined after a read was pinned may not be durable yet.
std::optional<int64_t> ScaleSeenBy(const PinnedRead& read, const Books& books,
                                   std::string_view asset) {
  const AssetScale* const defined = books.FindScale(asset);
  if (defined == nullptr || defined->seq > read.seq) return std::nullopt;
  return defined->scale;
}

}  // namespace

absl::StatusOr<Reply> History::Answer(const PinnedRead& read, bool may_use_archive) {
  while (true) {
    const std::shared_ptr<const Snapshot> base = pruner_.base();
    PastReader past(shared_, journal_, store_, base, may_use_archive);
    absl::StatusOr<Reply> reply =
        VisitCommand(read.command, [&](const auto& query) -> absl::StatusOr<Reply> {
          if constexpr (requires { Answer(query, read, past); }) return Answer(query, read, past);
          AbortOnBrokenInvariant(__FILE__, __LINE__, "only slow reads are pinned");
        });
    if (reply.ok()) return reply;
    if (pruner_.base() != base) continue;  // What it was reading may have been deleted meanwhile.
    const std::string message(Abridged(std::string(reply.status().message()), kMaxMessageBytes));
    if (IsHistoryGone(reply.status())) {
      return Reply{.status = Status::kHistoryGone,
                   .message = fmt::format("{}; the node has the entries after seq {}", message,
                                          past.base_seq())};
    }
    if (IsArchiveFailure(reply.status()))
      return Reply{.status = Status::kUnreachable, .message = message};
    return reply;
  }
}

absl::StatusOr<Reply> History::Answer(const Balance& query, const PinnedRead& read,
                                      PastReader& past) {
  Seq seq = query.at_seq.value_or(read.seq);
  if (query.at_time) {
    ASSIGN_OR_RETURN(seq, past.cursor().SeqAt(*query.at_time, read.seq, *read.rewinds));
  }
  const Account& account = shared_.names()[read.account];
  if (query.at_seq && account.opened_seq() <= seq + static_cast<Seq>(kMaxSteps)) {
    ASSIGN_OR_RETURN(seq, past.ReachWhole(seq));
  }
  if (account.opened_seq() > seq) {
    return Reply{.status = Status::kUnknownAccount, .message = "the account was not yet open then"};
  }
  RETURN_IF_ERROR(past.Reach(seq));
  Reply reply{.accounts = {{.account = std::string(account.name())}}, .listed = Listed::kAccounts};
  RETURN_IF_ERROR(past.ReadState(read.account, read.account_seq, seq, reply.accounts.front()));
  const FairLock lock(shared_.mutex);
  AccountState& state = reply.accounts.front();
  state.asset = shared_.books.assets()[account.asset].name;
  state.scale = ScaleSeenBy(read, shared_.books, state.asset);
  return reply;
}

// Only for a hold of format 1 that was captured or released.
absl::StatusOr<Reply> History::Answer(const Lookup& /*query*/, const PinnedRead& read,
                                      PastReader& past) {
  Entry hold;
  RETURN_IF_ERROR(past.Reach(read.account_seq - 1));
  RETURN_IF_ERROR(past.cursor().Read(read.account_seq, hold));
  std::string record;
  AppendReceipt(record, hold, shared_.names());
  Reply reply{.command = {std::string(hold.command)}, .reply = ReplyIn(record)};
  const absl::Status status = journal_.Scan(hold.seq + 1, read.seq, [&](const Entry& entry) {
    if (entry.original != hold.seq || entry.reservation) return absl::OkStatus();
    DescribeClosedHold(hold, entry.op(), reply);
    return absl::CancelledError();
  });
  if (!status.ok() && !absl::IsCancelled(status)) return status;
  return reply;
}

absl::StatusOr<Reply> History::Answer(const Statement& query, const PinnedRead& read,
                                      PastReader& past) {
  // A long page is most likely part of an export, which won't read it again.
  constexpr int64_t kMostCachedLines = 200;
  constexpr int64_t kAmpleMemoryBytes = int64_t{512} << 20;
  if (query.limit <= kMostCachedLines && store_.SpareMemoryBytes() > kAmpleMemoryBytes)
    past.UseCache(entry_cache_);
  return ReadStatement(query, read, past);
}

absl::StatusOr<Reply> History::Answer(const Sums& query, const PinnedRead& read, PastReader& past) {
  GroupRanking::Options options{sums_groups_, store_.identity().hash_seed};
  // A group takes up to 400 bytes, and several reads may run at once.
  const auto affordable =
      static_cast<size_t>(std::max<int64_t>(store_.SpareMemoryBytes() / 2000, 10'000));
  if (affordable < options.groups_at_once) {
    options.most_groups = options.most_groups * affordable / options.groups_at_once;
    options.groups_at_once = affordable;
  }
  return ReadSums(query, read, past, options, [&] {
    return ends_long_reads_ || (read.abandoned != nullptr && *read.abandoned);
  });
}

absl::StatusOr<Reply> History::Answer(const Accounts& query, const PinnedRead& read,
                                      PastReader& past) {
  const AccountTable& accounts = shared_.names();
  ASSIGN_OR_RETURN(const Seq seq, query.at_seq ? past.ReachWhole(*query.at_seq) : read.seq);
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
  std::vector<AccountId> ids;
  for (const std::string_view prefix : read.filter != nullptr
                                           ? read.filter->accounts().Within(query.prefix)
                                           : std::vector<std::string_view>{query.prefix}) {
    const std::vector<AccountId> more =
        names_.List(count, prefix, query.after, limit + 1 - ids.size());
    ids.insert(ids.end(), more.begin(), more.end());
  }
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
      AccountState& state = reply.accounts.emplace_back(ListedState(shared_.books, ids[i]));
      if (state.scale) state.scale = ScaleSeenBy(read, shared_.books, state.asset);
      last_seqs.push_back(accounts[ids[i]].last_seq);
    }
  }
  for (size_t i = 0; i < ids.size(); ++i) {
    if (last_seqs[i] <= seq) continue;
    RETURN_IF_ERROR(past.ReadState(ids[i], last_seqs[i], seq, reply.accounts[i]));
  }
  return reply;
}

absl::StatusOr<Reply> History::Answer(const Totals& query, const PinnedRead& read,
                                      PastReader& past) {
  Totals by_seq = query;
  if (query.at_time) {
    ASSIGN_OR_RETURN(by_seq.at_seq, past.cursor().SeqAt(*query.at_time, read.seq, *read.rewinds));
  }
  if (!query.prefix.empty() || (read.filter != nullptr && !read.filter->accounts().has_all()))
    return SumAccounts(by_seq, "", read, past);
  ASSIGN_OR_RETURN(const Seq seq, past.ReachWhole(by_seq.at_seq.value_or(read.seq)));
  ASSIGN_OR_RETURN(PastTurnover totals, past.TurnoverBy(seq));
  RETURN_IF_ERROR(journal_.Scan(totals.seq + 1, seq, [&](const Entry& entry) {
    AddTurnover(entry, shared_.names(), totals.turnovers);
    return absl::OkStatus();
  }));
  Reply reply{.listed = Listed::kAssets};
  constexpr int kAssetsPerLock = 2048;
  for (std::string after(query.after);;) {
    const FairLock lock(shared_.mutex);
    auto at = shared_.books.asset_ids().upper_bound(after);
    for (int left = kAssetsPerLock; left > 0; --left, after = at++->first) {
      if (at == shared_.books.asset_ids().end()) return reply;
      const AssetId id = at->second;
      if (shared_.books.assets()[id].first_seq > seq) continue;
      if (std::ssize(reply.assets) == query.limit) {
        reply.next_account = reply.assets.back().asset;
        return reply;
      }
      reply.assets.push_back(
          TotalsOf(shared_.books, at->first,
                   id < totals.turnovers.size() ? totals.turnovers[id] : Turnover{}));
      reply.assets.back().scale = ScaleSeenBy(read, shared_.books, at->first);
    }
  }
}

JournalPiece History::PieceAt(Seq last_seq) const {
  const Identity identity = store_.identity();
  return {.format = identity.format,
          .ledger = static_cast<int64_t>(identity.ledger),
          .history = static_cast<int64_t>(identity.history),
          .last_seq = last_seq,
          .test_clock = identity.test_clock};
}

absl::StatusOr<Reply> History::Answer(const HistoryFile& query, const PinnedRead& read,
                                      PastReader& past) {
  auto piece = std::make_shared<JournalPiece>(PieceAt(read.seq));
  ObjectStore& local = store_.history().local();
  if (query.object.empty()) {
    NodeSnapshots listing{.base_seq = past.base() != nullptr ? past.base()->seq() : 0};
    ASSIGN_OR_RETURN(listing.snapshots, ListTables(local, kSnapshotFolder, listing.base_seq));
    piece->blocks = Encode(listing);
    return Reply{.piece = std::move(piece)};
  }
  absl::StatusOr<std::string> bytes = absl::NotFoundError("");
  if ((query.object.starts_with(kSnapshotFolder) || query.object.starts_with(kKeptFolder)) &&
      TableName::Parse(query.object)) {
    bytes = local.Get(query.object, query.offset, kJournalPieceBytes);
  }
  if (absl::IsNotFound(bytes.status()))
    return Reply{.status = Status::kNotFound, .message = "the node has no such history file"};
  ASSIGN_OR_RETURN(piece->blocks, std::move(bytes));
  return Reply{.piece = std::move(piece)};
}

absl::StatusOr<Reply> History::Answer(const Digest& query, const PinnedRead& read,
                                      PastReader& past) {
  const Seq seq = query.at_seq.value_or(read.seq);
  RETURN_IF_ERROR(past.Reach(seq));
  ASSIGN_OR_RETURN(const HistoryDigest digest, store_.history().DigestAt(seq));
  return Reply{.seq = seq, .time = read.time, .digest = DigestText(digest)};
}

absl::StatusOr<Reply> History::Answer(const Blocks& query, const PinnedRead& read,
                                      PastReader& past) {
  RETURN_IF_ERROR(past.Reach(query.from_seq));
  auto piece = std::make_shared<JournalPiece>(PieceAt(read.seq));
  const absl::Status status =
      journal_.ScanBlocks(query.from_seq, read.seq, [&](std::string_view block) {
        AppendText(piece->blocks, block);
        return piece->blocks.size() < kJournalPieceBytes ? absl::OkStatus()
                                                         : absl::CancelledError();
      });
  if (!status.ok() && !absl::IsCancelled(status)) return status;
  return Reply{.piece = std::move(piece)};
}

absl::StatusOr<Reply> History::Answer(const Position& query, const PinnedRead& read,
                                      PastReader& past) {
  ASSIGN_OR_RETURN(const Seq seq, past.cursor().SeqAt(query.at_time.value_or(Time::max()), read.seq,
                                                      *read.rewinds));
  return Reply{.seq = seq, .time = read.time};
}

}  // namespace hotledger
