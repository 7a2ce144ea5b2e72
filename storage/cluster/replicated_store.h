// The Store of a node in a cluster. It appends to the shared log, and then to the local store.

#ifndef STORAGE_CLUSTER_REPLICATED_STORE_H_
#define STORAGE_CLUSTER_REPLICATED_STORE_H_

#include <atomic>
#include <chrono>
#include <memory>

#include "engine/base/mutex.h"
#include "engine/store.h"
#include "storage/cluster/etcd_space.h"
#include "storage/cluster/shared_log.h"

namespace hotledger {

// Blocks reach the node's own disk only after etcd has committed them, so the disk never holds an
// entry that the cluster lacks. A term is the time for which this node leads. Outside one,
// AppendBlocks and ConfirmEnd give kAborted. All methods are thread-safe.
class ReplicatedStore final : public Store {
 public:
  // `log` must outlive the store. Writes are refused while the log holds more than `max_log_bytes`.
  ReplicatedStore(std::unique_ptr<Store> own, SharedLog& log, int64_t max_log_bytes)
      : own_(std::move(own)), log_(log), max_log_bytes_(max_log_bytes) {}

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

  absl::Status AppendBlocks(std::span<const StoredBlock> blocks) override;
  absl::Status CopyBlocks(std::span<const StoredBlock> blocks) override {
    return own_->AppendBlocks(blocks);
  }
  absl::Status ConfirmEnd() override;
  std::string_view Obstacle() override;
  bool ReadOnly() override { return out_of_space_; }

  Identity identity() const override { return own_->identity(); }
  int64_t SpareBytes() override { return own_->SpareBytes(); }
  absl::StatusOr<bool> GetBlock(Seq first_seq, std::string& bytes) override {
    return own_->GetBlock(first_seq, bytes);
  }
  absl::StatusOr<bool> FindBlock(Seq seq, std::string& bytes) override {
    return own_->FindBlock(seq, bytes);
  }
  absl::Status ScanBlocks(Seq first_seq, Seq last_seq, const Visit& visit) override {
    return own_->ScanBlocks(first_seq, last_seq, visit);
  }
  absl::Status PutRecords(const Records& records) override { return own_->PutRecords(records); }
  absl::Status SyncRecords() override { return own_->SyncRecords(); }
  absl::Status ScanRecords(std::string_view first, std::string_view last, size_t limit,
                           const VisitRecord& visit) override {
    return own_->ScanRecords(first, last, limit, visit);
  }
  absl::Status AddPages(PageSet set, int64_t first_page,
                        std::span<const std::string_view> pages) override {
    return own_->AddPages(set, first_page, pages);
  }
  absl::Status GetPage(PageSet set, int64_t page, std::string& bytes) override {
    return own_->GetPage(set, page, bytes);
  }
  absl::Status ScanPages(PageSet set, int64_t first_page, int64_t count,
                         const Visit& visit) override {
    return own_->ScanPages(set, first_page, count, visit);
  }
  absl::Status KeepOnlyPageSets(std::span<const PageSet> sets) override {
    return own_->KeepOnlyPageSets(sets);
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Replaces the head in etcd. Any failure but kResourceExhausted ends the term.
  absl::Status Advance(ClusterHead next, std::string blocks = "")
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Ends the term, and returns the first reason for which it ended.
  absl::Status Lose(const absl::Status& why) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::unique_ptr<Store> own_;
  SharedLog& log_;
  const int64_t max_log_bytes_;
  std::atomic<int64_t> appended_bytes_ = 0;
  std::atomic<int64_t> trimmed_bytes_ = 0;
  std::atomic<int64_t> append_limit_ = kNoAppendLimit;
  std::atomic<bool> out_of_space_ = false;

  // When the last change of the head was sent, and when the last one that succeeded was.
  std::atomic<Clock::time_point> attempted_;
  std::atomic<Clock::time_point> advanced_;

  // The lock is held during the write to the node's own disk. If that disk hangs, the heartbeats
  // therefore stop too, and a standby takes over.
  Mutex mutex_;
  ClusterHead head_ ABSL_GUARDED_BY(mutex_);
  absl::Status over_ ABSL_GUARDED_BY(mutex_) = absl::AbortedError("this node does not lead");
};

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_REPLICATED_STORE_H_
