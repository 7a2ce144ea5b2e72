// One node of a cluster. It follows the shared log as a standby, and takes the lead when no other
// node has it. As the leader it also trims the log.
// A leader holds its lease by changing the head several times a second, and a standby tries to take
// over when the head has not changed for the length of the lease. Timing decides only when it
// tries. The compare-and-swap on the head is what keeps two leaders from both committing.

#ifndef STORAGE_CLUSTER_REPLICA_H_
#define STORAGE_CLUSTER_REPLICA_H_

#include <array>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "engine/base/mutex.h"
#include "storage/cluster/follower.h"
#include "storage/cluster/replicated_journal.h"

namespace hotledger {

// state() and HandOver() may be called on any thread.
class Replica {
 public:
  // These are called on the replica's threads.
  struct Hooks {
    std::string address;         // Where clients and standbys reach this node.
    std::string resp_address{};  // Where Redis clients do, if they are served.
    FetchBlocks fetch;
    std::function<absl::Status(const std::string& packed)> adopt_policy;
    std::function<void(const std::string& term)> begin_term;  // Called before the first command.
    std::function<void()> caught_up;  // Called once, when the node first leads or has caught up.
    std::function<void(const std::string& news)> tell;  // `tell` and `warn` write to the log.
    std::function<void(const std::string& trouble)> warn;
    std::function<void(const absl::Status&)> give_up;  // Called when the node can't go on.
  };

  struct State {
    bool leading = false;
    std::string leader{};
    std::string problem{};
    Seq lag = 0;
    int64_t log_bytes = 0;
    EtcdSpace::Reading space{};  // Only the leader measures this.
    bool out_of_space = false;
    bool writes_refused = false;
    bool caught_up = false;  // It held every entry of the cluster a moment ago.

    // Where the leader, if it is known, and the other running nodes serve Redis clients.
    std::string leader_resp{};
    std::vector<std::string> others_resp{};
  };

  // Runs the node that JoinCluster opened. `log` must outlive the replica.
  static absl::StatusOr<std::unique_ptr<Replica>> Open(Member member, SharedLog& log,
                                                       const Tuning& tuning, int64_t max_log_bytes);

  Pipeline& pipeline() { return *pipeline_; }
  const std::shared_ptr<const Folder>& folder() const { return folder_; }
  State state() const;

  // Fails unless the cluster in etcd is the one that this folder belongs to.
  absl::Status CheckPlace();

  void Start(Hooks hooks);

  // Commits what has been applied, and gives up the lead if this node has it. No hook is called
  // after this returns.
  void Stop();

  // Gives up the lead as Stop does, but goes on as a standby. Fails if no standby could take over.
  absl::Status HandOver();

  // Called instead of Start. It copies all that the log holds, ends the cluster for good, and lets
  // the folder be opened without a cluster. Fails if some node is leading.
  absl::Status Dissolve();

 private:
  using Clock = std::chrono::steady_clock;

  struct Standby {
    Seq on_disk = 0;
    Clock::time_point heard;
    std::string resp_address;
  };

  Replica(SharedLog& log, int64_t max_log_bytes) : log_(log), max_log_bytes_(max_log_bytes) {}

  absl::Status Run(const std::stop_token& stop);
  absl::Status Follow(const std::stop_token& stop);
  bool MayTakeOver(const ClusterHead& head, Clock::time_point asked);
  absl::Status Lead(const ClusterHead& before, const std::stop_token& stop);
  absl::StatusOr<std::optional<ClusterHead>> Claim(const ClusterHead& before);
  void Observe(const ClusterHead& head, Clock::time_point asked);
  void AdoptMissedClockChange(const ClusterHead& head);
  bool DoubtsOwnClock(const ClusterHead& head);
  bool NamesThisNode(const ClusterHead& head) const;
  absl::Status ReportProgress(Seq on_disk);
  ClusterHead ClaimOn(ClusterHead head) const;
  bool HasSuccessor() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Maintain(EtcdSpace& space);
  void UpdateRoster();
  absl::Status KeepPolicy(const std::string& packed);
  void NoteProblem(const absl::Status& status);
  void Rest(const std::stop_token& stop, Clock::duration time);

  std::shared_ptr<const Folder> folder_;
  SharedLog& log_;
  const int64_t max_log_bytes_;
  Membership membership_;
  std::unique_ptr<ReplicatedJournal> journal_;
  std::unique_ptr<Pipeline> pipeline_;
  Hooks hooks_;

  // These belong to `thread_`, except that the maintenance thread has `policy_` during a term.
  std::optional<std::string> policy_;
  ClusterHead seen_;  // The last head that was read, unchanged since `seen_since_`.
  Clock::time_point seen_since_;
  Clock::time_point last_read_;  // Just before `seen_` was last read.
  bool knows_time_ = false;      // It has led, or has seen the time of a live leader.
  Seq time_known_at_ = 0;        // The node's time takes account of every rewind up to this entry.
  std::optional<Clock::time_point> written_after_;  // `seen_` is no older than this, if it is set.
  Clock::time_point abstain_until_;  // The node doesn't try to lead before this time.
  Clock::time_point next_report_;
  absl::Status etcd_full_;  // Not OK if etcd had no space for the last report or claim.
  Roster stored_roster_;    // What etcd holds, as far as a leader knows.

  mutable Mutex mutex_;
  std::condition_variable_any changed_;
  State state_ ABSL_GUARDED_BY(mutex_);
  Roster roster_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point head_read_at_ ABSL_GUARDED_BY(mutex_) = Clock::time_point::min();
  Clock::time_point caught_up_at_ ABSL_GUARDED_BY(mutex_) = Clock::time_point::min();
  // The last problem that was logged, so that it is logged only once.
  absl::Status problem_ ABSL_GUARDED_BY(mutex_);
  std::map<int64_t, Standby> standbys_ ABSL_GUARDED_BY(mutex_);
  // The leader's last seq at each of the last few calls of Maintain, oldest first. A standby that
  // has reached the oldest counts as caught up.
  std::array<Seq, 4> recent_seqs_ ABSL_GUARDED_BY(mutex_) = {};
  bool handing_over_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_REPLICA_H_
