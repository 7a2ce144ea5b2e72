#include "tests/support/simulator.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "engine/audit.h"
#include "engine/engine.h"
#include "hotledger/batch.h"
#include "tests/support/json_text.h"
#include "tests/support/random_commands.h"
#include "tests/support/reference_ledger.h"

namespace hotledger {
namespace {

using std::chrono::milliseconds;

// A group, as the reference ledger needs it.
struct Turn {
  Time time;
  Seq last_seq;
  std::vector<Command> commands{};
};

struct Pending {
  Answer answer;
  std::vector<Command> commands{};
  std::vector<std::string> expected{};
};

class Simulation {
 public:
  Simulation(const Scenario& scenario, Disk& disk, Coverage& coverage)
      : scenario_(scenario), disk_(disk), coverage_(coverage), dice_(scenario.seed) {}

  absl::Status Run() {
    disk_.Arm(scenario_.first_fault);
    RETURN_IF_ERROR(Start());
    for (int step = 0; step < scenario_.steps; ++step) RETURN_IF_ERROR(Survive(Step()));

    // At the end all that was ever sent is sent again, and the books are audited.
    calm_ = true;
    RETURN_IF_ERROR(Crash());
    for (const Command& command : sent_) unanswered_.push_back(command);
    while (!unanswered_.empty() || !queue_.empty()) {
      if (!unanswered_.empty()) Send();
      RETURN_IF_ERROR(Apply());
      RETURN_IF_ERROR(Commit(applied_.size()));
      while (!committed_.empty()) RETURN_IF_ERROR(Deliver());
    }
    engine_.reset();
    return Audit::Run(*store_, tuning_, dice_.Percent(50), nullptr).status();
  }

 private:
  absl::Status Step() {
    const int64_t choice = dice_.Between(0, 199);
    if (choice < 30) {
      Send();
    } else if (choice < 50) {
      MoveClock();
    } else if (choice < 90) {
      return Apply();
    } else if (choice < 115) {
      return Commit(dice_.Below(applied_.size() + 1));
    } else if (choice < 150) {
      return Deliver();
    } else if (choice < 199) {
      return engine_->Maintain().status();
    } else if (scenario_.first_fault == 0) {
      return Crash();
    }
    return absl::OkStatus();
  }

  // The engine may fail only because the disk did. The simulator's own complaints are kInternal.
  absl::Status Survive(const absl::Status& status) {
    return status.ok() || absl::IsInternal(status) || !disk_.faulted() ? status : Crash();
  }

  void Send() {
    std::vector<Command> commands;
    Batch batch;
    for (auto count = dice_.Among<int>({1, 2, 6, 20}); count > 0; --count) {
      if (calm_ && unanswered_.empty()) break;
      if (!unanswered_.empty() && (calm_ || dice_.Percent(50))) {
        commands.push_back(unanswered_.front());
        unanswered_.pop_front();
      } else {
        commands.push_back(sent_.emplace_back(source_.Next(model_.last_seq(), time_)));
      }
      batch.Add(commands.back());
    }
    const auto job = std::make_shared<Job>(std::move(batch).bytes(), engine_->hasher());
    job->caller = std::make_shared<Caller>(dice_.Percent(20) ? 100 : kMaxAmount);
    commands_of_[job.get()] = std::move(commands);
    queue_.push_back(job);
  }

  void MoveClock() {
    const milliseconds passed(dice_.Among<int64_t>({0, 1, 3, 25, 600}));
    now_.steady += passed;
    now_.wall += passed + milliseconds(dice_.Percent(8) ? dice_.Between(-20'000, 10'000) : 0);
  }

  absl::Status Apply() {
    Group group;
    RETURN_IF_ERROR(engine_->Apply(queue_, now_, group));
    if (group.time < time_) return absl::InternalError("time ran backwards");
    time_ = group.time;
    Turn turn{group.time, group.entries != nullptr ? group.entries->last_seq : model_.last_seq()};
    // A group with commands must have left no hold overdue.
    model_.PassTime(turn.time, group.answers.empty() ? turn.last_seq : kMaxAmount);

    std::vector<Pending> answers;
    for (Answer& answer : group.answers) {
      answer.job->caller->room += answer.charge;
      Pending& pending = answers.emplace_back(Pending{std::move(answer)});
      const Job& job = *pending.answer.job;
      for (size_t i = job.next - pending.answer.count; i < job.next; ++i) {
        const Command& command = turn.commands.emplace_back(commands_of_.at(&job).at(i));
        pending.commands.push_back(command);
        pending.expected.push_back(Comparable(model_.Run(command)));
      }
    }
    std::erase_if(queue_, [](const auto& job) { return job->remaining() == 0; });
    if (model_.last_seq() != turn.last_seq) {
      return absl::InternalError(
          fmt::format("a group ends at seq {}, not {}", turn.last_seq, model_.last_seq()));
    }
    if (group.entries != nullptr) turns_.push_back(std::move(turn));
    applied_.push_back(std::move(group));
    applied_answers_.push_back(std::move(answers));
    return absl::OkStatus();
  }

  absl::Status Commit(size_t groups) {
    RETURN_IF_ERROR(engine_->Commit(std::span(applied_).first(groups)));
    for (size_t i = 0; i < groups; ++i, applied_answers_.pop_front()) {
      if (applied_[i].entries != nullptr) acknowledged_seq_ = applied_[i].entries->last_seq;
      for (Pending& pending : applied_answers_.front()) committed_.push_back(std::move(pending));
    }
    applied_.erase(applied_.begin(), applied_.begin() + static_cast<ptrdiff_t>(groups));
    return absl::OkStatus();
  }

  absl::Status Deliver() {
    if (committed_.empty()) return absl::OkStatus();
    Pending& pending = committed_.front();
    RETURN_IF_ERROR(engine_->Resolve(pending.answer));
    size_t i = 0;
    for (const Reply& reply : Replies(pending.answer.replies, pending.answer.count)) {
      ++coverage_.replies;
      ++coverage_.statuses[reply.status];
      if (Comparable(reply) != pending.expected.at(i)) {
        return absl::InternalError(fmt::format("{}\n  got      {}\n  expected {}",
                                               JsonOf(pending.commands[i]), JsonOf(reply),
                                               pending.expected[i]));
      }
      ++i;
    }
    if (i != pending.expected.size()) return absl::InternalError("replies are missing");
    if (!calm_ && dice_.Percent(10))
      Resend(pending.commands);  // The replies were lost on their way.
    committed_.pop_front();
    return absl::OkStatus();
  }

  void Resend(const std::vector<Command>& commands) {
    unanswered_.insert(unanswered_.end(), commands.begin(), commands.end());
  }

  absl::Status Crash() {
    for (const Pending& pending : committed_) Resend(pending.commands);
    for (const auto& answers : applied_answers_) {
      for (const Pending& pending : answers) Resend(pending.commands);
    }
    queue_.clear();
    applied_.clear();
    applied_answers_.clear();
    committed_.clear();
    Reboot();
    return Start();
  }

  void Reboot() {
    ++coverage_.crashes;
    coverage_.faults += static_cast<int64_t>(disk_.faulted());
    disk_.Crash();
    engine_.reset();
    store_.reset();
    disk_.Restart(dice_);
    MoveClock();
  }

  absl::Status Start() {
    while (true) {
      if (!calm_ && scenario_.first_fault == 0 && dice_.Percent(70)) {
        disk_.Arm(dice_.Between(
            1, dice_.Percent(20) ? scenario_.fault_spread / 8 : scenario_.fault_spread));
      }
      absl::Status status = Recover();
      if (status.ok() || absl::IsInternal(status) || !disk_.faulted()) return status;
      ++coverage_.crashes_in_recovery;
      Reboot();
    }
  }

  // Takes the reference ledger back to where the store ends, which must be the end of a group.
  absl::Status Recover() {
    tuning_ = TinyTuning(dice_, dice_.Among({1, 1, 2, 3, 8}), key_hash_bits_);
    ASSIGN_OR_RETURN(store_, disk_.Open());
    ASSIGN_OR_RETURN(engine_, Engine::Open(*store_, tuning_));
    Journal journal(*store_, 0);
    RETURN_IF_ERROR(journal.Open());
    const Seq recovered = journal.head().seq;
    coverage_.unacknowledged_survivors += static_cast<int64_t>(recovered > acknowledged_seq_);

    std::erase_if(turns_, [&](const Turn& turn) { return turn.last_seq > recovered; });
    model_ = {};
    for (const Turn& turn : turns_) {
      model_.PassTime(turn.time, turn.last_seq);
      for (const Command& command : turn.commands) {
        if (static_cast<Op>(command.index()) < kOp<Expire>) model_.Run(command);
      }
    }
    if (recovered < acknowledged_seq_ || recovered != model_.last_seq()) {
      return absl::InternalError(fmt::format("recovered {} entries, but {} were acknowledged",
                                             recovered, acknowledged_seq_));
    }
    acknowledged_seq_ = recovered;  // From now on it can be replayed.
    time_ = journal.head().time;
    return absl::OkStatus();
  }

  const Scenario scenario_;
  Disk& disk_;
  Coverage& coverage_;
  Dice dice_;
  const int key_hash_bits_ = dice_.Among({3, 6, 48});
  RandomCommands source_{dice_, /*short_times=*/true};
  ClockReading now_{Time(std::chrono::hours(500'000)), {}};
  bool calm_ = false;

  Tuning tuning_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Engine> engine_;
  std::vector<std::shared_ptr<Job>> queue_;
  std::vector<Group> applied_;
  std::deque<std::vector<Pending>> applied_answers_;
  std::deque<Pending> committed_;

  ReferenceLedger model_;
  std::vector<Turn> turns_;
  Time time_{};
  Seq acknowledged_seq_ = 0;
  std::vector<Command> sent_;
  std::deque<Command> unanswered_;
  std::map<const Job*, std::vector<Command>> commands_of_;
};

}  // namespace

absl::Status Simulate(const Scenario& scenario, Disk& disk, Coverage& coverage) {
  return Simulation(scenario, disk, coverage).Run();
}

}  // namespace hotledger
