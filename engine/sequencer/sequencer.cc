#include "engine/sequencer/sequencer.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/books/permissions.h"
#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

// What a caller's reply budget is charged for a reply that is not written yet.
constexpr int64_t kUsualReplyBytes = 48;

// How soon expiry is tried again while nothing can be written.
constexpr Time::duration kObstacleRetry = std::chrono::seconds(1);

// JSON and the command line can't write a later time.
constexpr Time kLatestTime = std::chrono::sys_days(std::chrono::year(9000) / 1 / 1);

// The usual advice after `key_conflict`, to use a new key, would invite a second charge here.
std::string TooLateToCancel(const Entry& first) {
  const std::string text =
      "it is too late to cancel: a command already ran under this key, and \"first\" is its reply";
  if (first.status != Status::kOk) return text + "; it was refused, so there is nothing to undo";
  const Op op = OpOf(first.command);
  if (op == kOp<Hold>) return text + "; to undo it, release the hold, or refund its capture";
  const bool refundable =
      op == kOp<Credit> || op == kOp<Deduct> || op == kOp<Transfer> || op == kOp<Capture>;
  return refundable ? text + "; to undo it, refund it" : text;
}

}  // namespace

Sequencer::Sequencer(Books& books, KeyIndex& keys, const Hasher& hasher, Journal& journal,
                     Fetcher& fetcher, const Tuning& tuning)
    : books_(books),
      keys_(keys),
      hasher_(hasher),
      journal_(journal),
      fetcher_(fetcher),
      tuning_(tuning),
      shards_(books, journal, tuning),
      open_group_(journal, JournalCursor::Sees::kOpenGroupToo) {}

absl::Status Sequencer::Apply(std::span<const std::shared_ptr<Job>> jobs,
                              const GroupConditions& conditions, Group& group) {
  now_ = conditions;
  group.time = now_.time;
  group.base_seq = fetcher_.base_seq();
  if (!now_.obstacle.why.empty()) last_refusal_ = now_.obstacle.why;
  taken_ = 0;
  requests_left_ = fetcher_.request_count();
  clock_moved_ = retention_changed_ = false;

  // No command runs while a hold is overdue, so none can be captured late.
  if (!now_.obstacle.stops_expiries && !ExpireDue()) jobs = {};
  absl::Status status;
  group.answers.reserve(jobs.size());  // The shards point into them.
  for (const std::shared_ptr<Job>& job : jobs) {
    if (Full() || requests_left_ == 0 ||
        job->caller->reply_budget.load(std::memory_order_relaxed) <= 0)
      break;
    Answer& answer = group.answers.emplace_back(Answer{.job = job});
    status = TakeFrom(*job, answer);
    if (!status.ok() || !answer.last) break;
  }
  shards_.Finish(now_.time);
  group.entries = journal_.EndGroup();
  if (clock_moved_) group.clock_set_to = now_.time;
  const auto due = books_.holds().Earliest();
  if (due && (!now_.test_clock || due->deadline <= now_.time)) {
    group.next_expiry_in =
        now_.obstacle.stops_expiries ? kObstacleRetry : due->deadline - now_.time;
  }
  return status;
}

// A group also ends where the clock moves, so that the next one expires what has fallen due.
// It ends at a `retain` too, which changes what must be fetched.
bool Sequencer::Full() const {
  return taken_ >= tuning_.group_commands || journal_.group_bytes() >= tuning_.group_bytes ||
         clock_moved_ || retention_changed_;
}

// Returns whether no hold is left overdue.
bool Sequencer::ExpireDue() {
  Entry hold;
  std::string record;
  for (auto due = books_.holds().Earliest(); due && due->deadline <= now_.time;
       due = books_.holds().Earliest()) {
    if (Full()) return false;
    ++taken_;
    books_.holds().Get(due->seq, hold);
    const Expire expire{.hold = LabelsOf(hold.command).key};
    record.clear();
    AppendRecord(record, kOp<Expire>, expire);
    std::string& entries = journal_.NextEntry(now_.time, kNoToken);
    IndexEntry(shards_.serial().Write(expire, Reader(record).Record(),
                                      {journal_.head().seq, now_.time, kNoToken}, entries, nullptr,
                                      Original{.entry = &hold, .open = true}),
               0, hasher_, keys_);
  }
  return true;
}

absl::Status Sequencer::TakeFrom(Job& job, Answer& answer) {
  answer_ = &answer;
  const int64_t budget = job.caller->reply_budget.load(std::memory_order_relaxed);
  const auto charge = [&] {
    return answer.charge + std::max(std::ssize(answer.replies),
                                    static_cast<int64_t>(answer.count) * kUsualReplyBytes);
  };
  answer.replies.reserve(std::min(job.remaining(), requests_left_) * kUsualReplyBytes);
  absl::Status status;
  while (job.remaining() > 0 && requests_left_ > 0 && !Full() && charge() < budget && status.ok()) {
    const Request& request = job.requests[job.next++];
    fetched_ = fetcher_.Take(request);
    ++answer.count;
    ++taken_;
    --requests_left_;
    if (!request.valid) {
      status = Refuse(Status::kInvalid, ProblemWith(request.command).value());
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
  job.caller->reply_budget.fetch_sub(answer.charge, std::memory_order_relaxed);
  return status;
}

template <KeyedWrite T>
absl::Status Sequencer::Take(const T& command, const Request& request) {
  if (fetched_ != nullptr || keys_.MayHaveGained(request.key_vacancy)) {
    ASSIGN_OR_RETURN(const Entry* first, FindFirst(command.key, request));
    if (first != nullptr && StopsRepeat(*first)) {
      AnswerKnownKey(*first, request.command);
      return absl::OkStatus();
    }
  }
  if constexpr (requires { command.happened_at; }) {
    if (command.happened_at && command.happened_at < books_.retention().TooLateBefore(now_.time))
      return Refuse(Status::kTooLate);
  }
  if constexpr (std::is_same_v<T, Retain>) {
    if (const auto problem = ProblemWith(command, books_.retention(), now_.has_archive))
      return Refuse(Status::kInvalid, *problem);
    // It is the way to free a full disk or memory, so it is taken wherever an expiry is.
    if ((now_.obstacle.stops_expiries || now_.obstacle.why.empty()) && RefusesNewWrite())
      return absl::OkStatus();
    retention_changed_ = true;
  } else if (RefusesNewWrite()) {
    return absl::OkStatus();
  }
  const Job& job = *answer_->job;
  if constexpr (RefersBack<T>) {
    Barrier();
    ASSIGN_OR_RETURN(const Original original, FindOriginal(OriginalKeyOf(command), request));
    if (job.author().kind != Author::Kind::kAdmin) {
      if (const auto why = WhyOnlyAdminMay(command, original, books_.accounts())) {
        job.caller->unauthorized = job.caller->in_order;
        return Refuse(Status::kUnauthorized, *why);
      }
    }
    Write(command, request, original);
  } else if (ShardLocal<T> && shards_.several()) {
    shards_.Add(request.command, job.PayersOf(request).front(), job.author(), answer_->replies);
    keys_.Add(request.key_hash, shards_.last_seq(), request.key_vacancy);
  } else {
    Write(command, request);
  }
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Open& open, const Request& request) {
  const AccountId id = books_.accounts().Find(open.account);
  if (id == kNoAccount) {
    if (!RefusesNewWrite()) Write(open, request);
    return absl::OkStatus();
  }
  std::string& replies = Barrier();
  const Account& account = books_.accounts()[id];
  const std::string& asset = books_.assets()[account.asset].name;
  if (asset != open.asset) {
    return Refuse(Status::kAccountExists,
                  fmt::format("the account already exists, with the asset \"{}\"", asset));
  }
  const bool fetched = account.opened_seq() <= fetcher_.last_seq();
  if (!fetched) {
    RETURN_IF_ERROR(in_group_.first.Read(open_group_, account.opened_seq()));
  }
  AppendReceipt(replies, *(fetched ? *fetched_ : in_group_).first.get(), books_.accounts(),
                /*replayed=*/true);
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Expire& /*expire*/, const Request& /*request*/) {
  AbortOnBrokenInvariant(__FILE__, __LINE__, "a caller's expire is invalid");
}

absl::Status Sequencer::Take(const AdvanceClock& advance, const Request& request) {
  if (!now_.test_clock) {
    return Refuse(Status::kInvalid, "this ledger has no test clock; create one with --test-clock");
  }
  const Time time = now_.time + std::chrono::milliseconds(advance.ms);
  if (time > kLatestTime) return Refuse(Status::kInvalid, "a clock can't go past the year 9000");
  return MoveClock(time, advance, request);
}

absl::Status Sequencer::Take(const SetClock& set, const Request& request) {
  using std::chrono::seconds;
  if (now_.test_clock) {
    return Refuse(Status::kInvalid, "this ledger has a test clock, which advance_clock moves");
  }
  // Requiring the time now also keeps a resend that reaches another node from accepting that node's
  // wrong clock.
  if (*set.time < now_.wall - seconds(60) || *set.time > now_.wall + seconds(60)) {
    return Refuse(
        Status::kInvalid,
        fmt::format("\"time\" must be the time now, but it is {} s {} the wall clock of the "
                    "ledger's machine; give the date and the time of day to within a minute, or if "
                    "you did, correct that clock first",
                    std::chrono::floor<seconds>(std::chrono::abs(*set.time - now_.wall)).count(),
                    *set.time < now_.wall ? "behind" : "ahead of"));
  }
  if (now_.wall > now_.time - seconds(1)) {
    return MoveClock(std::max(now_.time, now_.wall), set, request, std::optional<Rewind>());
  }
  if (!set.rewind) {
    return Refuse(
        Status::kInvalid,
        fmt::format("the ledger's time is {} s ahead of the wall clock; if the wall clock "
                    "is right, set \"rewind\" to take it back",
                    std::chrono::floor<seconds>(now_.time - now_.wall).count()));
  }
  const Rewind rewind{.seq = shards_.last_seq() + 1,
                      .from = now_.time,
                      .to = now_.wall,
                      .floor = fetcher_.last_true_time()};
  return MoveClock(now_.wall, set, request, std::optional(rewind));
}

template <class T, class... Context>
absl::Status Sequencer::MoveClock(Time time, const T& command, const Request& request,
                                  const Context&... context) {
  if (RefusesNewWrite()) return absl::OkStatus();
  Barrier();
  now_.time = time;
  clock_moved_ = true;
  Write(command, request, context...);
  return absl::OkStatus();
}

template <class T, class... Context>
void Sequencer::Write(const T& command, const Request& request, const Context&... context) {
  std::string& replies = Barrier();
  const Author& author = answer_->job->author();
  std::string& entries = journal_.NextEntry(now_.time, author);
  const Entry& entry =
      shards_.serial().Write(command, request.command, {journal_.head().seq, now_.time, author},
                             entries, &replies, context...);
  if constexpr (KeyedWrite<T>) keys_.Add(request.key_hash, entry.seq, request.key_vacancy);
  if constexpr (RefersBack<T>) IndexSequel(entry, hasher_, keys_);
}

absl::Status Sequencer::Refuse(Status status, std::string_view message) {
  AppendRefusal(Barrier(), status, message);
  return absl::OkStatus();
}

// Refuses a new write if it must not be recorded now, and returns whether it did. Expiries, replays
// and reads go on regardless. A caller stays refused for a moment after the cause has gone, so that
// the commands that it had already sent don't run without the ones before them.
inline bool Sequencer::RefusesNewWrite() {
  Caller& caller = *answer_->job->caller;
  if (caller.unauthorized) {
    AppendRefusal(Barrier(), Status::kUnauthorized, "an earlier command was unauthorized");
    return true;
  }
  if (!now_.obstacle.why.empty()) {
    caller.refused_until = caller.in_order ? std::chrono::steady_clock::time_point::max()
                                           : now_.steady + std::chrono::seconds(1);
  }
  if (answer_->job->arrived >= caller.refused_until) return false;
  AppendReply(Barrier(), {.status = Status::kOverloaded,
                          .message = fmt::format(
                              "{}, so nothing was recorded; send this again later", last_refusal_),
                          .retry_after_ms = 1000});
  return true;
}

bool Sequencer::StopsRepeat(const Entry& first) const {
  return !books_.retention().HasForgotten(CorrectedTime(*books_.rewinds(), first.seq, first.time),
                                          now_.time) ||
         IsKept(first) || IsOpenHold(first, books_.holds());
}

void Sequencer::AnswerKnownKey(const Entry& first, std::string_view command) {
  if (first.effect() == Effect::kOnlyUsesKey || SameCommand(first.command, command)) {
    return AppendReceipt(Barrier(), first, books_.accounts(), /*replayed=*/true);
  }
  AppendReply(Barrier(), {.status = Status::kKeyConflict,
                          .message = OpOf(command) == kOp<Cancel>
                                         ? TooLateToCancel(first)
                                         : std::string(StatusMessage(Status::kKeyConflict)),
                          .first = std::make_shared<Reply>(ReceiptOf(first, books_.accounts()))});
}

template <class Wanted>
absl::StatusOr<bool> Sequencer::FindInGroup(KeyHash hash, const Wanted& wanted, OwnedEntry& into) {
  into.Reset();
  for (const Seq seq : keys_.SeqsAfter(fetcher_.last_seq(), hash)) {
    if (seq > journal_.head().seq) Barrier();  // The entry still waits for its shard.
    RETURN_IF_ERROR(into.Read(open_group_, seq));
    if (into.KeepIf(wanted)) return true;
  }
  return false;
}

absl::StatusOr<const Entry*> Sequencer::FindFirst(std::string_view key, const Request& request) {
  ASSIGN_OR_RETURN(const bool in_group,
                   FindInGroup(request.key_hash, HasKey(key), in_group_.first));
  if (in_group || fetched_ == nullptr) return in_group_.first.get();
  return OnNode(fetched_->first.get());
}

// A hold that was fetched from the base is only there for as long as it is open.
const Entry* Sequencer::OnNode(const Entry* entry) const {
  return entry != nullptr && (entry->seq > fetcher_.base_seq() ||
                              IsOpenHold(*entry, books_.holds()) || IsKept(*entry))
             ? entry
             : nullptr;
}

absl::StatusOr<Original> Sequencer::FindOriginal(std::string_view key, const Request& request) {
  ASSIGN_OR_RETURN(const bool in_group,
                   FindInGroup(request.original_hash, HasKey(key), in_group_.original));
  Original original{in_group_.original.get()};
  if (!in_group && fetched_ != nullptr)
    original = {fetched_->original.get(), fetched_->last_sequel.get()};
  if (original.entry == nullptr) return original;
  original.open = IsOpenHold(*original.entry, books_.holds());
  // Its refunds may have left the node with it, so even a kept entry can no longer be refunded.
  if (!original.open && original.entry->seq <= fetcher_.base_seq()) return Original{};
  if (original.open) return original;
  in_group_.last_sequel.Reset();
  RETURN_IF_ERROR(FindLastSequel(hasher_, original.entry->seq,
                                 original.last_sequel != nullptr ? original.last_sequel->sequel : 0,
                                 in_group_.last_sequel, scratch_,
                                 [this](KeyHash hash, const auto& wanted, OwnedEntry& into) {
                                   return FindInGroup(hash, wanted, into);
                                 }));
  if (const Entry* const later = in_group_.last_sequel.get()) original.last_sequel = later;
  return original;
}

}  // namespace hotledger
