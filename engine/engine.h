// The whole ledger as a set of steps, with no clock and no thread that acts by itself. Pipeline
// runs the steps on threads; the simulator runs them in any order that it likes.

#ifndef ENGINE_ENGINE_H_
#define ENGINE_ENGINE_H_

#include <atomic>
#include <memory>
#include <span>

#include "engine/books/checkpointer.h"
#include "engine/keys/key_maintenance.h"
#include "engine/queries/history.h"
#include "engine/sequencer/ledger_clock.h"
#include "engine/sequencer/sequencer.h"
#include "engine/store.h"

namespace hotledger {

struct LedgerSize {
  Seq entries = 0;  // Those that are durable.
  int64_t accounts = 0;
  int64_t open_holds = 0;
  bool writes_refused = false;
};

// Apply, Commit and Maintain each take one thread at a time, and may overlap one another. After an
// error from any step, nothing more may be committed or released: open the store again.
class Engine {
 public:
  // Recovers what `store` holds. It must outlive the engine.
  static absl::StatusOr<std::unique_ptr<Engine>> Open(Store& store, const Tuning& tuning);

  const Hasher& hasher() const { return hasher_; }

  // See Sequencer::Apply.
  absl::Status Apply(std::span<const std::shared_ptr<Job>> jobs, const ClockReading& now,
                     Group& group);

  // Makes the oldest groups that are not yet durable so, with one sync.
  absl::Status Commit(std::span<const Group> groups);

  // In place of Apply and Commit, on a standby: see Journal::Copy.
  absl::Status Follow(std::string_view records);
  const JournalHead& head() const { return journal_.head(); }  // For the same thread.

  // Fills in the slow reads of a committed answer. For any thread.
  absl::Status Resolve(Answer& answer);

  // Does one short step of background work, if any can be done, and returns whether it did.
  absl::StatusOr<bool> Maintain();

  // For any thread: whether a commit may have given Maintain work, and whether it has fallen so far
  // behind that Apply should wait.
  bool maintenance_due() const { return keys_.backlog() > 0 || checkpointer_.due(); }
  bool maintenance_behind() const { return keys_.backlog() > 2 && !store_.read_only(); }

  // For any thread.
  LedgerSize size() const {
    return {journal_.durable_seq(), accounts_, open_holds_, writes_refused_};
  }

 private:
  friend class Audit;

  Engine(Store& store, const Tuning& tuning);

  absl::Status Recover();
  void Replay(const Entry& entry, Seq checkpoint_seq = 0, Seq sealed_seq = 0);
  void BoundReplay(size_t more_bytes);
  void NoteSize();
  absl::Status CheckConservation() const;

  Store& store_;
  const Tuning tuning_;
  const Hasher hasher_;
  Journal journal_;

  // Held for a whole group. Others take it briefly, between groups.
  FairMutex lock_;
  Books books_;
  std::atomic<Seq> posted_seq_ = 0;
  std::atomic<int64_t> accounts_ = 0;
  std::atomic<int64_t> open_holds_ = 0;
  std::atomic<bool> writes_refused_ = false;
  KeyIndex keys_;
  size_t counted_bytes_ = 0;  // Of the entries after this one:
  Seq counted_after_seq_ = 0;
  LedgerClock clock_{Time{}};
  Sequencer sequencer_;

  KeyMaintenance key_maintenance_;
  Checkpointer checkpointer_;
  History history_;
};

}  // namespace hotledger

#endif  // ENGINE_ENGINE_H_
