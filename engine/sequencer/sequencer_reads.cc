// The sequencer's part in reads. It answers from memory what it can, and pins the others to the
// present seq, for History to answer on another thread.

#include <algorithm>

#include <fmt/format.h>

#include "engine/access/visibility.h"
#include "engine/format/reply_codec.h"
#include "engine/queries/present.h"
#include "engine/sequencer/sequencer.h"

namespace hotledger {
namespace {

// What a caller's reply budget is charged for each row that a slow read may give.
constexpr int64_t kLargestRowBytes = 512;

// What a read counts as, in rows, if it goes through a stretch of the journal, or only a page of
// it.
constexpr int64_t kReplayRows = 2048;
constexpr int64_t kPageRows = 100;

}  // namespace

absl::Status Sequencer::Take(const Balance& query, const FetchedRequest& one) {
  if (!Settle(query.account)) return absl::OkStatus();
  if (query.at_seq || query.at_time) return Pin(one, query.at_seq, 1, kPageRows, query.account);
  const Scope* const scope = answer_->job->filter();
  const bool hides_keys = scope != nullptr && !scope->keys().has_all();  // Grants show theirs.
  if (query.all_grants || hides_keys) {
    std::string& replies = Barrier();
    const AccountId id = books_.accounts().Find(query.account);
    if (id == kNoAccount) return Refuse(Status::kUnknownAccount);
    Reply reply{.accounts = {FullState(books_, id, now_.time, query.all_grants)},
                .listed = Listed::kAccounts};
    load_.cost += reply.accounts.front().grants.size();
    if (hides_keys) CutDownGrantsAndHolds(*scope, reply);
    AppendReply(replies, reply);
  } else if (shards_.several()) {
    shards_.Add(one.request.command, answer_->job->PayersOf(one.request).front(), kNoToken,
                answer_->replies);
  } else {
    shards_.serial().ReadBalance(query.account, now_.time, answer_->replies);
  }
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Lookup& query, const FetchedRequest& one) {
  std::string& replies = Barrier();
  ASSIGN_OR_RETURN(const Entry* entry, finder_.FindFirst(query.key, one));
  if (entry == nullptr) return Refuse(Status::kNotFound);
  ASSIGN_OR_RETURN(const bool hidden, IsHidden(*entry, one));
  if (hidden) return Refuse(Status::kUnauthorized, DenialMessage(Denial::kEntry));
  const Seq before = journal_.head().seq;
  if (overdue_ && !SettleAccountsOf(entry)) return absl::OkStatus();
  // A hold that has left the node is found only until it expires.
  if (journal_.head().seq != before) return Take(query, one);
  load_.Add(*entry);
  ASSIGN_OR_RETURN(const Original fate, finder_.FateOf(*entry, one));
  if (NeedsScanForState(fate)) {
    RETURN_IF_ERROR(Pin(one, std::nullopt, 1, kReplayRows));
    answer_->reads.back().account_seq = entry->seq;
    return absl::OkStatus();
  }
  Reply reply{.command = {std::string(entry->command)}};
  ASSIGN_OR_RETURN(reply.reply, FirstReplyOf(*entry, one));
  DescribeFate(fate, books_, reply);
  AppendReply(replies, reply);
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Statement& query, const FetchedRequest& one) {
  if (!Settle(query.account)) return absl::OkStatus();
  return Pin(one, std::nullopt, query.limit, query.limit, query.account);
}

absl::Status Sequencer::Take(const Sums& query, const FetchedRequest& one) {
  if (!Settle(query.account)) return absl::OkStatus();
  if (query.by.empty()) return Pin(one, std::nullopt, 1, kPageRows, query.account);
  return Pin(one, std::nullopt, query.limit + kReplayRows, kReplayRows, query.account);
}

absl::Status Sequencer::Take(const Holds& query, const FetchedRequest& /*one*/) {
  if (!Settle(query.account)) return absl::OkStatus();
  const AccountId id = books_.accounts().Find(query.account);
  if (id == kNoAccount) return Refuse(Status::kUnknownAccount);
  Reply reply = ReadHolds(books_, id, query);
  for (const OpenHold& hold : reply.holds) load_.cost += 1 + hold.legs.size();
  if (const Scope* scope = answer_->job->filter()) CutDownGrantsAndHolds(*scope, reply);
  AppendReply(Barrier(), reply);
  return absl::OkStatus();
}

// A read of all accounts waits for all expiries.
absl::Status Sequencer::Take(const Accounts& query, const FetchedRequest& one) {
  if (!query.at_seq && !Settle(std::nullopt)) return absl::OkStatus();
  return Pin(one, query.at_seq, query.limit, query.limit);
}

absl::Status Sequencer::Take(const Totals& query, const FetchedRequest& one) {
  if (!SeesAllAccounts() || !query.prefix.empty()) return PinSumOfAccounts(one, query.at_seq);
  // Past totals need a replay of the journal, so the read is charged as if its reply were long, and
  // other callers get their turn.
  if (!query.at_seq && !Settle(std::nullopt)) return absl::OkStatus();
  if (query.at_seq || query.at_time)
    return Pin(one, query.at_seq, query.limit + kReplayRows, kReplayRows);
  std::string& replies = Barrier();
  const Reply reply = ReadTotals(books_, query);
  load_.cost += reply.assets.size();
  AppendReply(replies, reply);
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const AssetInfo& query, const FetchedRequest& one) {
  if (!SeesAllAccounts()) return PinSumOfAccounts(one, std::nullopt);
  if (!Settle(std::nullopt)) return absl::OkStatus();
  std::string& replies = Barrier();
  AppendReply(replies, ReadAsset(books_, query.asset));
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Blocks& /*query*/, const FetchedRequest& one) {
  return Pin(one, std::nullopt, int64_t{kJournalPieceBytes} / kLargestRowBytes, kPageRows);
}

absl::Status Sequencer::Take(const Entries& query, const FetchedRequest& one) {
  Barrier();
  if (query.from_seq == journal_.head().seq + 1) WaitFor(query.from_seq, query.wait_ms);
  return Pin(one, std::nullopt, std::min(query.limit, int64_t{kEntryPageBytes} / kLargestRowBytes),
             kPageRows);
}

// A filter may have to search far for one entry, so the read is charged for a full page.
absl::Status Sequencer::Take(const ReadFeed& query, const FetchedRequest& one) {
  Barrier();
  const Seq behind = journal_.head().seq - query.after;
  if (behind >= 0 && query.before_seq.value_or(kMaxAmount) == kMaxAmount) {
    WaitFor(query.after + 1, query.wait_ms);
    answer_->waits_for_match = answer_->awaited_seq != 0;
  }
  const bool searches = !query.prefix.empty() || !query.tags.empty() || query.low ||
                        answer_->job->filter() != nullptr;
  const bool far = searches && std::min(behind, query.before_seq.value_or(kNoLimit) - query.after) >
                                   Entries{}.limit;
  return Pin(one, std::nullopt, searches ? kReplayRows : std::min(query.limit, kReplayRows),
             far ? kReplayRows : kPageRows);
}

// A read waits for a new entry only if it is alone in its batch, so that it holds up no other
// reply.
void Sequencer::WaitFor(Seq seq, int64_t wait_ms) {
  const Job& job = *answer_->job;
  if (wait_ms == 0 || job.requests.size() != 1) return;
  answer_->awaited_seq = seq;
  answer_->wait_until = job.arrived + std::chrono::milliseconds(wait_ms);
}

absl::Status Sequencer::RefuseMinSeq(Seq min_seq) {
  return Refuse(Status::kInvalid, fmt::format("\"min_seq\" is {}, but the last entry is {}",
                                              min_seq, shards_.last_seq()));
}

absl::Status Sequencer::Take(const Digest& query, const FetchedRequest& one) {
  return Pin(one, query.at_seq, 1, kReplayRows);
}

absl::Status Sequencer::Take(const HistoryFile& /*query*/, const FetchedRequest& one) {
  return Pin(one, std::nullopt, int64_t{kJournalPieceBytes} / kLargestRowBytes, kPageRows);
}

absl::Status Sequencer::Take(const Position& query, const FetchedRequest& one) {
  if (query.at_time) return Pin(one, std::nullopt, 1, kPageRows);
  std::string& replies = Barrier();
  AppendReply(replies, {.seq = journal_.head().seq,
                        .time = now_.time,
                        .has_scales = answer_->job->scope() != nullptr && books_.has_scales()});
  return absl::OkStatus();
}

absl::StatusOr<bool> Sequencer::IsHidden(const Entry& first, const FetchedRequest& one) {
  const Scope* const scope = answer_->job->filter();
  if (scope == nullptr) return false;
  if (!SeesEntry(*scope, first, books_.accounts())) return true;
  if (!first.group) return false;
  ASSIGN_OR_RETURN(const std::shared_ptr<Reply> receipt, FirstReplyOf(first, one));
  return !SeesReceipt(*scope, *receipt);
}

bool Sequencer::SeesAllAccounts() const {
  return answer_->job->scope() == nullptr || answer_->job->scope()->accounts().has_all();
}

absl::Status Sequencer::PinSumOfAccounts(const FetchedRequest& one, std::optional<Seq> at_seq) {
  if (!at_seq && !Settle(std::nullopt)) return absl::OkStatus();
  return Pin(one, at_seq, kReplayRows, kReplayRows);
}

absl::Status Sequencer::Pin(const FetchedRequest& one, std::optional<Seq> at_seq, int64_t rows,
                            int64_t work, std::optional<std::string_view> account) {
  std::string& replies = Barrier();
  PinnedRead read{.command = one.request.command,
                  .seq = journal_.head().seq,
                  .time = now_.time,
                  .rewinds = books_.rewinds(),
                  .accounts = books_.accounts().size(),
                  .account = account ? books_.accounts().Find(*account) : kNoAccount,
                  .offset = replies.size(),
                  .filter = answer_->job->filter(),
                  .abandoned = &answer_->job->caller->abandoned};
  if (at_seq > read.seq) {
    AppendRefusal(replies, Status::kInvalid,
                  fmt::format("\"at_seq\" is {}, but the last entry is {}", *at_seq, read.seq));
  } else if (account && read.account == kNoAccount) {
    AppendRefusal(replies, Status::kUnknownAccount);
  } else {
    if (account) {
      read.latest = books_.LatestAnchor(read.account);
      read.account_seq = read.latest.seq;
      read.refusal_seq = books_.accounts()[read.account].last_refusal();
    }
    answer_->reads.push_back(std::move(read));
    answer_->read_rows += work;
    answer_->charge += rows * kLargestRowBytes;
  }
  return absl::OkStatus();
}

}  // namespace hotledger
