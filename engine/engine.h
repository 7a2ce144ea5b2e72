// The whole ledger as a set of steps. The engine has no clock, and no thread that acts by itself:
// the Scheduler decides which step comes next. Commands are applied and committed in groups. A
// group is the commands that are applied in memory in one step, and that become durable together.

#ifndef ENGINE_ENGINE_H_
#define ENGINE_ENGINE_H_

#include <atomic>
#include <memory>
#include <span>

#include "engine/books/checkpointer.h"
#include "engine/history/pruner.h"
#include "engine/keys/key_maintenance.h"
#include "engine/queries/history.h"
#include "engine/replication.h"
#include "engine/sequencer/sequencer.h"
#include "engine/store.h"

namespace hotledger {

struct LedgerSize {
  Seq entries = 0;  // Counts only durable entries.
  int64_t accounts = 0;
  int64_t open_holds = 0;
  bool writes_refused = false;
  Time last_time{};  // The time of the last entry.
  int64_t reserved_memory_bytes = 0;
  bool short_of_memory = false;  // Writes are refused because less than that is free.
  Seq last_rewind = 0;           // The last entry that took the ledger's time back, if any did.
  bool needs_archive = false;    // Its retention lets entries leave only for an archive.
};

// Apply, Commit and Maintain may each be called by one thread at a time, and may overlap one
// another. After an error from any step, nothing more may be committed or answered: open the store
// again.
class Engine {
 public:
  // Recovers what `store` holds. It and `replication`, which is null outside a cluster, must
  // outlive the engine.
  static absl::StatusOr<std::unique_ptr<Engine>> Open(Store& store, const Tuning& tuning,
                                                      Replication* replication = nullptr);

  const Hasher& hasher() const { return hasher_; }

  // Fetches what the next requests of `jobs` need, and then applies them: see Sequencer::Apply.
  absl::Status Apply(std::span<const std::shared_ptr<Job>> jobs, const GroupTime& now,
                     Group& group);

  // Makes the entries of the oldest uncommitted groups durable, with one sync.
  absl::Status Commit(std::span<const std::shared_ptr<const Segment>> segments) {
    return journal_.Commit(segments, replication_);
  }

  // A standby does these two in place of Apply and Commit. Between them the entries are durable,
  // but the books don't have them yet, so no read may see them.
  absl::StatusOr<std::shared_ptr<const Segment>> Copy(std::string_view records) {
    return journal_.Copy(records);
  }
  absl::Status Post(const Segment& copied);

  // Only the thread that calls Apply or Copy may call the next two methods.
  const JournalHead& head() const { return journal_.head(); }
  // Gives Maintain the work that spares the next start a long replay.
  void PrepareToClose();

  // Fills in the slow reads of a committed answer. Any thread may call it.
  // If it fails with NeedsArchive, the answer is unchanged. An answer that `waits_for_match`
  // keeps its read if that finds nothing.
  absl::Status Resolve(Answer& answer, bool may_use_archive = true);
  // Makes long reads give up from now on, so that the engine can be replaced. Any thread may call
  // it.
  void EndLongReads() { history_.EndLongReads(); }

  // Does one short step of background work, if any can be done, and returns whether it did.
  absl::StatusOr<bool> Maintain();

  // Any thread may call the next three methods. `maintenance_due` says whether a commit may have
  // given Maintain work. `maintenance_behind` says whether so much work has piled up that Apply
  // should wait for it.
  bool maintenance_due() const {
    return keys_.backlog() > 0 || checkpointer_.due() || checkpointer_.closings_due();
  }
  bool maintenance_behind() const { return keys_.backlog() > 2 && !store_.read_only(); }
  // Whether Maintain has work that comes with time, or with the progress of the archive.
  bool prunes() const { return retained_ || store_.history().archive() != nullptr; }
  LedgerSize size() const {
    return {journal_.durable_seq(), accounts_,        open_holds_,  writes_refused_, last_time_,
            reserved_memory_bytes_, short_of_memory_, last_rewind_, needs_archive_};
  }

 private:
  friend class Audit;

  Engine(Store& store, const Tuning& tuning, Replication* replication);

  absl::Status Recover();
  void Replay(const Entry& entry, Seq checkpoint_seq = 0, Seq sealed_seq = 0);
  Obstacle FindObstacle();
  void PublishSize();
  absl::Status CheckConservation();

  Store& store_;
  Replication* const replication_;
  const Tuning tuning_;
  const Hasher hasher_;
  const std::optional<Time> test_clock_;
  Journal journal_;
  SharedBooks shared_;
  KeyIndex keys_;

  Fetcher fetcher_;
  Sequencer sequencer_;
  KeyMaintenance key_maintenance_;
  Checkpointer checkpointer_;
  Pruner pruner_;
  History history_;

  std::atomic<int64_t> accounts_ = 0;
  std::atomic<int64_t> open_holds_ = 0;
  std::atomic<bool> writes_refused_ = false;
  std::atomic<bool> retained_ = false;
  std::atomic<bool> needs_archive_ = false;
  std::atomic<Time> last_time_{};
  std::atomic<int64_t> reserved_memory_bytes_ = 0;
  std::atomic<bool> short_of_memory_ = false;
  std::atomic<Seq> last_rewind_ = 0;
};

}  // namespace hotledger

#endif  // ENGINE_ENGINE_H_
