#include "tests/support/simulated_term.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/format/reply_codec.h"
#include "tests/support/json_text.h"
#include "tests/support/reference_invariants.h"
#include "tests/support/simulated_replies.h"

namespace hotledger {
namespace {

// Whether `seq` is the most overdue hold or grant of one of the accounts that it draws on.
bool MayExpireNext(const std::vector<reference::Overdue>& overdue, Seq seq) {
  std::set<std::string> waiting;
  for (const reference::Overdue& one : overdue) {
    if (one.seq == seq) return !std::ranges::includes(waiting, one.accounts);
    waiting.insert(one.accounts.begin(), one.accounts.end());
  }
  return false;
}

bool MovesClock(const Command& command) {
  return TraitsOf(static_cast<Op>(command.index())).effect == Effect::kMovesClock;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Term>> Term::Next(Seq seq) const {
  if (!group_ends_.contains(seq))
    return absl::InternalError(fmt::format("a leader starts at seq {}, where no group ends", seq));
  auto next = std::make_shared<Term>(*this);
  next->model_.ForgetAfter(seq);
  next->group_ends_.erase(next->group_ends_.upper_bound(seq), next->group_ends_.end());
  next->start_ = seq;
  next->time_ = seq > 0 ? model_.At(seq).reply.time : Time{};
  return next;
}

absl::Status Term::Apply(const ApplyTask& task, const std::function<SentJob&(const Job&)>& find) {
  const Group& group = task.group;
  if (group.time < time_) return absl::InternalError("time ran backwards");
  time_ = group.time;
  model_.PassTime(time_);
  model_.wall = task.clocks.wall;
  model_.base_seq = group.base_seq;
  const Seq start = last_seq();
  const Seq end = group.entries != nullptr ? group.entries->last_seq : start;
  expiries_.clear();
  if (group.entries != nullptr) RETURN_IF_ERROR(ListExpiries(*group.entries));
  if (const auto overdue = model_.AllOverdue();
      !overdue.empty() && (!ExpiryIsNext() || expiries_.at(start + 1) != overdue.front().seq))
    return absl::InternalError("a group doesn't start with what is most overdue");

  for (const Answer& answer : group.answers) RETURN_IF_ERROR(Take(answer, find(*answer.job)));
  RETURN_IF_ERROR(ExpireUpTo(end));
  if (group.yielded != nullptr && group.yielded->remaining() > 0) {
    SentJob& sent = find(*group.yielded);
    const Command& next = sent.commands.at(sent.taken);
    const bool moved_clock = last_seq() < end && MovesClock(next);
    if (moved_clock) sent.expected.push_back(model_.Run(next, sent.sender));
    Count("a move of the clock waits for expiries", moved_clock);
    Count("a request is deferred", model_.MustWait(next));
  }
  if (last_seq() != end)
    return absl::InternalError(fmt::format("a group ends at seq {}, not {}", end, last_seq()));
  time_ = group.clock_set_to.value_or(time_);
  group_ends_.insert(end);
  for (Seq seq = start + 1; seq <= end; ++seq) {
    if (const std::string_view broken = BrokenInvariant(model_, seq); !broken.empty())
      return absl::InternalError(fmt::format("{} at seq {}", broken, seq));
    CountWhatHappenedAt(seq);
  }
  return absl::OkStatus();
}

absl::Status Term::ListExpiries(const Segment& entries) {
  Entry scratch;
  for (size_t i = 0; i < entries.starts.size(); ++i) {
    RETURN_IF_ERROR(
        VisitEntries(entries.block(i).bytes, 1, entries.last_seq, scratch, [&](const Entry& entry) {
          if (TraitsOf(entry.op()).source == Source::kLedgerOnly)
            expiries_[entry.seq] = entry.original;
          return absl::OkStatus();
        }));
  }
  return absl::OkStatus();
}

// Follows the leader's expiries, as far as `seq` or its next other entry.
absl::Status Term::ExpireUpTo(Seq seq) {
  while (last_seq() < seq && ExpiryIsNext()) {
    const Seq expired = expiries_.at(last_seq() + 1);
    if (!MayExpireNext(model_.AllOverdue(), expired))
      return absl::InternalError(fmt::format("seq {} expired before its turn", expired));
    model_.ExpireNow(expired);
  }
  return absl::OkStatus();
}

absl::Status Term::Take(const Answer& answer, SentJob& sent) {
  auto pinned = answer.reads.begin();
  Reader replies(answer.replies);
  size_t offset = 0;
  for (size_t i = 0; i < answer.count; ++i, ++sent.taken) {
    const Command& command = sent.commands.at(sent.taken);
    if (pinned != answer.reads.end() && pinned->offset == offset) {
      RETURN_IF_ERROR(ExpireUpTo(pinned++->seq));
      if (model_.MustWait(command))
        return absl::InternalError(JsonOf(command) + " saw something that was overdue");
      sent.expected.push_back(model_.Run(command));
      continue;
    }
    const std::string_view record = replies.Record();
    offset = static_cast<size_t>(record.data() + record.size() - answer.replies.data());
    Reply reply;
    if (!DecodeReply(record, reply)) return absl::InternalError("a reply is malformed");
    if (sent.expected.size() == sent.taken) {
      RETURN_IF_ERROR(TakeAnswered(reply, sent));
    } else {
      RETURN_IF_ERROR(ExpireUpTo(kMaxAmount));
    }
    if (reply.ok() && MovesClock(command) && !model_.AllOverdue().empty())
      return absl::InternalError("the clock's move was answered before all had expired");
  }
  return absl::OkStatus();
}

// The command ran somewhere among the leader's next expiries. Finds the first place where it may
// run and gets `reply`.
absl::Status Term::TakeAnswered(const Reply& reply, SentJob& sent) {
  const Command& command = sent.commands.at(sent.taken);
  while (true) {
    const Seq before = last_seq();
    const bool may_be_later = ExpiryIsNext();
    if (!model_.MustWait(command)) {
      Reply expected = model_.Run(command, sent.sender);
      if (Comparable(reply) == Comparable(expected)) {
        sent.expected.push_back(std::move(expected));
        break;
      }
      if (!may_be_later) return WrongReply(command, reply, expected);
      model_.ForgetAfter(before);
      model_.PassTime(time_);
    } else if (!may_be_later) {
      return absl::InternalError(JsonOf(command) + " saw something that was overdue, and got " +
                                 JsonOf(reply));
    }
    RETURN_IF_ERROR(ExpireUpTo(before + 1));
  }
  Count("a write passes others' expiries", reply.seq != 0 && !reply.replayed &&
                                               !reply.accounts.empty() &&
                                               !model_.AllOverdue().empty());
  return absl::OkStatus();
}

void Term::CountWhatHappenedAt(Seq seq) {
  const reference::Record& record = model_.At(seq);
  Count("a group is undone", record.reply.step > 0);
  Count("a step refers to an earlier one", record.group != 0 && record.original > record.group);
  Count("a hold is adjusted", record.op == "adjust" && record.reply.ok());
  Count("a grant expires", record.op == "expire" && !record.hold);
  for (const AccountState& account : record.reply.accounts) {
    const reference::Wallet& after = record.after.at(account.account);
    const reference::Wallet& before = model_.At(after.previous).after.at(account.account);
    Count("an account runs low", account.low);
    Count("money lapses", account.lapsed.has_value());
    Count("a grant pays a debt",
          before.plain < 0 && after.plain > before.plain && after.FindGrant(seq) != nullptr);
    Count("usage is restored",
          record.op == "refund" && after.spent > 0 && after.spent < before.spent);
    Count("a calendar window ends",
          before.commands > 0 && before.settings.window != Window::kNone &&
              reference::EndOfWindow(before.settings, model_.At(before.seq).reply.time) <=
                  record.reply.time);
    Count("a hold is captured in part",
          record.op == "capture" && record.hold->state == "open" && after.held < before.held);
    Count("a grant is refunded",
          record.op == "refund" && after.FindGrant(record.original) != nullptr);
    for (const reference::Grant& was : before.grants) {
      Count("a grant that closed before a restart opens again",
            record.original <= start_ && was.remaining() == 0 &&
                after.FindGrant(was.seq)->remaining() > 0);
    }
  }
}

}  // namespace hotledger
