#include "net/server/admission.h"

#include <algorithm>
#include <utility>

#include "engine/format/command_codec.h"
#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

// The most commands that one Step screens. This bounds the size of their refusals, and the time for
// which the Throttle's lock is held.
constexpr size_t kStretchCommands = 8192;

bool IsControl(const Request& request) {
  return !request.valid && !request.command.empty() && OpOf(request.command) == kControlOp;
}

Reply RefusalFor(Verdict verdict, const Credential& credential) {
  const auto shed = [&](Status status, std::string_view message) {
    return Reply{.status = status,
                 .message = std::string(message),
                 .retry_after_ms = verdict.retry_after_ms};
  };
  switch (verdict.cause) {
    case Verdict::Cause::kTokenRate:
      return shed(Status::kRateLimited, "the token is over its rate limit");
    case Verdict::Cause::kAccountRate:
      return shed(Status::kRateLimited, "the account is over its rate limit");
    case Verdict::Cause::kRate:
      return shed(Status::kRateLimited, "the ledger is over its rate limit");
    case Verdict::Cause::kInFlight:
      return shed(Status::kOverloaded, "too many commands are in flight");
    case Verdict::Cause::kTokenEnded:
      return shed(Status::kUnauthorized, credential.why_ended());
    case Verdict::Cause::kScope:
      return shed(Status::kUnauthorized, DenialMessage(verdict.denial));
    case Verdict::Cause::kRole:
      return shed(Status::kUnauthorized, BeyondRole(credential.role()));
    default:
      return shed(Status::kUnauthorized, "an earlier command was unauthorized");
  }
}

std::optional<int64_t> FirstForbidden(std::span<const Request> steps, Role role) {
  const auto found = std::find_if(steps.begin(), steps.end(), [&](const Request& step) {
    return role < step.role || step.denial != Denial::kNone;
  });
  return found != steps.end() ? std::optional(found - steps.begin()) : std::nullopt;
}

}  // namespace

void Admission::Add(std::string commands, std::shared_ptr<const Credential> credential) {
  INVARIANT(!blocked() && credential != nullptr);
  credential_ = std::move(credential);
  credential_->NoteUse();
  sender_.token_rate = credential_->rate();
  sender_.reserve = uses_reserve_ ? &credential_->reserve() : nullptr;
  waiting_ = NewJob(std::move(commands));
  next_ = 0;
  held_bytes_ += waiting_->memory_bytes();
  service_.meters().Offered(*waiting_);
}

std::shared_ptr<Job> Admission::NewJob(std::string commands) const {
  auto job = std::make_shared<Job>(std::move(commands), service_.pipeline().hasher(),
                                   credential_->scope_if_narrowed());
  job->SetAuthor(credential_->name(), credential_->role());
  return job;
}

bool Admission::Step(Clock::time_point now) {
  if (waiting_ == nullptr || control_pending_ || paced_until_ > now) return false;
  paced_until_.reset();
  const auto rest = std::span<const Request>(waiting_->requests).subspan(next_);
  if (!IsControl(rest.front()) || credential_->HasEnded()) {
    const auto stretch = rest.first(std::min(rest.size(), kStretchCommands));
    Screen({stretch.begin(), std::find_if(stretch.begin() + 1, stretch.end(), IsControl)}, now);
    return true;
  }
  // A control request waits until the commands before it are answered.
  if (!running_.empty()) return false;
  control_pending_ = true;
  exits_.SubmitControl(std::string(Reader(rest.front().command.substr(1)).Record()), credential_);
  MoveOn(1);
  return true;
}

void Admission::Screen(std::span<const Request> requests, Clock::time_point now) {
  Throttle& throttle = service_.throttle();
  verdicts_.assign(requests.size(), {});
  bool all_admitted = Authorize(requests);
  if (throttle.has_rules() || sender_.token_rate != nullptr) {
    const int64_t before = sender_.in_flight;
    const size_t judged = throttle.Admit(*waiting_, requests, verdicts_, sender_, now, paced_);
    if (judged < requests.size()) {
      paced_until_ = now + std::chrono::milliseconds(verdicts_[judged].retry_after_ms);
    }
    all_admitted = sender_.in_flight - before == std::ssize(requests);
    requests = requests.first(judged);
  } else {
    throttle.CountInFlight(
        sender_, all_admitted ? std::ssize(requests)
                              : std::count(verdicts_.begin(), verdicts_.end(), Verdict{}));
  }
  if (all_admitted && requests.size() == waiting_->requests.size()) {
    admitted_ += requests.size();
    Run(waiting_);
  } else {
    Sort(requests);
  }
  MoveOn(requests.size());

  std::string replies;
  TakeGaps(replies);
  if (!replies.empty()) exits_.Deliver(replies);
}

// Marks the requests that the token may not send. Returns whether it may send them all.
bool Admission::Authorize(std::span<const Request> requests) {
  if (credential_->HasEnded()) {
    verdicts_.assign(requests.size(), {Verdict::Cause::kTokenEnded});
    return false;
  }
  const Role role = credential_->role();
  if (role == Role::kAdmin && !credential_->scope().narrowed()) return true;
  bool all = true;
  bool barred = barred_;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (role < requests[i].role) {
      verdicts_[i].cause = Verdict::Cause::kRole;
    } else if (requests[i].denial != Denial::kNone) {
      verdicts_[i] = {.cause = Verdict::Cause::kScope, .denial = requests[i].denial};
    } else if (barred) {
      verdicts_[i].cause = Verdict::Cause::kBarred;
    } else {
      continue;
    }
    barred = paced_;
    all = false;
  }
  return all;
}

// Runs the admitted requests as one job, and queues refusals for the others in `gaps_`.
void Admission::Sort(std::span<const Request> requests) {
  std::string commands;
  for (size_t i = 0, end = 0; i < requests.size(); i = end) {
    while (end < requests.size() && verdicts_[end] == verdicts_[i]) ++end;
    const std::span<const Request> alike = requests.subspan(i, end - i);
    if (verdicts_[i].cause != Verdict::Cause::kAdmitted) {
      TurnAway(alike, verdicts_[i]);
      continue;
    }
    for (const Request& request : alike) AppendText(commands, request.command);
    admitted_ += alike.size();
  }
  if (!commands.empty()) Run(NewJob(std::move(commands)));
}

void Admission::TurnAway(std::span<const Request> requests, Verdict verdict) {
  Reply refusal = RefusalFor(verdict, *credential_);
  barred_ = barred_ || (paced_ && refusal.status == Status::kUnauthorized);
  credential_->CountRefusals(refusal.status, std::ssize(requests));
  service_.meters().Shed(requests, refusal.status);
  if (gaps_.empty() || gaps_.back().after != admitted_) gaps_.push_back({admitted_, {}});
  std::string& replies = gaps_.back().replies;
  const size_t before = replies.size();
  if (verdict.cause != Verdict::Cause::kRole && verdict.cause != Verdict::Cause::kScope) {
    AppendReply(replies, refusal, requests.size());
  } else {
    for (const Request& request : requests) {
      refusal.step = FirstForbidden(waiting_->StepsOf(request), credential_->role());
      AppendReply(replies, refusal);
    }
  }
  held_bytes_ += replies.size() - before;
}

void Admission::Run(std::shared_ptr<Job> job) {
  held_bytes_ += job->memory_bytes();
  running_.push_back(job);
  exits_.Run(std::move(job));
}

void Admission::MoveOn(size_t count) {
  next_ += count;
  if (next_ < waiting_->requests.size()) return;
  held_bytes_ -= waiting_->memory_bytes();
  waiting_ = nullptr;
}

// Appends the next queued refusals, if every command before them has been answered.
void Admission::TakeGaps(std::string& replies) {
  if (gaps_.empty() || gaps_.front().after != answered_) return;
  replies += gaps_.front().replies;
  held_bytes_ -= gaps_.front().replies.size();
  gaps_.pop_front();
}

void Admission::OnAnswer(const Answer& answer, Clock::time_point now) {
  const Job& job = *running_.front();
  const int64_t unauthorized = service_.meters().Answered(
      std::span(job.requests).subspan(answered_of_first_, answer.count), answer.replies,
      answer.awaited_seq != 0 ? std::nullopt : std::optional(now - job.arrived));
  if (unauthorized != 0) credential_->CountRefusals(Status::kUnauthorized, unauthorized);
  service_.throttle().CountInFlight(sender_, -static_cast<int64_t>(answer.count));
  answered_of_first_ += answer.count;
  if (answer.last) {
    held_bytes_ -= job.memory_bytes();
    running_.pop_front();
    answered_of_first_ = 0;
  }

  if (gaps_.empty() || gaps_.front().after > answered_ + answer.count) {
    answered_ += answer.count;
    return exits_.Deliver(answer.replies);
  }
  std::string replies;
  for (Reader records(answer.replies); !records.empty();) {
    AppendText(replies, records.Record());
    ++answered_;
    TakeGaps(replies);
  }
  exits_.Deliver(replies);
}

void Admission::OnControlReply(const Reply& reply) {
  control_pending_ = false;
  credential_->CountRefusals(reply.status, 1);
  std::string record;
  AppendReply(record, reply);
  exits_.Deliver(record);
}

void Admission::DropPaced() {
  if (!std::exchange(paced_until_, std::nullopt)) return;
  MoveOn(waiting_->requests.size() - next_);
}

void Admission::DropAll() {
  service_.throttle().CountInFlight(sender_, -sender_.in_flight);
  waiting_ = nullptr;
  running_.clear();
}

}  // namespace hotledger
