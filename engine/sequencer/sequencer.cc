#include "engine/sequencer/sequencer.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/books/permissions.h"
#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

// What a caller's reply budget is charged for a reply that is not written yet.
constexpr int64_t kUsualReplyBytes = 48;

// A reply needs more room while it is written than afterwards.
constexpr size_t kSlackBytes = 256;

// How soon expiry is tried again while nothing can be written.
constexpr Time::duration kObstacleRetry = std::chrono::seconds(1);

// JSON and the command line can't write a later time.
constexpr Time kLatestTime = std::chrono::sys_days(std::chrono::year(9000) / 1 / 1);

// The usual advice after `key_conflict`, to use a new key, would invite a second charge here.
std::string TooLateToCancel(const Entry& first) {
  const std::string text =
      "it is too late to cancel: a command already ran under this key, and \"first\" is its reply";
  if (first.status != Status::kOk) return text + "; it was refused, so there is nothing to undo";
  if (first.op() == kOp<Hold>)
    return text + "; to undo it, release the hold, or refund its capture";
  return IsRefundable(first) ? text + "; to undo it, refund it" : text;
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
      finder_(books, keys, hasher, journal, fetcher, shards_, now_.time),
      expirer_(books, keys, hasher, journal, shards_, now_.time, load_),
      group_decider_(books, finder_) {}

absl::Status Sequencer::Apply(std::span<const std::shared_ptr<Job>> jobs,
                              const GroupConditions& conditions, Group& group) {
  now_ = conditions;
  group.time = now_.time;
  group.base_seq = fetcher_.base_seq();
  if (!now_.obstacle.why.empty()) last_refusal_ = now_.obstacle.why;
  load_ = {};
  requests_left_ = fetcher_.request_count();
  deferred_ = clock_moved_ = retention_changed_ = false;

  // Expiries that no command waits for get half of a group.
  overdue_ = !now_.obstacle.stops_expiries;
  while ((overdue_ = overdue_ && expirer_.HasOverdue(std::nullopt)) &&
         2 * load_.count < tuning_.group_commands && 2 * load_.cost < tuning_.group_cost &&
         !Full()) {
    expirer_.ExpireOne(std::nullopt);
  }
  absl::Status status;
  group.answers.reserve(jobs.size());  // The shards point into them.
  for (const std::shared_ptr<Job>& job : jobs) {
    if (Full() || requests_left_ == 0 ||
        job->caller->reply_budget.load(std::memory_order_relaxed) <= 0)
      break;
    Answer& answer = group.answers.emplace_back(Answer{.job = job});
    const size_t before = CostSoFar();
    status = TakeFrom(*job, answer);
    const size_t after = CostSoFar();
    job->caller->turn_cost =
        job->caller->turn_cost.value_or(0) + after - std::min(after, before + answer.count);
    if (deferred_ || Costly() || (requests_left_ == 0 && fetcher_.stopped_early()))
      group.yielded = job;
    const bool goes_on = status.ok() && answer.last;
    if (answer.count == 0) group.answers.pop_back();
    if (!goes_on) break;
  }
  shards_.Finish(now_.time);
  group.entries = journal_.EndGroup();
  if (clock_moved_) group.clock_set_to = now_.time;
  const std::optional<Time> deadline = expirer_.NextDeadline();
  if (deadline && (!now_.test_clock || *deadline <= now_.time)) {
    group.next_expiry_in = now_.obstacle.stops_expiries ? kObstacleRetry : *deadline - now_.time;
  }
  return status;
}

// It only rises during a group. A full share of disk reads or of bytes counts as a full group.
size_t Sequencer::CostSoFar() const {
  return load_.cost + fetcher_.taken_disk_reads() * tuning_.group_cost / tuning_.group_disk_reads +
         journal_.group_bytes() * tuning_.group_cost / tuning_.group_bytes;
}

bool Sequencer::Costly() const {
  return load_.cost >= tuning_.group_cost || journal_.group_bytes() >= tuning_.group_bytes;
}

// A group also ends where the clock moves, so that the next one expires what has fallen due.
// It ends at a `retain` too, which changes what must be fetched.
bool Sequencer::Full() const {
  return load_.count >= tuning_.group_commands || Costly() || clock_moved_ || retention_changed_;
}

bool Sequencer::Settle(std::optional<AccountId> account) {
  while (overdue_ && !deferred_ && expirer_.HasOverdue(account)) {
    deferred_ = Full();
    if (!deferred_) expirer_.ExpireOne(account);
  }
  // The last expiry may have filled the group, but the key table has room for one more request.
  return !deferred_;
}

bool Sequencer::Settle(std::string_view account) {
  const AccountId id = overdue_ ? books_.accounts().Find(account) : kNoAccount;
  return id == kNoAccount ? !deferred_ : Settle(std::optional(id));
}

bool Sequencer::SettleAccountsOf(const Entry* entry) {
  return entry == nullptr ||
         std::all_of(entry->postings.begin(), entry->postings.end(), [&](const Posting& posting) {
           return Settle(std::optional(posting.account));
         });
}

template <class T>
absl::StatusOr<bool> Sequencer::SettleFor(const T& command, const FetchedRequest& one) {
  const auto settle = [&](std::string_view account) { Settle(account); };
  ForEachAccount(command, settle, settle);
  if constexpr (RefersBack<T>) {
    ASSIGN_OR_RETURN(const Original original, finder_.FindOriginal(OriginalKeyOf(command), one));
    SettleAccountsOf(original.entry);
  } else if constexpr (std::is_same_v<T, Atomic>) {
    for (const FetchedRequest& step : steps_) {
      RETURN_IF_ERROR(VisitStep(step.request.command, [&](const auto& fields) {
        return SettleFor(fields, step).status();
      }));
    }
  }
  return !deferred_;
}

template <KeyedWrite T>
absl::Status Sequencer::Take(const T& command, const FetchedRequest& one) {
  const Request& request = one.request;
  ASSIGN_OR_RETURN(const Entry* first, finder_.FindRepeated(command.key, one));
  if (first != nullptr) return AnswerKnownKey(*first, one);
  if constexpr (requires { command.happened_at; }) {
    if (books_.retention().IsTooLate(command.happened_at, now_.time))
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
  if (overdue_) [[unlikely]] {
    ASSIGN_OR_RETURN(const bool settled, SettleFor(command, one));
    if (!settled) return absl::OkStatus();
  }
  const Job& job = *answer_->job;
  if constexpr (std::is_same_v<T, Atomic>) {
    return WriteGroup(command, one);
  } else if constexpr (RefersBack<T>) {
    Barrier();
    ASSIGN_OR_RETURN(const Original original, finder_.FindOriginal(OriginalKeyOf(command), one));
    if (const auto why = WhyMayNot(job.author(), job.scope(), command, original, books_))
      return RefuseWriteAsUnauthorized(*why);
    Write(command, request, {books_, original});
  } else if (ShardLocal<T> && shards_.several()) {
    shards_.Add(request.command, job.PayersOf(request).front(), job.author(), answer_->replies);
    keys_.Add(request.key_hash, shards_.last_seq(), request.key_vacancy);
  } else {
    Write(command, request, {books_});
  }
  return absl::OkStatus();
}

absl::Status Sequencer::WriteGroup(const Atomic& atomic, const FetchedRequest& one) {
  std::string& replies = Barrier();
  const Job& job = *answer_->job;
  ASSIGN_OR_RETURN(
      const std::optional<Reply> unrecorded,
      group_decider_.Run(atomic, one.request.command, steps_,
                         {journal_.head().seq + 1, now_.time, job.author()}, job.scope()));
  if (unrecorded) {
    if (unrecorded->status == Status::kUnauthorized)
      job.caller->unauthorized = job.caller->in_order;
    AppendReply(replies, *unrecorded);
    return absl::OkStatus();
  }
  const Entry& entry = group_decider_.entry();
  AppendEntry(journal_.NextEntry(now_.time, job.author()), entry);
  Index(entry, one.request);
  journal_.AddSteps(group_decider_.records(), entry.group->entries);
  List<const Entry*> written;
  auto request = steps_.begin();
  for (const Entry& step : group_decider_.steps()) {
    while (request->request.command.data() != step.command.data()) ++request;  // Skips replays.
    Index(step, request->request);
    written.push_back(&step);
  }
  // A refused group may have done much before it was undone.
  if (!entry.ok()) load_.cost += one.request.account_count + steps_.size();
  entry.ok() ? AppendGroupReceipt(replies, entry, written, books_.accounts())
             : AppendReceipt(replies, entry, books_.accounts());
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const Open& open, const FetchedRequest& one) {
  const AccountId id = books_.accounts().Find(open.account);
  if (id == kNoAccount) {
    if (!RefusesNewWrite()) Write(open, one.request, {books_});
    return absl::OkStatus();
  }
  std::string& replies = Barrier();
  const Account& account = books_.accounts()[id];
  const std::string& asset = books_.assets()[account.asset].name;
  if (asset != open.asset) {
    return Refuse(Status::kAccountExists,
                  fmt::format("the account already exists, with the asset \"{}\"", asset));
  }
  ASSIGN_OR_RETURN(const Entry* opening, finder_.FindOpening(account, one));
  AppendReceipt(replies, *opening, books_.accounts(), /*replayed=*/true);
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const DefineAsset& define, const FetchedRequest& one) {
  const AssetScale* const known = books_.FindScale(define.asset);
  if (known == nullptr) {
    if (!RefusesNewWrite()) Write(define, one.request, {books_});
  } else if (known->scale == define.scale) {
    AppendReply(Barrier(), {.replayed = true, .seq = known->seq, .time = known->time});
  } else {
    return Refuse(
        Status::kAssetDefined,
        fmt::format("the asset already has the scale {}, which can't change", known->scale));
  }
  return absl::OkStatus();
}

absl::Status Sequencer::Take(const AdvanceClock& advance, const FetchedRequest& one) {
  if (!now_.test_clock) {
    return Refuse(Status::kInvalid, "this ledger has no test clock; create one with --test-clock");
  }
  const Time time = now_.time + std::chrono::milliseconds(advance.ms);
  if (time > kLatestTime) return Refuse(Status::kInvalid, "a clock can't go past the year 9000");
  return MoveClock(time, advance, one.request);
}

absl::Status Sequencer::Take(const SetClock& set, const FetchedRequest& one) {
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
    return MoveClock(std::max(now_.time, now_.wall), set, one.request);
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
  return MoveClock(now_.wall, set, one.request, &rewind);
}

template <class T>
absl::Status Sequencer::MoveClock(Time time, const T& command, const Request& request,
                                  const Rewind* rewind) {
  if (RefusesNewWrite()) return absl::OkStatus();
  Barrier();
  now_.time = time;
  clock_moved_ = true;
  Write(command, request, {.books = books_, .rewind = rewind}, &answer_->job->owed_reply);
  overdue_ = true;
  PayOwedReply();
  return absl::OkStatus();
}

// A command that moved the clock is answered once all that fell due has expired.
void Sequencer::PayOwedReply() {
  if (Settle(std::nullopt)) Barrier() += std::exchange(answer_->job->owed_reply, {});
}

// The reply goes to `replies`, or by default to the present answer.
template <class T>
void Sequencer::Write(const T& command, const Request& request, const Context& context,
                      std::string* replies) {
  std::string& usual = Barrier();
  const Author& author = answer_->job->author();
  std::string& entries = journal_.NextEntry(now_.time, author);
  Index(shards_.serial().Write(command, request.command, {journal_.head().seq, now_.time, author},
                               context, entries, replies != nullptr ? replies : &usual),
        request);
}

[[gnu::always_inline]] inline void Sequencer::Index(const Entry& entry, const Request& request) {
  load_.Add(entry);
  if (request.has_key) keys_.Add(request.key_hash, entry.seq, request.key_vacancy);
  if (!request.refers_back) return;
  IndexSequel(entry, hasher_, keys_);
  fetcher_.hints().Note(entry);
}

absl::Status Sequencer::Refuse(Status status, std::string_view message) {
  AppendRefusal(Barrier(), status, message);
  return absl::OkStatus();
}

absl::Status Sequencer::RefuseWriteAsUnauthorized(std::string_view why) {
  Caller& caller = *answer_->job->caller;
  caller.unauthorized = caller.in_order;
  return Refuse(Status::kUnauthorized, why);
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

absl::Status Sequencer::AnswerKnownKey(const Entry& first, const FetchedRequest& one) {
  const std::string_view command = one.request.command;
  load_.Add(first);
  ASSIGN_OR_RETURN(const bool hidden, IsHidden(first, one));
  if (first.effect() == Effect::kOnlyUsesKey || SameCommand(first.command, command)) {
    if (hidden) return RefuseWriteAsUnauthorized(DenialMessage(Denial::kEntry));
    return finder_.AppendFirstReply(Barrier(), first, one, /*replayed=*/true);
  }
  if (hidden) {
    return Refuse(Status::kKeyConflict,
                  "this key was already used for another command, which the token may not see");
  }
  ASSIGN_OR_RETURN(std::shared_ptr<Reply> reply, FirstReplyOf(first, one));
  AppendReply(Barrier(), {.status = Status::kKeyConflict,
                          .message = OpOf(command) == kOp<Cancel>
                                         ? TooLateToCancel(first)
                                         : std::string(StatusMessage(Status::kKeyConflict)),
                          .first = std::move(reply)});
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Reply>> Sequencer::FirstReplyOf(const Entry& first,
                                                               const FetchedRequest& one) {
  std::string record;
  RETURN_IF_ERROR(finder_.AppendFirstReply(record, first, one, /*replayed=*/false));
  return ReplyIn(record);
}

// This comes last, because clang 14 fails to instantiate a template that is defined after a visit
// of it.
absl::Status Sequencer::TakeFrom(Job& job, Answer& answer) {
  answer_ = &answer;
  const int64_t budget = job.caller->reply_budget.load(std::memory_order_relaxed);
  const auto charge = [&] {
    return answer.charge + std::max(std::ssize(answer.replies),
                                    static_cast<int64_t>(answer.count) * kUsualReplyBytes);
  };
  answer.replies.reserve(
      std::min(job.remaining() + job.steps.size() - job.next_step, tuning_.group_commands) *
          kUsualReplyBytes +
      kSlackBytes);
  absl::Status status;
  while (job.remaining() > 0 && requests_left_ > 0 && !Full() && charge() < budget && status.ok()) {
    const Request& request = job.requests[job.next];
    const FetchedRequest one{request, fetcher_.Take(request)};
    if (job.remaining() > kKeyPrefetchDistance) {
      const Request& later = job.requests[job.next + kKeyPrefetchDistance];
      keys_.PrefetchVacancy(later.key_vacancy);
      if (later.refers_back) keys_.Prefetch(later.original_hash);
    }
    if (one.fetched != nullptr && one.fetched->original.get() != nullptr)
      keys_.Prefetch(hasher_.OfSequel(one.fetched->original.get()->seq, 1));
    if (request.step_count > 0) {
      steps_.clear();
      for (const Request& step : std::span(job.steps).subspan(job.next_step, request.step_count))
        steps_.push_back({step, fetcher_.Take(step)});
    }
    if (!shards_.several() || request.account_count > 1) {
      for (size_t i = 0; i < request.account_count; ++i) {
        books_.accounts().PrefetchAhead(job.account_hashes, request.first_account + i);
      }
    }
    if (!request.valid) {
      status = Refuse(Status::kInvalid, ProblemWith(request.command).value());
    } else if (!job.owed_reply.empty()) {
      PayOwedReply();
    } else {
      status = VisitCommand(request.command, [&]<class T>(const T& command) -> absl::Status {
        if constexpr (requires { command.min_seq; }) {
          if (command.min_seq > shards_.last_seq()) return RefuseMinSeq(*command.min_seq);
        }
        if constexpr (TraitsOf(kOp<T>).source != Source::kLedgerOnly) return Take(command, one);
        AbortOnBrokenInvariant(__FILE__, __LINE__, "a caller's expire is invalid");
      });
    }
    if (deferred_) break;
    ++job.next;
    job.next_step += request.step_count;
    ++answer.count;
    load_.count += 1U + request.step_count;
    --requests_left_;
  }
  answer.last = job.remaining() == 0;
  answer.charge = charge();
  job.caller->reply_budget.fetch_sub(answer.charge, std::memory_order_relaxed);
  return status;
}

}  // namespace hotledger
