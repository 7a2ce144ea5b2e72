// The Store of a cluster's node: its own, behind the shared log.

#ifndef STORAGE_CLUSTER_REPLICATED_STORE_H_
#define STORAGE_CLUSTER_REPLICATED_STORE_H_

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

#include "engine/store.h"
#include "storage/cluster/shared_log.h"

namespace hotledger {

// Blocks reach the node's own disk only once etcd has committed them, so that never holds an entry
// that the cluster lacks. Outside a term, AppendBlocks and ConfirmEnd give kAborted.
class ReplicatedStore final : public Store {
 public:
  // `log` must outlive it. Writes are refused while that holds more than `max_log_bytes`.
  ReplicatedStore(std::unique_ptr<Store> own, SharedLog& log, int64_t max_log_bytes)
      : own_(std::move(own)), log_(log), max_log_bytes_(max_log_bytes) {}

  // `head` is in the log, names this node, and ends where its journal does.
  void BeginTerm(const ClusterHead& head, int64_t held_bytes);

  // Changes the head, unless an append did so within `interval`. Fails once the term is over.
  absl::Status Beat(std::chrono::milliseconds interval);

  // Leaves the place to whoever can take it, if the term is not over already.
  void EndTerm();

  // All appends before this many bytes are gone from etcd.
  void NoteTrimmed(int64_t bytes) { trimmed_bytes_ = bytes; }
  int64_t log_bytes() const { return appended_bytes_ - trimmed_bytes_; }

  absl::Status AppendBlocks(std::span<const StoredBlock> blocks) override;
  absl::Status CopyBlocks(std::span<const StoredBlock> blocks) override {
    return own_->AppendBlocks(blocks);
  }
  absl::Status ConfirmEnd() override;
  std::string_view Obstacle() override;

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
  // These need the lock.
  absl::Status Advance(ClusterHead next, std::string blocks = "");
  absl::Status Lose(const absl::Status& why);

  const std::unique_ptr<Store> own_;
  SharedLog& log_;
  const int64_t max_log_bytes_;
  std::atomic<int64_t> appended_bytes_ = 0;
  std::atomic<int64_t> trimmed_bytes_ = 0;
  std::atomic<std::chrono::steady_clock::time_point> advanced_;

  // Held through the write to the node's own disk, so if that hangs, the beats stop too.
  std::mutex mutex_;
  ClusterHead head_;
  absl::Status over_ = absl::AbortedError("this node does not lead");
};

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_REPLICATED_STORE_H_
