// Knows what each reply in a simulation must be. It watches the groups that a leader applies, and
// puts their commands through a reference ledger in the same order.

#ifndef TESTS_SUPPORT_SIMULATED_TERM_H_
#define TESTS_SUPPORT_SIMULATED_TERM_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/runtime/tasks.h"
#include "tests/support/reference_ledger.h"

namespace hotledger {

// A job that a simulated caller has sent.
struct SentJob {
  std::shared_ptr<Job> job;
  std::vector<Command> commands;
  ReferenceLedger::Sender sender;
  std::vector<Reply> expected{};  // For the commands that have been applied.
  size_t answered = 0;
};

// The history as one leader sees it, including what it has applied and not committed.
class Term {
 public:
  Term(bool test_clock, bool has_archive) {
    model_.test_clock = test_clock;
    model_.has_archive = has_archive;
  }

  // Returns the next leader's term, which starts after the entry at `seq`. That must be the end of
  // a group.
  absl::StatusOr<std::shared_ptr<Term>> Next(Seq seq) const;

  // Notes the replies that a task which has run must give. `find` gives the SentJob of a job.
  absl::Status Apply(const ApplyTask& task, const std::function<SentJob&(const Job&)>& find);

  // Checks a page of the feed, which may only hold entries that this term has too.
  absl::Status CheckPage(const Entries& query, const EntryPage& page) const;

  Seq last_seq() const { return model_.last_seq(); }
  Time TimeAt(Seq seq) const { return model_.ReplyAt(seq).time; }
  Time time() const { return time_; }
  bool HasHoldDueBy(Time time) { return model_.HasHoldDueBy(time); }

 private:
  // A group that wrote entries.
  struct Turn {
    Time time;
    Time wall;
    Seq base_seq;
    Seq expiries_end;  // The last seq that an expiry at its start may take.
    Seq last_seq;
    std::vector<std::pair<Command, ReferenceLedger::Sender>> writes{};
  };

  void Begin(const Turn& turn);

  ReferenceLedger model_;
  std::vector<Turn> turns_;
  Time time_{};
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_SIMULATED_TERM_H_
