#include "tests/support/simulated_term.h"

#include <fmt/core.h>

#include "engine/format/feed_schema.h"
#include "tests/support/json_text.h"

namespace hotledger {

void Term::Begin(const Turn& turn) {
  model_.wall = turn.wall;
  model_.base_seq = turn.base_seq;
  model_.PassTime(turn.time, turn.expiries_end);
}

absl::StatusOr<std::shared_ptr<Term>> Term::Next(Seq seq) const {
  auto next = std::make_shared<Term>(model_.test_clock, model_.has_archive);
  for (const Turn& turn : turns_) {
    if (turn.last_seq > seq) break;
    next->Begin(next->turns_.emplace_back(turn));
    for (const auto& [command, sender] : turn.writes) next->model_.Run(command, sender);
  }
  if (next->last_seq() != seq) {
    return absl::InternalError(fmt::format("a leader starts at seq {}, where no group ends", seq));
  }
  if (seq > 0) next->time_ = next->model_.ReplyAt(seq).time;
  return next;
}

absl::Status Term::Apply(const ApplyTask& task, const std::function<SentJob&(const Job&)>& find) {
  const Group& group = task.group;
  if (group.time < time_) return absl::InternalError("time ran backwards");
  time_ = group.clock_set_to.value_or(group.time);
  const Seq end = group.entries != nullptr ? group.entries->last_seq : last_seq();
  // A group with commands must have left no hold overdue.
  Turn turn{group.time, task.clocks.wall, group.base_seq, group.answers.empty() ? end : kMaxAmount,
            end};
  Begin(turn);
  for (const Answer& answer : group.answers) {
    SentJob& sent = find(*answer.job);
    for (size_t i = 0; i < answer.count; ++i) {
      const Command& command = sent.commands.at(sent.expected.size());
      const Seq before = last_seq();
      sent.expected.push_back(model_.Run(command, sent.sender));
      if (last_seq() != before) turn.writes.emplace_back(command, sent.sender);
    }
  }
  if (model_.ran_twice)
    return absl::InternalError("a command with happened_at or keep_key ran twice");
  if (last_seq() != end) {
    return absl::InternalError(fmt::format("a group ends at seq {}, not {}", end, last_seq()));
  }
  if (group.entries != nullptr) turns_.push_back(std::move(turn));
  return absl::OkStatus();
}

absl::Status Term::CheckPage(const Entries& query, const EntryPage& page) const {
  if (page.last_seq > last_seq() ||
      page.count != std::clamp<Seq>(page.last_seq - query.from_seq + 1, 0, query.limit)) {
    return absl::InternalError("a page of the feed has the wrong length");
  }
  Seq seq = query.from_seq;
  FeedEntry entry;
  for (Reader records(page.entries); !records.empty(); ++seq) {
    if (!DecodeFeedEntry(records.Record(), entry))
      return absl::InternalError("the feed is malformed");
    const std::string expected = Comparable(model_.ReplyAt(seq));
    if (Comparable(entry.reply()) != expected) {
      return absl::InternalError(fmt::format("the feed shows\n  {}\nin place of\n  {}",
                                             Comparable(entry.reply()), expected));
    }
  }
  return absl::OkStatus();
}

}  // namespace hotledger
