// The pieces of work that the Scheduler hands out. A task holds all that it needs and all that
// comes of it, so it runs without the scheduler's lock.

#ifndef ENGINE_RUNTIME_TASKS_H_
#define ENGINE_RUNTIME_TASKS_H_

#include <memory>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/engine.h"
#include "engine/runtime/ledger_clock.h"

namespace hotledger {

// Applies one group in memory.
struct ApplyTask {
  void Run() {
    status = engine->Apply(jobs, {time, clocks.wall, clocks.steady, standing_by}, group);
  }

  Engine* engine;
  std::span<const std::shared_ptr<Job>> jobs;
  Time time;
  ClockReading clocks;
  bool then_commit = false;  // The same thread goes on to commit.
  bool standing_by = false;
  Group group{};
  absl::Status status{};
};

// Makes all groups that were applied durable.
struct CommitTask {
  void Run() {
    if (engine != nullptr) status = engine->Commit(segments);
  }

  Engine* engine = nullptr;  // Null if no answer depends on a commit, or none can succeed.
  size_t groups = 0;
  std::vector<std::shared_ptr<const Segment>> segments{};
  std::vector<Answer> answers{};
  absl::Status status{};
};

// Fills in the slow reads of one committed answer.
struct ReadTask {
  void Run() {
    if (!answer.reads.empty()) status = engine->Resolve(answer, may_use_archive);
  }

  Engine* engine;
  Answer answer;
  bool may_use_archive = false;
  absl::Status status{};
};

// Hands answers to their callers.
struct DeliverTask {
  void Run() {
    for (Answer& answer : answers) answer.job->deliver(answer);
    answers.clear();
  }

  std::vector<Answer> answers;
  size_t groups = 0;                   // How many groups the commit before this had.
  std::shared_ptr<Caller> read_for{};  // The caller, if this follows a read instead.
};

// Does one step of writing keys to disk, checkpointing or merging key runs.
struct MaintainTask {
  void Run() { worked = engine->Maintain(); }

  Engine* engine;
  std::optional<Instant> stalling_since;  // Set if commands wait for it.
  absl::StatusOr<bool> worked = false;
};

// On a standby: makes the leader's blocks durable here.
struct CopyTask {
  void Run() { copied = engine->Copy(records); }

  Engine* engine;
  std::string_view records;
  absl::StatusOr<std::shared_ptr<const Segment>> copied{};
};

// On a standby: brings the books up to what was copied.
struct PostTask {
  void Run() { status = engine->Post(*copied); }

  Engine* engine;
  std::shared_ptr<const Segment> copied;
  absl::Status status{};
};

// After a lost lead: replaces the engine, which holds uncommitted entries, with what the store has.
struct RecoverTask {
  void Run() {
    old = nullptr;
    recovered = Engine::Open(*store, tuning, replication);
  }

  std::unique_ptr<Engine> old;
  Store* store;
  Tuning tuning;
  Replication* replication;
  absl::StatusOr<std::unique_ptr<Engine>> recovered{};
};

using Task = std::variant<ApplyTask, CommitTask, ReadTask, DeliverTask, MaintainTask, CopyTask,
                          PostTask, RecoverTask>;

inline void RunTask(Task& task) {
  std::visit([](auto& one) { one.Run(); }, task);
}

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_TASKS_H_
