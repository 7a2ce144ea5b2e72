#include "engine/engine.h"

#include <algorithm>
#include <mutex>

#include "engine/format/reply_codec.h"
#include "engine/records.h"

namespace hotledger {

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(Store& store, const Tuning& tuning) {
  std::unique_ptr<Engine> engine(new Engine(store, tuning));
  RETURN_IF_ERROR(engine->Recover());
  return engine;
}

Engine::Engine(Store& store, const Tuning& tuning)
    : store_(store),
      tuning_(tuning),
      hasher_(store.identity().hash_seed, tuning.key_hash_bits),
      journal_(store, tuning.journal_tail_bytes),
      books_(store.identity().hash_seed, tuning),
      keys_(store, tuning),
      sequencer_(books_, keys_, hasher_, journal_, tuning),
      key_maintenance_(keys_, lock_, store, journal_, tuning),
      checkpointer_(books_, posted_seq_, lock_, store, journal_, tuning),
      history_(books_, lock_, journal_, store) {}

absl::Status Engine::Recover() {
  RETURN_IF_ERROR(journal_.Open());
  clock_ = LedgerClock(journal_.head().time);
  ASSIGN_OR_RETURN(const Seq checkpoint_seq, checkpointer_.Load());
  ASSIGN_OR_RETURN(const Seq sealed_seq, key_maintenance_.Load());
  posted_seq_ = checkpoint_seq;
  counted_after_seq_ = checkpoint_seq;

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
  NoteSize();
  return CheckConservation();
}

// The books and the key index each have the entries up to their seq already.
void Engine::Replay(const Entry& entry, Seq checkpoint_seq, Seq sealed_seq) {
  if (entry.seq > checkpoint_seq) {
    books_.Post(entry);
    posted_seq_.store(entry.seq, std::memory_order_relaxed);
  }
  if (entry.seq > sealed_seq) {
    Remember(entry, hasher_.OfKey(LabelsOf(entry.command).key), hasher_, keys_);
    keys_.FreezeIfFull(entry.seq);
  }
  if (entry.seq > std::max(checkpoint_seq, sealed_seq)) BoundReplay(entry.command.size());
}

absl::Status Engine::Follow(std::string_view records) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Segment> segment, journal_.Copy(records));
  const std::scoped_lock lock(lock_);
  Entry scratch;
  const Journal::VisitEntry replay = [&](const Entry& entry) {
    Replay(entry);
    return absl::OkStatus();
  };
  for (size_t i = 0; i < segment->starts.size(); ++i) {
    RETURN_IF_ERROR(VisitEntries(segment->block(i).bytes, 1, segment->last_seq, scratch, replay));
  }
  clock_ = LedgerClock(journal_.head().time);
  NoteSize();
  return absl::OkStatus();
}

void Engine::NoteSize() {
  accounts_.store(books_.accounts().size(), std::memory_order_relaxed);
  open_holds_.store(static_cast<int64_t>(books_.holds().size()), std::memory_order_relaxed);
}

absl::Status Engine::CheckConservation() const {
  std::vector<Turnover> turnovers = books_.Turnovers();
  for (AccountId id = 0; id < books_.accounts().size(); ++id) {
    turnovers[books_.accounts()[id].asset].left += books_.accounts()[id].balance;
  }
  for (size_t asset = 0; asset < turnovers.size(); ++asset) {
    if (turnovers[asset].entered == turnovers[asset].left) continue;
    return DerivedDamage(fmt::format("the balances of \"{}\" don't add up to what entered and left",
                                     books_.assets()[asset].name));
  }
  return absl::OkStatus();
}

absl::Status Engine::Apply(std::span<const std::shared_ptr<Job>> jobs, const ClockReading& now,
                           Group& group) {
  const std::scoped_lock lock(lock_);
  // Room is kept for the seals and the checkpoint that are already owed.
  const int64_t owed_bytes = 32 * tuning_.key_table_size + 128 * books_.accounts().size();
  const NoRoom no_room{
      store_.SpareBytes() < owed_bytes ? "the ledger's disk is nearly full" : store_.Obstacle(),
      now.steady, store_.ReadOnly()};
  writes_refused_.store(!no_room.why.empty(), std::memory_order_relaxed);
  absl::Status status = sequencer_.Apply(jobs, clock_.Advance(now), no_room, group);
  NoteSize();
  posted_seq_ = journal_.head().seq;
  if (group.entries != nullptr) BoundReplay(group.entries->bytes.size());
  return status;
}

// Seals and checkpoints go by the count of entries, but large entries take long to replay too.
void Engine::BoundReplay(size_t more_bytes) {
  counted_bytes_ += more_bytes;
  if (counted_bytes_ < tuning_.replay_bytes) return;
  counted_bytes_ = 0;
  const Seq seq = posted_seq_;
  if (seq - std::exchange(counted_after_seq_, seq) > 2 * tuning_.key_table_size) return;
  keys_.Freeze(seq);
  checkpointer_.Hasten();
}

absl::Status Engine::Commit(std::span<const Group> groups) {
  std::vector<std::shared_ptr<const Segment>> segments;
  for (const Group& group : groups) {
    if (group.entries != nullptr) segments.push_back(group.entries);
  }
  return journal_.Commit(segments);
}

absl::Status Engine::Resolve(Answer& answer) {
  std::string replies;
  size_t copied = 0;
  for (const PinnedRead& read : answer.reads) {
    replies.append(answer.replies, copied, read.offset - copied);
    copied = read.offset;
    if (answer.job->caller->abandoned) {
      AppendRefusal(replies, Status::kUnreachable);
      continue;
    }
    ASSIGN_OR_RETURN(const Reply reply, history_.Answer(read));
    AppendReply(replies, reply);
  }
  replies.append(answer.replies, copied);
  answer.replies = std::move(replies);
  answer.reads.clear();
  return absl::OkStatus();
}

// In the order of how soon the ledger would suffer without them.
absl::StatusOr<bool> Engine::Maintain() {
  ASSIGN_OR_RETURN(const bool sealed, key_maintenance_.Seal());
  if (sealed) return true;
  ASSIGN_OR_RETURN(const bool checkpointed, checkpointer_.Step());
  if (checkpointed) return true;
  return key_maintenance_.Tidy();
}

}  // namespace hotledger
