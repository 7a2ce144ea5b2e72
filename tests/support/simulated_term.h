// Knows what each reply in a simulation must be. It watches the groups that a leader applies, and
// puts their commands through a reference ledger in the same order. The leader chooses when holds
// and grants expire, and the term checks that each choice is allowed.

#ifndef TESTS_SUPPORT_SIMULATED_TERM_H_
#define TESTS_SUPPORT_SIMULATED_TERM_H_

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/runtime/tasks.h"
#include "tests/support/reference_ledger.h"
#include "tests/support/simulator.h"

namespace hotledger {

// A job that a simulated caller has sent.
struct SentJob {
  std::shared_ptr<Job> job;
  std::vector<Command> commands;
  ReferenceLedger::Sender sender;
  // For the commands that have been applied. A move of the clock is applied before it is taken.
  std::vector<Reply> expected{};
  size_t taken = 0;
  size_t answered = 0;
};

// The history as one leader sees it, including what it has applied and not committed.
class Term {
 public:
  Term(bool test_clock, bool has_archive, Coverage& coverage) : coverage_(coverage) {
    model_.test_clock = test_clock;
    model_.has_archive = has_archive;
  }

  // Returns the next leader's term, which starts after the entry at `seq`. That must be the end of
  // a group.
  absl::StatusOr<std::shared_ptr<Term>> Next(Seq seq) const;

  // Notes the replies that a task which has run must give. `find` gives the SentJob of a job.
  absl::Status Apply(const ApplyTask& task, const std::function<SentJob&(const Job&)>& find);

  const ReferenceLedger& model() const { return model_; }
  Seq last_seq() const { return model_.last_seq(); }
  Time time() const { return time_; }

 private:
  absl::Status ListExpiries(const Segment& entries);
  bool ExpiryIsNext() const { return expiries_.contains(last_seq() + 1); }
  absl::Status ExpireUpTo(Seq seq);
  absl::Status Take(const Answer& answer, SentJob& sent);
  absl::Status TakeAnswered(const Reply& reply, SentJob& sent);
  void Count(std::string_view event, bool happened) {
    coverage_.events[event] += static_cast<int64_t>(happened);
  }
  void CountWhatHappenedAt(Seq seq);

  Coverage& coverage_;
  ReferenceLedger model_;
  std::set<Seq> group_ends_ = {0};
  Seq start_ = 0;  // The last entry of the term before.
  Time time_{};
  std::map<Seq, Seq> expiries_;  // The hold or grant that each of the leader's expiries ended.
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_SIMULATED_TERM_H_
