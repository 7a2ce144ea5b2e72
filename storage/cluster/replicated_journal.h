// The leader's side of replication: it commits each group in the shared log.

#ifndef STORAGE_CLUSTER_REPLICATED_JOURNAL_H_
#define STORAGE_CLUSTER_REPLICATED_JOURNAL_H_

#include <atomic>
#include <chrono>

#include "engine/base/mutex.h"
#include "engine/replication.h"
#include "storage/cluster/etcd_space.h"
#include "storage/cluster/shared_log.h"

namespace hotledger {

// Blocks reach the node's own disk only after etcd has committed them, so the disk never holds an
// entry that the cluster lacks. A term is the time for which this node leads. Outside one,
// Append and ConfirmEnd fail with LostLead. All methods are thread-safe.
class ReplicatedJournal final : public Replication {
 public:
  // `own` and `log` must outlive this. Writes are refused while the log holds more than
  // `max_log_bytes`.
  ReplicatedJournal(JournalStore& own, SharedLog& log, int64_t max_log_bytes)
      : own_(own), log_(log), max_log_bytes_(max_log_bytes) {}

  // `head` must be the head in etcd, must name this node, and must end where the local journal
  // ends.
  void BeginTerm(const ClusterHead& head, int64_t held_bytes, bool out_of_space = false);

  // Sends a heartbeat by changing the head, unless that was tried within `interval`. Fails once the
  // term is over. If etcd is out of space the term goes on, as no other node can change the head
  // either, and the store is read-only until a heartbeat succeeds again.
  absl::Status Beat(std::chrono::milliseconds interval);

  // Ends the term and marks the head as having no leader, so that a standby takes over at once.
  void EndTerm();

  // Records that the first `bytes` of all appends have been erased from the log.
  void NoteTrimmed(int64_t bytes) { trimmed_bytes_ = bytes; }
  int64_t log_bytes() const { return appended_bytes_ - trimmed_bytes_; }

  // Writes are also refused once ClusterHead::bytes has reached `limit`.
  void LimitAppends(int64_t limit) { append_limit_ = limit; }

  // Tells it the ledger's time, which it keeps running and puts in each head that it writes
  // without blocks. A head that comes with blocks gets the time of the last one.
  void NoteTime(Time now) { time_offset_ = now.time_since_epoch() - SteadyTime(); }

  bool out_of_space() const { return out_of_space_; }

  absl::Status Append(std::span<const StoredBlock> blocks) override;
  absl::Status ConfirmEnd() override;
  Obstacle obstacle() override;

 private:
  using Clock = std::chrono::steady_clock;

  static Time::duration SteadyTime() {
    return std::chrono::floor<Time::duration>(Clock::now().time_since_epoch());
  }

  // Replaces the head in etcd. Any failure but kResourceExhausted ends the term.
  absl::Status Advance(ClusterHead next, std::string blocks = "")
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Ends the term, and returns the first reason for which it ended.
  absl::Status Lose(const absl::Status& why) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  JournalStore& own_;
  SharedLog& log_;
  const int64_t max_log_bytes_;
  std::atomic<int64_t> appended_bytes_ = 0;
  std::atomic<int64_t> trimmed_bytes_ = 0;
  std::atomic<int64_t> append_limit_ = kNoAppendLimit;
  std::atomic<bool> out_of_space_ = false;
  std::atomic<Time::duration> time_offset_{};

  // When the last change of the head was sent, and when the last one that succeeded was.
  std::atomic<Clock::time_point> attempted_;
  std::atomic<Clock::time_point> advanced_;

  // The lock is held during the write to the node's own disk. If that disk hangs, the heartbeats
  // therefore stop too, and a standby takes over.
  Mutex mutex_;
  ClusterHead head_ ABSL_GUARDED_BY(mutex_);
  absl::Status over_ ABSL_GUARDED_BY(mutex_) = LostLead("this node does not lead");
};

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_REPLICATED_JOURNAL_H_
