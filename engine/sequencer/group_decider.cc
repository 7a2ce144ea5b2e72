#include "engine/sequencer/group_decider.h"

#include "engine/books/permissions.h"
#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

bool RefuseStep(Status status, const Context& context, Entry& entry) {
  Draft(context, entry).Refuse(status);
  return true;
}

}  // namespace

bool GroupDecider::NoteReplay(Seq seq, Time time) {
  std::vector<GroupOutcome::Replay>& replays = entry_.group->replays;
  replays.push_back({static_cast<int64_t>(count_ + replays.size()), seq, time});
  return false;
}

absl::StatusOr<bool> GroupDecider::DecideStep(const Open& open, const FetchedRequest& one,
                                              Context context, Entry& entry) {
  const AccountId id = books_.accounts().Find(open.account);
  if (id == kNoAccount) {
    Decide(open, context, entry);
    return true;
  }
  const Account& account = books_.accounts()[id];
  if (books_.assets()[account.asset].name != open.asset)
    return RefuseStep(Status::kAccountExists, context, entry);
  if (account.opened_seq() > entry_.seq) return NoteReplay(account.opened_seq(), entry.time);
  ASSIGN_OR_RETURN(const Entry* opening, finder_.FindOpening(account, one));
  return NoteReplay(opening->seq, opening->time);
}

absl::StatusOr<bool> GroupDecider::DecideStep(const DefineAsset& define,
                                              const FetchedRequest& /*one*/, Context context,
                                              Entry& entry) {
  const AssetScale* const known = books_.FindScale(define.asset);
  if (known == nullptr) {
    Decide(define, context, entry);
    return true;
  }
  return known->scale == define.scale ? NoteReplay(known->seq, known->time)
                                      : RefuseStep(Status::kAssetDefined, context, entry);
}

template <KeyedWrite T>
absl::StatusOr<bool> GroupDecider::DecideStep(const T& command, const FetchedRequest& one,
                                              Context context, Entry& entry) {
  if (one.request.has_key) {
    ASSIGN_OR_RETURN(const Entry* first, finder_.FindRepeated(command.key, one));
    if (first != nullptr) return RefuseStep(Status::kKeyUsed, context, entry);
  }
  if (books_.retention().IsTooLate(command.happened_at, entry.time))
    return RefuseStep(Status::kTooLate, context, entry);
  if constexpr (RefersBack<T>) {
    ASSIGN_OR_RETURN(context.original, finder_.FindOriginal(OriginalKeyOf(command), one, steps()));
    if (const auto why = WhyMayNot(entry.author, scope_, command, context.original, books_)) {
      message_ = *why;
      return RefuseStep(Status::kUnauthorized, context, entry);
    }
  }
  Decide(command, context, entry);
  return true;
}

// This comes last, because clang 14 fails to instantiate a template that is defined after a visit
// of it.
absl::StatusOr<std::optional<Reply>> GroupDecider::Run(const Atomic& atomic, std::string_view bytes,
                                                       std::span<const FetchedRequest> requests,
                                                       const Stamp& stamp, const Scope* scope) {
  scope_ = scope;
  const Context context{.books = books_, .group = &atomic};
  stamp.PutOn(entry_, bytes);
  const Draft empty(context, entry_);
  entry_.group.emplace();
  const bool kept = HasKeptKey(atomic, stamp.time);
  count_ = 0;
  records_.clear();
  undo_.Begin();
  for (size_t place = 0; place < requests.size(); ++place) {
    const FetchedRequest& one = requests[place];
    Entry& step = steps_[count_];
    const auto back = static_cast<Seq>(count_ + 1);
    Stamp{stamp.seq + back, stamp.time, stamp.author}.PutOn(step, one.request.command);
    step.in_group = {back, kept};
    ASSIGN_OR_RETURN(const bool decided, VisitStep(one.request.command, [&](const auto& command) {
                       return DecideStep(command, one, context, step);
                     }));
    if (!decided) continue;
    if (step.ok()) AppendEntry(records_, step);
    if (records_.size() > kMaxEntryBytes) {
      RefuseStep(Status::kLimitExceeded, context, step);
      step.cause = {.limit = Limit::kSize};
    }
    if (step.ok()) {
      if (place + 1 < requests.size()) undo_.Note(step);
      books_.Post(step);
      ++count_;
      continue;
    }

    undo_.Undo(steps());
    count_ = 0;
    records_.clear();
    if (step.status == Status::kUnauthorized || step.status == Status::kTooLate) {
      return Reply{.status = step.status,
                   .message = std::string(
                       step.status == Status::kTooLate ? StatusMessage(step.status) : message_),
                   .step = place};
    }
    entry_.status = step.status;
    entry_.leg = step.leg;
    entry_.cause = step.cause;
    entry_.group = {.refused_step = place};
    // The step has the accounts of its original too, but the undo has removed those that are new.
    const AccountTable& accounts = books_.accounts();
    for (const RefusalLink& link : step.refused) {
      if (link.account < accounts.size()) entry_.refused.push_back(link);
    }
    for (const FetchedRequest& each : requests) {
      VisitStep(each.request.command,
                [&](const auto& command) { NameRefused(command, accounts, entry_); });
    }
    LinkRefused(accounts, /*original=*/nullptr, entry_);
    books_.Post(entry_);
    return std::nullopt;
  }
  entry_.group->entries = static_cast<int64_t>(count_);
  return std::nullopt;
}

}  // namespace hotledger
