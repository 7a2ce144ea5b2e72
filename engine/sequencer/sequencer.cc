#include "engine/sequencer/sequencer.h"

#include <fmt/core.h>

#include "engine/format/reply_codec.h"
#include "engine/queries/present.h"

namespace hotledger {
namespace {

// What a caller's room is charged for a reply that is not written yet.
constexpr int64_t kUsualReplyBytes = 48;
constexpr int64_t kLargestRowBytes = 512;

}  // namespace

Sequencer::Sequencer(Books& books, KeyIndex& keys, const Hasher& hasher, Journal& journal,
                     const Tuning& tuning)
    : books_(books),
      keys_(keys),
      hasher_(hasher),
      journal_(journal),
      tuning_(tuning),
      shards_(books, journal, tuning),
      recall_(keys, hasher, journal, books.holds(), tuning, [this] { shards_.Finish(now_); }) {}

absl::Status Sequencer::Apply(std::span<const std::shared_ptr<Job>> jobs, Time now,
                              const NoRoom& no_room, Group& group) {
  group.time = now_ = now;
  no_room_ = no_room;
  if (!no_room.why.empty()) last_why_ = no_room.why;
  taken_ = 0;
  journal_.BeginGroup(now);
  // No command runs while a hold is overdue, so none can be captured late.
  const bool read_only = no_room.read_only && !no_room.why.empty();
  if (!read_only && !ExpireDue()) jobs = {};
  recall_.BeginGroup(jobs);

  absl::Status status;
  group.answers.reserve(jobs.size());  // The shards point into them.
  for (const std::shared_ptr<Job>& job : jobs) {
    if (Full() || job->caller->room.load(std::memory_order_relaxed) <= 0) break;
    Answer& answer = group.answers.emplace_back(Answer{.job = job});
    status = TakeFrom(*job, answer);
    if (!status.ok() || !answer.last) break;
  }
  recall_.EndGroup();
  shards_.Finish(now_);
  group.entries = journal_.EndGroup();
  keys_.FreezeIfFull(journal_.head().seq);
  if (const auto due = books_.holds().Earliest()) group.next_expiry_in = due->deadline - now;
  if (read_only) group.next_expiry_in = std::chrono::seconds(1);  // To ask the store again.
  return status;
}

bool Sequencer::Full() const {
  return taken_ >= tuning_.group_commands || journal_.group_bytes() >= tuning_.group_bytes;
}

// Returns whether none is left.
bool Sequencer::ExpireDue() {
  Entry hold;
  std::string record;
  for (auto due = books_.holds().Earliest(); due && due->deadline <= now_;
       due = books_.holds().Earliest()) {
    if (Full()) return false;
    ++taken_;
    books_.holds().Get(due->seq, hold);
    const Expire expire{.hold = LabelsOf(hold.command).key};
    record.clear();
    AppendRecord(record, kOp<Expire>, expire);
    std::string& entries = journal_.NextEntry();
    Remember(shards_.serial().Write(expire, Reader(record).Record(), journal_.head().seq, now_,
                                    entries, nullptr, Original{.entry = &hold, .open = true}),
             0, hasher_, keys_);
  }
  return true;
}

absl::Status Sequencer::TakeFrom(Job& job, Answer& answer) {
  answer_ = &answer;
  const int64_t room = job.caller->room.load(std::memory_order_relaxed);
  const auto charge = [&] {
    return answer.charge + std::max(std::ssize(answer.replies),
                                    static_cast<int64_t>(answer.count) * kUsualReplyBytes);
  };
  answer.replies.reserve(std::min(job.remaining(), tuning_.group_commands) * kUsualReplyBytes);

  absl::Status status;
  while (job.remaining() > 0 && !Full() && charge() < room && status.ok()) {
    if (job.remaining() > kKeyPrefetchDistance) {
      const Request& later = job.requests[job.next + kKeyPrefetchDistance];
      keys_.Prefetch(later.key_hash);
      if (later.original_hash != 0) keys_.Prefetch(later.original_hash);
    }
    const Request& request = job.requests[job.next++];
    ++answer.count;
    ++taken_;
    if (!request.valid) {
      AppendRefusal(Barrier(), Status::kInvalid, ProblemWith(request.command).value());
      continue;
    }
    if (!shards_.several() || request.account_count > 1) {
      for (size_t i = 0; i < request.account_count; ++i) {
        books_.accounts().PrefetchAhead(job.account_hashes, request.first_account + i);
      }
    }
    status =
        VisitCommand(request.command, [&](const auto& command) { return Take(command, request); });
  }
  answer.last = job.remaining() == 0;
  answer.charge = charge();
  job.caller->room.fetch_sub(answer.charge, std::memory_order_relaxed);
  return status;
}

template <KeyedWrite T>
absl::Status Sequencer::Take(const T& command, const Request& request) {
  if (keys_.MayContain(request.key_hash)) {
    ASSIGN_OR_RETURN(const Entry* first, recall_.ByKey(command.key, request.key_hash));
    if (first != nullptr) {
      AnswerKnownKey(*first, request.command);
      return absl::OkStatus();
    }
  }
  if (RefusedForRoom()) return absl::OkStatus();
  if constexpr (RefersBack<T>) {
    Barrier();
    ASSIGN_OR_RETURN(const Original original,
                     recall_.OriginalOf(OriginalKeyOf(command), request.original_hash));
    Write(command, request, original);
  } else if (ShardLocal<T> && shards_.several()) {
    shards_.Add(request.command, answer_->job->account_hashes[request.first_account],
                answer_->replies);
    keys_.Add(request.key_hash, shards_.last_seq());
  } else {
    Write(command, request);
  }
  return absl::OkStatus();
}

template <class T, class... Context>
void Sequencer::Write(const T& command, const Request& request, const Context&... original) {
  std::string& replies = Barrier();
  std::string& entries = journal_.NextEntry();
  Remember(shards_.serial().Write(command, request.command, journal_.head().seq, now_, entries,
                                  &replies, original...),
           request.key_hash, hasher_, keys_);
}

// Expiries, replays and reads go on. A caller stays refused for a moment after there is room again,
// so that what it had already sent doesn't run without the commands before it.
inline bool Sequencer::RefusedForRoom() {
  Caller& caller = *answer_->job->caller;
  if (!no_room_.why.empty()) {
    caller.refused_until = caller.stays_refused ? std::chrono::steady_clock::time_point::max()
                                                : no_room_.at + std::chrono::seconds(1);
  }
  if (answer_->job->arrived >= caller.refused_until) return false;
  AppendReply(Barrier(),
              {.status = Status::kOverloaded,
               .message = fmt::format(
                   "{}, so nothing was recorded; send this again once there is room", last_why_),
               .retry_after_ms = 1000});
  return true;
}

void Sequencer::AnswerKnownKey(const Entry& first, std::string_view command) {
  // Compared before the barrier, which may move the text of a command in the open group.
  const bool replay = first.status == Status::kCancelled || SameCommand(first.command, command);
  if (replay) return AppendReceipt(Barrier(), first, books_.accounts(), /*replayed=*/true);
  AppendReply(Barrier(), {.status = Status::kKeyConflict,
                          .message = std::string(StatusMessage(Status::kKeyConflict)),
                          .first = std::make_shared<Reply>(ReceiptOf(first, books_.accounts()))});
}

absl::Status Sequencer::Take(const Open& open, const Request& request) {
  const AccountId id = books_.accounts().Find(open.account);
  if (id == kNoAccount) {
    if (!RefusedForRoom()) Write(open, request);
    return absl::OkStatus();
  }
  std::string& replies = Barrier();
  const Account& account = books_.accounts()[id];
  const std::string& asset = books_.assets()[account.asset].name;
  if (asset != open.asset) {
    AppendRefusal(replies, Status::kAccountExists,
                  fmt::format("the account already exists, with the asset \"{}\"", asset));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Entry* first, recall_.BySeq(account.opened_seq()));
  AppendReceipt(replies, *first, books_.accounts(), /*replayed=*/true);
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Expire& /*expire*/, const Request& /*request*/) {
  AbortOnBrokenInvariant(__FILE__, __LINE__, "a caller's expire is invalid");
}

absl::Status Sequencer::Take(const Balance& query, const Request& request) {
  if (query.at_seq || query.at_time) return Pin(request, query.at_seq, 1, query.account);
  if (shards_.several()) {
    shards_.Add(request.command, answer_->job->account_hashes[request.first_account],
                answer_->replies);
  } else {
    shards_.serial().ReadBalance(query.account, answer_->replies);
  }
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Lookup& query, const Request& request) {
  std::string& replies = Barrier();
  ASSIGN_OR_RETURN(const Entry* entry, recall_.ByKey(query.key, request.key_hash));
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
  // The past takes a replay, so it is charged as if it were long, and other callers get their turn.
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
  // Only alone, so that it holds up no other reply.
  if (query.wait_ms > 0 && query.from_seq == journal_.head().seq + 1 && job.requests.size() == 1) {
    answer_->awaited_seq = query.from_seq;
    answer_->wait_until = job.arrived + std::chrono::milliseconds(query.wait_ms);
  }
  return Pin(request, std::nullopt,
             std::min(query.limit, int64_t{kEntryPageBytes} / kLargestRowBytes));
}

absl::Status Sequencer::Pin(const Request& request, std::optional<Seq> at_seq, int64_t rows,
                            std::optional<std::string_view> account) {
  std::string& replies = Barrier();
  PinnedRead read{.command = request.command,
                  .seq = journal_.head().seq,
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
    answer_->reads.push_back(read);
    answer_->charge += rows * kLargestRowBytes;
  }
  return absl::OkStatus();
}

}  // namespace hotledger
