#include "engine/engine.h"

#include <algorithm>

#include "engine/format/reply_codec.h"
#include "engine/history/tiered_journal.h"
#include "engine/memory_reserve.h"
#include "engine/records.h"

namespace hotledger {

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(Store& store, const Tuning& tuning,
                                                     Replication* replication) {
  std::unique_ptr<Engine> engine(new Engine(store, tuning, replication));
  RETURN_IF_ERROR(engine->Recover());
  return engine;
}

Engine::Engine(Store& store, const Tuning& tuning, Replication* replication)
    : store_(store),
      replication_(replication),
      tuning_(tuning),
      hasher_(store.identity().hash_seed, tuning.key_hash_bits),
      test_clock_(store.identity().test_clock),
      journal_(store, tuning.journal_tail_bytes),
      shared_(store.identity().hash_seed, tuning),
      keys_(store, tuning),
      fetcher_(shared_.for_applier(), keys_, hasher_, journal_, store, tuning),
      sequencer_(shared_.for_applier(), keys_, hasher_, journal_, fetcher_, tuning),
      key_maintenance_(keys_, store, journal_, hasher_, tuning),
      checkpointer_(shared_, store, journal_, tuning),
      pruner_(shared_, key_maintenance_, checkpointer_, hasher_, store, journal_, tuning),
      history_(shared_, journal_, store, pruner_, tuning) {}

absl::Status Engine::Recover() {
  RETURN_IF_ERROR(journal_.Open());
  RETURN_IF_ERROR(MissingAsDamage(pruner_.OpenBase()));
  ASSIGN_OR_RETURN(const Seq checkpoint_seq, checkpointer_.Load(pruner_.base().get()));
  ASSIGN_OR_RETURN(const Seq sealed_seq, key_maintenance_.Load(pruner_.base()));
  shared_.posted_seq = checkpoint_seq;

  const auto replay = [&](const Entry& entry) {
    Replay(entry, checkpoint_seq, sealed_seq);
    // Only a long replay, such as a rebuild, gets this far behind.
    for (bool more = maintenance_behind(); more;) {
      ASSIGN_OR_RETURN(more, Maintain());
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      journal_.Scan(std::min(checkpoint_seq, sealed_seq) + 1, journal_.head().seq, replay));
  PublishSize();
  RETURN_IF_ERROR(pruner_.Start());
  return CheckConservation();
}

// Applies a stored entry to the books and the key index. The books already have the entries up to
// `checkpoint_seq`, and the key index those up to `sealed_seq`.
void Engine::Replay(const Entry& entry, Seq checkpoint_seq, Seq sealed_seq) {
  if (entry.seq > checkpoint_seq) {
    shared_.for_applier().Post(entry);
    shared_.for_applier().grants().closed().ForgetStored();
    shared_.posted_seq.store(entry.seq, std::memory_order_relaxed);
    checkpointer_.CountBytes(entry.command.size());
  }
  if (entry.seq > sealed_seq) {
    IndexEntry(entry, hasher_, keys_);
    keys_.FreezeIfFull(entry.seq, entry.command.size());
  }
}

absl::Status Engine::Post(const Segment& copied) {
  const FairLock lock(shared_.mutex);
  Entry scratch;
  const Journal::VisitEntry replay = [&](const Entry& entry) {
    Replay(entry);
    return absl::OkStatus();
  };
  for (size_t i = 0; i < copied.starts.size(); ++i) {
    RETURN_IF_ERROR(VisitEntries(copied.block(i).bytes, 1, copied.last_seq, scratch, replay));
  }
  PublishSize();
  return absl::OkStatus();
}

void Engine::PublishSize() {
  const Books& books = shared_.for_applier();
  accounts_.store(books.accounts().size(), std::memory_order_relaxed);
  needs_archive_.store(books.retention().history_ms && !books.retention().discard,
                       std::memory_order_relaxed);
  retained_.store(books.retention().seq != 0, std::memory_order_relaxed);
  open_holds_.store(static_cast<int64_t>(books.holds().size()), std::memory_order_relaxed);
  reserved_memory_bytes_.store(MemoryReserveBytes(books, key_maintenance_.next_filter_bytes(),
                                                  store_.history().archive() != nullptr),
                               std::memory_order_relaxed);
  last_rewind_.store(books.rewinds()->empty() ? 0 : books.rewinds()->back().seq,
                     std::memory_order_relaxed);
  last_time_.store(std::max(journal_.head().time, test_clock_.value_or(Time::min())),
                   std::memory_order_relaxed);
}

absl::Status Engine::CheckConservation() {
  const Books& books = shared_.for_applier();
  std::vector<Turnover> turnovers = books.Turnovers();
  for (AccountId id = 0; id < books.accounts().size(); ++id) {
    turnovers[books.accounts()[id].asset].left += books.accounts()[id].balance;
  }
  for (size_t asset = 0; asset < turnovers.size(); ++asset) {
    if (turnovers[asset].entered == turnovers[asset].left) continue;
    return DerivedDamage(fmt::format("the balances of \"{}\" don't add up to what entered and left",
                                     books.assets()[asset].name));
  }
  return absl::OkStatus();
}

absl::Status Engine::Apply(std::span<const std::shared_ptr<Job>> jobs, const GroupTime& now,
                           Group& group) {
  const Time last = last_time_.load(std::memory_order_relaxed);
  const GroupConditions conditions{
      .time = test_clock_ ? last : std::max(now.ledger, last),
      .wall = now.wall,
      .steady = now.steady,
      .test_clock = test_clock_.has_value(),
      .has_archive = store_.history().archive() != nullptr,
      .obstacle = now.standing_by ? Obstacle{"this node is a standby", /*stops_expiries=*/true}
                                  : FindObstacle()};
  writes_refused_.store(!now.standing_by && !conditions.obstacle.why.empty(),
                        std::memory_order_relaxed);
  shared_.for_applier().grants().closed().ForgetStored();
  RETURN_IF_ERROR(fetcher_.Fetch(jobs, now.wall));

  absl::Status status;
  {
    const FairLock lock(shared_.mutex);
    status = sequencer_.Apply(jobs, conditions, group);
    shared_.posted_seq = journal_.head().seq;
    // A read of the feed that may wait takes none, as it could hold up the Pruner for long.
    for (Answer& answer : group.answers) {
      if (!answer.reads.empty() && answer.awaited_seq == 0)
        answer.lease = shared_.read_leases.Take();
    }
  }
  if (group.entries != nullptr) {
    PublishSize();
    keys_.FreezeIfFull(journal_.head().seq, group.entries->bytes.size());
    checkpointer_.CountBytes(group.entries->bytes.size());
  }
  return status;
}

Obstacle Engine::FindObstacle() {
  if (store_.read_only())
    return {"the ledger's disk is full or read-only", /*stops_expiries=*/true};
  Obstacle obstacle = replication_ != nullptr ? replication_->obstacle() : Obstacle();
  // Space is kept for the key runs and the checkpoint that will have to be written.
  const int64_t owed_bytes =
      32 * tuning_.key_table_size + 128 * accounts_.load(std::memory_order_relaxed);
  if (store_.SpareBytes() < owed_bytes) obstacle.why = "the ledger's disk is nearly full";
  short_of_memory_ = store_.SpareMemoryBytes() < reserved_memory_bytes_;
  if (short_of_memory_) obstacle.why = "the ledger is near its memory limit";
  return obstacle;
}

void Engine::PrepareToClose() {
  pruner_.PrepareToClose();
  if (!FindObstacle().why.empty()) return;
  keys_.FreezeIfBehind(journal_.head().seq, tuning_.close_entries);
  // A checkpoint may write every account, which is only worth it for a longer replay.
  checkpointer_.HastenIfBehind(std::max<Seq>(tuning_.close_entries, accounts_ / 16));
}

absl::Status Engine::Resolve(Answer& answer, bool may_use_archive) {
  std::string replies;
  size_t copied = 0;
  for (const PinnedRead& read : answer.reads) {
    replies.append(answer.replies, copied, read.offset - copied);
    copied = read.offset;
    if (answer.job->caller->abandoned) {
      AppendRefusal(replies, Status::kUnreachable);
      continue;
    }
    ASSIGN_OR_RETURN(const Reply reply, history_.Answer(read, may_use_archive));
    if (answer.waits_for_match && reply.next && reply.page->entries.empty()) {
      answer.reads.front().searched = *reply.next;
      answer.awaited_seq = *reply.next + 1;
      return absl::OkStatus();
    }
    AppendReply(replies, reply);
  }
  replies.append(answer.replies, copied);
  answer.replies = std::move(replies);
  answer.reads.clear();
  return absl::OkStatus();
}

// The most urgent work comes first.
absl::StatusOr<bool> Engine::Maintain() {
  if (store_.read_only()) return false;
  ASSIGN_OR_RETURN(const bool sealed, key_maintenance_.Seal());
  if (sealed) return true;
  ASSIGN_OR_RETURN(const bool checkpointed, checkpointer_.Step());
  if (checkpointed) return true;
  // Pruning goes before merging. At the top rate there may not be time for both, and each key that
  // is kept too long would make more work.
  if (key_maintenance_.must_tidy()) {
    ASSIGN_OR_RETURN(const bool tidied, key_maintenance_.Tidy());
    if (tidied) return true;
  }
  ASSIGN_OR_RETURN(const bool pruned, pruner_.Step());
  if (pruned) return true;
  return key_maintenance_.Tidy();
}

}  // namespace hotledger
