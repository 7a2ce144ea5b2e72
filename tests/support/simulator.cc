#include "tests/support/simulator.h"

#include <fmt/core.h>
#include <algorithm>
#include <bit>
#include <deque>
#include <list>

#include "engine/audit.h"
#include "hotledger/batch.h"
#include "tests/support/fake_etcd.h"
#include "tests/support/fake_objects.h"
#include "tests/support/json_text.h"
#include "tests/support/simulated_node.h"
#include "tests/support/simulated_replies.h"
#include "tests/support/simulated_term.h"
#include "tests/support/simulated_traffic.h"

namespace hotledger {
namespace {

using std::chrono::milliseconds;

constexpr unsigned kReaders = 8 + 16;  // As a set of a node's threads.

// One connection.
struct Client {
  std::shared_ptr<Caller> caller;
  ReferenceLedger::Sender sender;
  std::deque<SentJob> unanswered{};
  int64_t unread_charge = 0;
};

struct Machine {
  std::unique_ptr<SharedLog> log;
  std::unique_ptr<SimulatedNode> node{};
  Tuning tuning{};
  std::shared_ptr<Term> term{};  // The last term in which this machine led.
  std::list<Client> clients{};
  // Its readers are held up, so that a read from its term runs while it follows its successor.
  bool readers_await_copy = false;
};

class Simulation final : private SimulatedNode::Watcher {
 public:
  Simulation(const Scenario& scenario, const std::vector<Disk*>& disks, Coverage& coverage)
      : scenario_(scenario), coverage_(coverage), dice_(scenario.seed), machines_(disks.size()) {
    for (size_t i = 0; i < disks.size(); ++i) {
      Machine& machine = machines_[i];
      if (disks.size() > 1) {
        machine.log =
            SharedLog::Make(
                etcd_.Connect([this](const auto& /*transaction*/) { return EtcdFault(); }),
                "simulated")
                .value();
      }
      disks[i]->archive = scenario.archive ? &archive_ : nullptr;
      disks[i]->tiers = {.segment_bytes = dice_.Among<size_t>({300, 3000}),
                         .seal_after = {},
                         .upload_every = milliseconds(100)};
      Watcher& watcher = *this;
      machine.node =
          std::make_unique<SimulatedNode>(i + 1, *disks[i], machine.log.get(), watcher, now_);
    }
  }

  absl::Status Run() {
    Machine& first = machines_.front();
    if (first.log != nullptr)
      RETURN_IF_ERROR(first.log->Found(std::nullopt, {.format = kFormatVersion}, "").status());
    calm_ = false;
    first.node->disk().Arm(scenario_.first_fault);
    first.node->wants_lead = true;
    for (Machine& machine : machines_) RETURN_IF_ERROR(Start(machine));
    for (int step = 0; step < scenario_.steps; ++step) {
      RETURN_IF_ERROR(Step());
      RETURN_IF_ERROR(wrong_reply_);
    }
    return Finish();
  }

 private:
  // At the end, every job must get its answer. Then all that was ever sent is sent again, and after
  // a clean stop the books are audited.
  absl::Status Finish() {
    calm_ = true;
    archive_.SetFaults({});
    RETURN_IF_ERROR(Settle());
    while (etcd_.DeliverDelayed() || archive_.ApplyLate()) {
    }
    for (Machine& machine : machines_) RETURN_IF_ERROR(Crash(machine));
    Machine& last = machines_[dice_.Below(machines_.size())];
    for (Machine& machine : machines_)
      machine.node->wants_lead = machine.node->wants_handover = false;
    last.node->wants_lead = true;
    RETURN_IF_ERROR(Settle());
    if (!last.node->leading()) return absl::InternalError("no node could take the lead");
    archive_is_sound_ = true;
    traffic_.End(term_->last_seq());
    while (!traffic_.ended()) Send(last);
    RETURN_IF_ERROR(Settle());
    if (!term_->model().AllOverdue().empty())
      return absl::InternalError("an idle leader has left something overdue");

    for (Machine& machine : machines_) {
      Scheduler& scheduler = machine.node->scheduler();
      if (scheduler.head().seq != term_->last_seq())
        return absl::InternalError("a standby is left behind");
      coverage_.bases += static_cast<int64_t>(BaseOf(machine) > 0);
      scheduler.Close(now_);
      while (!scheduler.closed()) {
        for (size_t thread = 0; thread < SimulatedNode::kReplicaThread; ++thread)
          RETURN_IF_ERROR(machine.node->Step(thread).status());
      }
      RETURN_IF_ERROR(
          Audit::Run(machine.node->store(), machine.tuning, dice_.Percent(50), nullptr).status());
    }
    return absl::OkStatus();
  }

  // Runs every thread until none has anything to do, even after the longest wait for the feed.
  absl::Status Settle() {
    for (int idle_seconds = 0; idle_seconds < 100;) {
      bool busy = false;
      for (Machine& machine : machines_) {
        for (Client& client : machine.clients) busy = ReadReplies(machine, client) || busy;
        for (size_t thread = 0; thread < SimulatedNode::kThreads; ++thread) {
          ASSIGN_OR_RETURN(const bool worked, machine.node->Step(thread));
          busy = busy || worked;
        }
      }
      RETURN_IF_ERROR(wrong_reply_);
      const bool owed = std::any_of(machines_.begin(), machines_.end(), OwesReplies);
      if (!busy && !owed) return absl::OkStatus();
      if (busy) continue;
      PassTime(milliseconds(1000));
      ++idle_seconds;
    }
    return absl::InternalError("a job was never answered");
  }

  static Seq BaseOf(Machine& machine) { return machine.node->store().history().base()->seq; }

  static bool OwesReplies(const Machine& machine) {
    return std::any_of(machine.clients.begin(), machine.clients.end(),
                       [](const Client& client) { return !client.unanswered.empty(); });
  }

  absl::Status Step() {
    Machine& machine = machines_[dice_.Below(machines_.size())];
    const int64_t choice = dice_.Between(0, 199);
    if (choice < 30) {
      Send(leader_ != nullptr && dice_.Percent(90) ? *leader_ : machine);
    } else if (choice < 45) {
      MoveClock();
      // Often a request arrives before what has now fallen due has expired.
      if (leader_ != nullptr && dice_.Percent(50)) Send(*leader_);
    } else if (choice < 55) {
      for (Client& client : machine.clients) ReadReplies(machine, client);
    } else if (choice < 192) {
      return Work(machine);
    } else if (choice < 195) {
      machine.readers_await_copy = machine.node->leading() && dice_.Percent(30);
      (machine.node->leading() ? machine.node->wants_handover : machine.node->wants_lead) = true;
    } else if (choice < 198) {
      if (leader_ == nullptr || !leader_->node->leading()) machine.node->wants_lead = true;
    } else if (choice < 199) {
      etcd_.DeliverDelayed();
      archive_.ApplyLate();
    } else if (scenario_.first_fault == 0) {
      return Crash(machine);
    }
    return absl::OkStatus();
  }

  // Some threads make a few steps each, while one is held up for a long time.
  absl::Status Work(Machine& machine) {
    if (dice_.Percent(5))
      stalled_threads_ = dice_.Among<unsigned>(
          {0, 0, 0, 1, 2, 4, kReaders, kReaders, 32, 64, 128, 256, 512, 1024});
    for (size_t turns = 6 * machines_.size(); turns > 0; --turns) {
      const size_t thread = dice_.Below(SimulatedNode::kThreads);
      if (((stalled_threads_ | (machine.readers_await_copy ? kReaders : 0)) >> thread & 1) != 0)
        continue;
      for (int64_t steps = dice_.Between(1, 6); steps > 0; --steps)
        RETURN_IF_ERROR(machine.node->Step(thread).status());
    }
    // A node may fail only because its disk did. It then answers for a while, as a daemon does.
    absl::Status failure = machine.node->scheduler().failure();
    if (failure.ok() || !machine.node->disk().faulted()) return failure;
    return dice_.Percent(40) ? Crash(machine) : absl::OkStatus();
  }

  FakeEtcd::Fault EtcdFault() {
    using enum FakeEtcd::Fault;
    return calm_ || !dice_.Percent(1) ? kNone
                                      : dice_.Among({kLoseRequest, kLoseReply, kDelay, kRepeat});
  }

  void PassTime(milliseconds passed) {
    now_.steady += passed;
    now_.uptime += passed;
    now_.wall += passed;
  }

  void MoveClock() {
    PassTime(milliseconds(dice_.Among<int64_t>({0, 1, 3, 25, 600})));
    if (scenario_.ageing && dice_.Percent(30)) PassTime(milliseconds(70'000));
    if (!calm_ && dice_.Percent(20))
      archive_.SetFaults(dice_.Among<FakeObjects::Faults>(
          {{}, {}, {}, {5, 5, 5, 5}, {.twice = 30}, {.fail_before = 100}, {.full = true}}));
    if (dice_.Percent(8)) now_.wall += milliseconds(dice_.Between(-20'000, 10'000));
  }

  void Send(Machine& machine) {
    machine.clients.remove_if([&](const Client& client) {
      return client.unanswered.empty() && (client.caller->turned_away || dice_.Percent(20));
    });
    if (machine.clients.empty() || dice_.Percent(40)) {
      machine.clients.push_back({std::make_shared<Caller>(dice_.Percent(20) ? 100 : kMaxAmount),
                                 dice_.Percent(shop_percent_)
                                     ? ReferenceLedger::Sender{"shop", false}
                                     : dice_.Among<ReferenceLedger::Sender>({{}, {"ops", true}})});
    }
    Client& client = *std::next(machine.clients.begin(),
                                static_cast<ptrdiff_t>(dice_.Below(machine.clients.size())));
    std::vector<Command> commands =
        term_ != nullptr ? traffic_.NextBatch(term_->last_seq(), term_->time(), now_.wall)
                         : traffic_.NextBatch(0, now_.wall, now_.wall);
    Batch batch;
    for (const Command& command : commands) batch.Add(command);
    const auto job = std::make_shared<Job>(std::move(batch).bytes(), machine.node->hasher());
    job->SetAuthor(client.sender.token, client.sender.admin ? Role::kAdmin : Role::kSpend);
    job->caller = client.caller;
    job->deliver = [this, &machine, &client](Answer& answer) {
      wrong_reply_.Update(Check(machine, client, answer));
    };
    client.unanswered.push_back({job, std::move(commands), client.sender});
    machine.node->Send(job, /*lend=*/dice_.Percent(50));
  }

  static bool ReadReplies(Machine& machine, Client& client) {
    const int64_t charge = std::exchange(client.unread_charge, 0);
    if ((client.caller->reply_budget += charge) > 0)
      machine.node->scheduler().Unpark(*client.caller);
    return charge > 0;
  }

  absl::Status Check(Machine& machine, Client& client, const Answer& answer) {
    if (client.unanswered.empty() || client.unanswered.front().job != answer.job) {
      return absl::InternalError("a caller's answers are out of order");
    }
    client.unread_charge += answer.charge;
    SentJob& sent = client.unanswered.front();
    // Whether the replies are lost on their way to the caller.
    const bool lost = !calm_ && dice_.Percent(10);
    for (const Reply& reply : Replies(answer.replies, answer.count)) {
      ++coverage_.replies;
      ++coverage_.statuses[reply.status];
      RETURN_IF_ERROR(CheckReply(machine, sent, reply));
      if (lost || !IsFinal(reply.status)) traffic_.Resend(sent.commands[sent.answered]);
      ++sent.answered;
    }
    if (answer.last != (sent.answered == sent.commands.size()))
      return absl::InternalError("replies are missing");
    if (answer.last) client.unanswered.pop_front();
    return absl::OkStatus();
  }

  absl::Status CheckReply(Machine& machine, const SentJob& sent, const Reply& reply) {
    const Command& command = sent.commands.at(sent.answered);
    const bool applied = sent.answered < sent.expected.size();
    const bool turned_away = sent.job->caller->turned_away;
    if (reply.status == Status::kNotLeader && turned_away && !applied) return absl::OkStatus();
    if (reply.status == Status::kOutcomeUnknown && (turned_away || machine.node->disk().faulted()))
      return absl::OkStatus();
    if (sent.answered >= sent.taken)
      return absl::InternalError("a command was answered without being applied: " + JsonOf(reply));
    acknowledged_seq_ =
        std::max(acknowledged_seq_, reply.page != nullptr ? reply.page->last_seq : reply.seq);

    if (const auto* query = std::get_if<Entries>(&command);
        query != nullptr && reply.page != nullptr) {
      coverage_.waits_answered += static_cast<int64_t>(query->wait_ms > 0 && reply.page->count > 0);
      return CheckFeedPage(term_->model(), *query, *reply.page);
    }
    if (reply.ok() && TraitsOf(static_cast<Op>(command.index())).effect == Effect::kMovesClock)
      ++coverage_.clock_moves;
    const Reply& expected = sent.expected[sent.answered];
    if (Comparable(reply) == Comparable(expected) ||
        LacksOldEntries(machine, command, reply, expected))
      return absl::OkStatus();
    return WrongReply(command, reply, expected);
  }

  // Whether a read may differ because its entries were discarded, or are in an archive that is
  // away.
  bool LacksOldEntries(Machine& machine, const Command& command, const Reply& reply,
                       const Reply& expected) const {
    // A disk may fail after reads have stopped using old entries, and before the store knows of it.
    const Seq base =
        machine.node->disk().faulted() && scenario_.ageing ? term_->last_seq() : BaseOf(machine);
    if (base == 0 || TraitsOf(static_cast<Op>(command.index())).effect != Effect::kReads)
      return false;
    if (scenario_.archive) return reply.status == Status::kUnreachable && !archive_is_sound_;
    return LacksDiscardedEntries(term_->model(), base, command, reply, expected);
  }

  Machine& MachineOf(const SimulatedNode& node) {
    return *std::find_if(machines_.begin(), machines_.end(),
                         [&](const Machine& one) { return one.node.get() == &node; });
  }

  absl::Status OnRan(SimulatedNode& node, const Task& task) override {
    Machine& machine = MachineOf(node);
    if (const auto* apply = std::get_if<ApplyTask>(&task); apply != nullptr && apply->status.ok()) {
      return machine.term->Apply(*apply, [&](const Job& job) -> SentJob& {
        for (Client& client : machine.clients) {
          for (SentJob& sent : client.unanswered) {
            if (sent.job.get() == &job) return sent;
          }
        }
        AbortOnBrokenInvariant(__FILE__, __LINE__, "only unanswered jobs are applied");
      });
    }
    const auto* commit = std::get_if<CommitTask>(&task);
    if (commit != nullptr && commit->engine != nullptr && commit->status.ok() &&
        machine.term != term_) {
      return absl::InternalError("a deposed leader committed, so its reads may be stale");
    }
    if (std::holds_alternative<CopyTask>(task) &&
        std::exchange(machine.readers_await_copy, false)) {
      constexpr size_t kReader = std::countr_zero(kReaders);
      for (int64_t steps = dice_.Between(2, 20); steps > 0; --steps)
        RETURN_IF_ERROR(node.Step(kReader).status());
    }
    if (const auto* read = std::get_if<ReadTask>(&task))
      coverage_.archive_reads += static_cast<int64_t>(read->may_use_archive);
    coverage_.lost_leads += static_cast<int64_t>(std::holds_alternative<RecoverTask>(task));
    return absl::OkStatus();
  }

  absl::Status OnLead(SimulatedNode& node, Seq last_seq) override {
    if (last_seq < acknowledged_seq_) {
      return absl::InternalError(fmt::format("a leader has {} entries, but {} were acknowledged",
                                             last_seq, acknowledged_seq_));
    }
    coverage_.unacknowledged_survivors += static_cast<int64_t>(last_seq > acknowledged_seq_);
    coverage_.failovers += static_cast<int64_t>(leader_ != nullptr && leader_ != &MachineOf(node));
    acknowledged_seq_ = last_seq;  // From now on it can be replayed.
    if (term_ == nullptr)
      term_ = std::make_shared<Term>(node.store().identity().test_clock.has_value(),
                                     scenario_.archive, coverage_);
    ASSIGN_OR_RETURN(term_, term_->Next(last_seq));
    leader_ = &MachineOf(node);
    leader_->term = term_;
    return absl::OkStatus();
  }

  absl::Status Crash(Machine& machine) {
    Reboot(machine);
    return Start(machine);
  }

  void Reboot(Machine& machine) {
    for (Client& client : machine.clients) {
      for (const SentJob& sent : client.unanswered) {
        for (const Command& command : sent.commands) traffic_.Resend(command);
      }
      client.caller->parked.clear();  // These two refer back to the caller.
      client.caller->held.clear();
    }
    ++coverage_.crashes;
    coverage_.faults += static_cast<int64_t>(machine.node->disk().faulted());
    machine.node->Crash();
    machine.clients.clear();
    machine.node->disk().Restart(dice_);
    MoveClock();
  }

  absl::Status Start(Machine& machine) {
    Disk& disk = machine.node->disk();
    while (true) {
      if (!calm_ && scenario_.first_fault == 0 && dice_.Percent(machines_.size() == 1 ? 70 : 30)) {
        disk.Arm(dice_.Between(
            1, dice_.Percent(20) ? scenario_.fault_spread / 8 : scenario_.fault_spread));
      }
      machine.tuning = TinyTuning(dice_, dice_.Among({1, 1, 2, 3, 8}), key_hash_bits_);
      absl::Status status = machine.node->Start(machine.tuning);
      // The simulator's own complaints are kInternal.
      if (status.ok() || absl::IsInternal(status) || !disk.faulted()) return status;
      ++coverage_.crashes_in_recovery;
      Reboot(machine);
    }
  }

  const Scenario scenario_;
  Coverage& coverage_;
  Dice dice_;
  const int key_hash_bits_ = dice_.Among({3, 6, 48});
  const int shop_percent_ =
      dice_.Among({0, 10, 50, 90});  // Of the callers, those that are no admin.
  SimulatedTraffic traffic_{dice_, scenario_.ageing};
  // A day is about to end in Los Angeles.
  ClockReading now_{Time(std::chrono::hours(500'000) - milliseconds(2000))};
  bool calm_ = true;               // No new command is made, and nothing more goes wrong.
  bool archive_is_sound_ = false;  // No read that met a fault of the archive is left.
  unsigned stalled_threads_ = 0;   // A bit for each thread.

  FakeEtcd etcd_;
  FakeObjects archive_{scenario_.seed};
  std::vector<Machine> machines_;
  Machine* leader_ = nullptr;   // The last to take the lead,
  std::shared_ptr<Term> term_;  // and its term.
  Seq acknowledged_seq_ = 0;
  absl::Status wrong_reply_;
};

}  // namespace

absl::Status Simulate(const Scenario& scenario, const std::vector<Disk*>& disks,
                      Coverage& coverage) {
  return Simulation(scenario, disks, coverage).Run();
}

}  // namespace hotledger
