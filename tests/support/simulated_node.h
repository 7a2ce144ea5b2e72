// One process of a simulation: the real Scheduler, with runners that move only when told to. In a
// cluster it also has the real SharedLog and ReplicatedJournal, over a fake etcd.

#ifndef TESTS_SUPPORT_SIMULATED_NODE_H_
#define TESTS_SUPPORT_SIMULATED_NODE_H_

#include <array>
#include <memory>
#include <optional>

#include "engine/runtime/scheduler.h"
#include "storage/cluster/follower.h"
#include "storage/cluster/replicated_journal.h"
#include "tests/support/disk.h"

namespace hotledger {

class SimulatedNode {
 public:
  // What the simulation learns from a node.
  class Watcher {
   public:
    virtual ~Watcher() = default;
    virtual absl::Status OnRan(SimulatedNode& node, const Task& task) = 0;
    virtual absl::Status OnLead(SimulatedNode& node, Seq last_seq) = 0;
  };

  // The threads of a Pipeline come first, then that of a sender, the store's two, and that of a
  // Replica.
  static constexpr size_t kThreads = 11;
  static constexpr size_t kReplicaThread = 10;

  // `log` is null for a ledger that runs alone. All four must outlive the node.
  SimulatedNode(int64_t id, Disk& disk, SharedLog* log, Watcher& watcher, const ClockReading& now)
      : id_(id), disk_(disk), log_(log), watcher_(watcher), now_(now) {}

  absl::Status Start(const Tuning& tuning);
  void Crash();

  Disk& disk() { return disk_; }
  Store& store() { return *store_; }
  Scheduler& scheduler() { return *scheduler_; }
  const Hasher& hasher() const { return *hasher_; }
  bool leading() const { return scheduler_->mode() == Scheduler::Mode::kLeading; }

  // With `lend`, the sender's thread then asks for a task, if it is free.
  void Send(const std::shared_ptr<Job>& job, bool lend);

  // Has one thread take a task, run it, or report it finished. Returns whether it had anything to
  // do.
  absl::StatusOr<bool> Step(size_t thread);

  // What the replica's thread will try next. A lease only decides when a node tries for the lead,
  // so the simulation has nodes try at any moment.
  bool wants_lead = false;
  bool wants_handover = false;

 private:
  struct Thread {
    std::optional<Task> task;
    bool has_run = false;
  };

  absl::StatusOr<bool> StepReplica();
  absl::Status CheckReadsOnlyPosted(const Task& task);
  absl::StatusOr<bool> Seal();
  absl::StatusOr<bool> Follow();
  absl::Status Claim(const ClusterHead& before, int64_t held_bytes);

  const int64_t id_;
  Disk& disk_;
  SharedLog* const log_;
  Watcher& watcher_;
  const ClockReading& now_;

  std::unique_ptr<Store> store_;
  std::unique_ptr<ReplicatedJournal> replication_;
  std::optional<Hasher> hasher_;
  std::optional<Scheduler> scheduler_;
  std::array<Thread, kThreads> threads_;
  Seq first_unposted_ = kNoLimit;  // While the node copies the leader's blocks.
  bool in_term_ = false;
  std::string records_;  // The blocks that the running CopyTask views.
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_SIMULATED_NODE_H_
