// One node of a cluster: it follows the shared log, leads when nobody else does, and then trims it.
//
// A leader's lease is that it changes the head more often than a standby's patience lasts. That
// only decides when to try for the lead. What keeps the history whole is the head's comparison.

#ifndef STORAGE_CLUSTER_REPLICA_H_
#define STORAGE_CLUSTER_REPLICA_H_

#include <array>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "storage/cluster/follower.h"
#include "storage/cluster/replicated_store.h"

namespace hotledger {

// For any thread.
class Replica {
 public:
  // These are called on the replica's threads.
  struct Hooks {
    std::string address;  // Where clients and standbys reach this node.
    FetchBlocks fetch;
    std::function<absl::Status(const std::string& packed)> adopt_policy;
    std::function<void(const std::string& term)> begin_term;  // Before it takes commands.
    std::function<void()> caught_up;                          // Once.
    std::function<void(const std::string& news)> tell;
    std::function<void(const std::string& trouble)> warn;
    std::function<void(const absl::Status&)> give_up;
  };

  struct State {
    bool leading = false;
    std::string leader{};
    std::string problem{};
    Seq lag = 0;
    int64_t log_bytes = 0;
  };

  // `log` must outlive it. See JoinCluster.
  static absl::StatusOr<std::unique_ptr<Replica>> Open(const std::filesystem::path& folder,
                                                       SharedLog& log, const StoreOptions& options,
                                                       const Tuning& tuning, int64_t max_log_bytes);

  Pipeline& pipeline() { return *pipeline_; }
  const std::shared_ptr<const Folder>& folder() const { return folder_; }
  State state() const;

  // Fails unless the cluster in etcd is this folder's.
  absl::Status CheckPlace();

  void Start(Hooks hooks);

  // Gives up the lead, if it has it, once what is applied is committed. No hook is called after.
  void Stop();

  // The same, but it goes on as a standby. Fails if there is none to take over.
  absl::Status HandOver();

  // In place of Start: takes all that the log holds, ends the cluster for good, and lets the folder
  // be opened alone. Fails if a node leads.
  absl::Status Dissolve();

 private:
  using Clock = std::chrono::steady_clock;

  struct Standby {
    Seq on_disk = 0;
    Clock::time_point heard;
  };

  Replica(SharedLog& log, int64_t max_log_bytes) : log_(log), max_log_bytes_(max_log_bytes) {}

  absl::Status Run(const std::stop_token& stop);
  absl::Status Follow(const std::stop_token& stop);
  bool MayTakeOver(const ClusterHead& head, Clock::time_point asked);
  absl::Status Lead(const ClusterHead& before, const std::stop_token& stop);
  ClusterHead ClaimOn(ClusterHead head) const;
  bool HasSuccessor() const;  // Needs the lock.
  absl::Status Tend();
  absl::Status KeepPolicy(const std::string& packed);
  void NoteProblem(const absl::Status& status);
  void Rest(const std::stop_token& stop, Clock::duration time);

  std::shared_ptr<const Folder> folder_;
  SharedLog& log_;
  const int64_t max_log_bytes_;
  Membership membership_;
  ReplicatedStore* store_ = nullptr;  // The pipeline's.
  std::unique_ptr<Pipeline> pipeline_;
  Hooks hooks_;

  std::optional<std::string> policy_;
  ClusterHead seen_;
  Clock::time_point seen_since_;
  Clock::time_point abstain_until_;
  Clock::time_point next_report_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  State state_;
  std::map<int64_t, Standby> standbys_;
  std::array<Seq, 4> recent_seqs_{};  // This leader's, at the last few rounds of tending.
  bool handing_over_ = false;
  std::jthread thread_;
};

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_REPLICA_H_
