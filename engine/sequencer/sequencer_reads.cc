// The sequencer's part in reads. It answers from memory what it can, and pins the others to the
// present seq, for History to answer on another thread.

#include <algorithm>

#include <fmt/format.h>

#include "engine/format/reply_codec.h"
#include "engine/queries/present.h"
#include "engine/sequencer/sequencer.h"

namespace hotledger {
namespace {

// What a caller's reply budget is charged for each row that a slow read may give.
constexpr int64_t kLargestRowBytes = 512;

}  // namespace

absl::Status Sequencer::Take(const Balance& query, const Request& request) {
  if (query.at_seq || query.at_time) return Pin(request, query.at_seq, 1, query.account);
  if (shards_.several()) {
    shards_.Add(request.command, answer_->job->PayersOf(request).front(), kNoToken,
                answer_->replies);
  } else {
    shards_.serial().ReadBalance(query.account, now_.time, answer_->replies);
  }
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Lookup& query, const Request& request) {
  std::string& replies = Barrier();
  ASSIGN_OR_RETURN(const Entry* entry, FindFirst(query.key, request));
  if (entry == nullptr) {
    AppendRefusal(replies, Status::kNotFound);
  } else {
    AppendReply(replies, {.command = {std::string(entry->command)},
                          .reply = std::make_shared<Reply>(ReceiptOf(*entry, books_.accounts()))});
  }
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Statement& query, const Request& request) {
  return Pin(request, std::nullopt, query.limit, query.account);
}

absl::Status Sequencer::Take(const Holds& query, const Request& /*request*/) {
  const AccountId id = books_.accounts().Find(query.account);
  if (id == kNoAccount) {
    AppendRefusal(Barrier(), Status::kUnknownAccount);
  } else {
    AppendReply(Barrier(), ReadHolds(books_, id, query));
  }
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Accounts& query, const Request& request) {
  return Pin(request, query.at_seq, query.limit);
}

absl::Status Sequencer::Take(const Totals& query, const Request& request) {
  // Past totals need a replay of the journal, so the read is charged as if its reply were long, and
  // other callers get their turn.
  constexpr int64_t kReplayRows = 2048;
  if (query.at_seq) return Pin(request, query.at_seq, std::ssize(books_.assets()) + kReplayRows);
  std::string& replies = Barrier();
  AppendReply(replies, ReadTotals(books_.assets(), books_.Turnovers(), journal_.head().seq));
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Blocks& /*query*/, const Request& request) {
  return Pin(request, std::nullopt, int64_t{kJournalPieceBytes} / kLargestRowBytes);
}

absl::Status Sequencer::Take(const Entries& query, const Request& request) {
  const Job& job = *answer_->job;
  Barrier();
  // The read waits for a new entry only if it is alone in its batch, so that it holds up no other
  // reply.
  if (query.wait_ms > 0 && query.from_seq == journal_.head().seq + 1 && job.requests.size() == 1) {
    answer_->awaited_seq = query.from_seq;
    answer_->wait_until = job.arrived + std::chrono::milliseconds(query.wait_ms);
  }
  return Pin(request, std::nullopt,
             std::min(query.limit, int64_t{kEntryPageBytes} / kLargestRowBytes));
}

absl::Status Sequencer::Take(const Digest& query, const Request& request) {
  return Pin(request, query.at_seq, 1);
}

absl::Status Sequencer::Take(const HistoryFile& /*query*/, const Request& request) {
  return Pin(request, std::nullopt, int64_t{kJournalPieceBytes} / kLargestRowBytes);
}

absl::Status Sequencer::Take(const Position& query, const Request& request) {
  if (query.at_time) return Pin(request, std::nullopt, 1);
  std::string& replies = Barrier();
  AppendReply(replies, {.seq = journal_.head().seq, .time = now_.time});
  return absl::OkStatus();
}

absl::Status Sequencer::Pin(const Request& request, std::optional<Seq> at_seq, int64_t rows,
                            std::optional<std::string_view> account) {
  std::string& replies = Barrier();
  PinnedRead read{.command = request.command,
                  .seq = journal_.head().seq,
                  .time = now_.time,
                  .rewinds = books_.rewinds(),
                  .accounts = books_.accounts().size(),
                  .account = account ? books_.accounts().Find(*account) : kNoAccount,
                  .offset = replies.size()};
  if (at_seq > read.seq) {
    AppendRefusal(replies, Status::kInvalid,
                  fmt::format("\"at_seq\" is {}, but the last entry is {}", *at_seq, read.seq));
  } else if (account && read.account == kNoAccount) {
    AppendRefusal(replies, Status::kUnknownAccount);
  } else {
    if (account) read.account_seq = books_.accounts()[read.account].last_seq;
    answer_->reads.push_back(std::move(read));
    answer_->charge += rows * kLargestRowBytes;
  }
  return absl::OkStatus();
}

}  // namespace hotledger
