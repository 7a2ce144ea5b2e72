// The ledger's history: written group by group, and read from memory while it is recent.

#ifndef ENGINE_JOURNAL_JOURNAL_H_
#define ENGINE_JOURNAL_JOURNAL_H_

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/base/mutex.h"
#include "engine/history/tiered_journal.h"
#include "engine/journal/block.h"
#include "engine/journal/entry.h"
#include "engine/replication.h"
#include "engine/store.h"

namespace hotledger {

// The blocks of one group, which is the commands that were applied in one step.
struct Segment {
  struct Start {
    Seq seq;
    size_t offset;
  };

  Seq first_seq() const { return starts.front().seq; }
  StoredBlock block(size_t index) const;
  std::string_view BlockWith(Seq seq) const;
  void ListBlocks(std::vector<StoredBlock>& blocks) const;

  std::string bytes;
  std::vector<Start> starts;
  Seq last_seq = 0;
};

// Where a history ends.
struct JournalHead {
  Seq seq = 0;
  Time time{};
  int64_t checksum = 0;
};

absl::Status JournalDamage(Seq seq, std::string_view what);

// Checks that blocks are sound, and follow one another.
class Chain {
 public:
  // The first block must start at `next_seq`, and follow the one with the checksum `previous`.
  explicit Chain(uint64_t ledger, Seq next_seq = 1, uint64_t previous = 0)
      : ledger_(ledger), last_seq_(next_seq - 1), checksum_(previous) {}

  absl::Status Add(std::string_view block);

  Seq last_seq() const { return last_seq_; }
  uint64_t checksum() const { return checksum_; }

 private:
  uint64_t ledger_;
  Seq last_seq_;
  uint64_t checksum_;
};

class Journal {
 public:
  using VisitEntry = std::function<absl::Status(const Entry&)>;

  Journal(Store& store, size_t tail_bytes);

  // Finds where the stored history ends. Call it once, before all else.
  absl::Status Open();

  // The methods from here to EndGroup are the sequencer's, and one thread at a time may call them.
  // The head's checksum is current between groups.
  const JournalHead& head() const { return head_; }
  size_t group_bytes() const { return open_.bytes.size(); }

  // Returns the text to which the record of the next entry must be appended. `author` must stay in
  // place until the group ends.
  std::string& NextEntry(Time time, const Author& author) {
    ++head_.seq;
    if (open_.starts.empty() ||
        head_.seq / kBlockEntries != open_.starts.back().seq / kBlockEntries ||
        time != head_.time || open_.bytes.size() - open_.starts.back().offset >= kBlockBytes) {
      StartBlock(time);
      AppendAuthor(open_.bytes, author);
    } else if (&author != author_ && author != *author_) {
      AppendAuthor(open_.bytes, author);
    }
    author_ = &author;
    open_.last_seq = head_.seq;
    return open_.bytes;
  }
  // Adds the records of an atomic group's steps, which stay in the block of the entry before them.
  void AddSteps(std::string_view records, int64_t count) {
    open_.last_seq = head_.seq += count;
    open_.bytes += records;
  }
  // Null if the group has no entries.
  std::shared_ptr<const Segment> EndGroup();

  // Makes `segments`, the oldest that are not yet durable, durable. One thread at a time may call
  // it. `replication` is null unless the ledger is a cluster's.
  absl::Status Commit(std::span<const std::shared_ptr<const Segment>> segments,
                      Replication* replication);

  // A standby calls this rather than write and commit a group. It checks that the blocks in
  // `records`, which another node has committed, follow the head, and makes them durable here.
  // Nothing else may be uncommitted.
  absl::StatusOr<std::shared_ptr<const Segment>> Copy(std::string_view records);

  // Any thread may call the remaining methods.
  Seq durable_seq() const { return durable_seq_.load(std::memory_order_acquire); }

  // Visits the durable entries from `first` to `last`, and checks the chain through them.
  absl::Status Scan(Seq first, Seq last, const VisitEntry& visit) const;
  // The same, for the whole blocks that hold them.
  absl::Status ScanBlocks(Seq first, Seq last, const VisitBytes& visit) const;

  // The checksum of the block that holds `seq`, or 0 if `seq` is 0. It covers all history up to
  // there.
  absl::StatusOr<int64_t> ChecksumAt(Seq seq) const;

 private:
  friend class JournalCursor;

  void StartBlock(Time time);
  std::shared_ptr<const Segment> KeepInTail(Segment ended);
  std::shared_ptr<const Segment> TailSegmentWith(Seq seq) const;

  Store& tail_store_;
  TieredJournal& store_;
  const uint64_t ledger_;
  const size_t max_tail_bytes_;

  JournalHead head_;
  const Author* author_ = nullptr;  // Who wrote the last entry of the group being written.
  Segment open_;
  size_t last_group_bytes_ = 0;
  std::atomic<Seq> durable_seq_ = 0;

  mutable Mutex tail_mutex_;
  // The latest groups, and at least all that are not yet durable.
  std::deque<std::shared_ptr<const Segment>> tail_ ABSL_GUARDED_BY(tail_mutex_);
  size_t tail_bytes_ ABSL_GUARDED_BY(tail_mutex_) = 0;
};

// Decodes an entry, or says where the journal is damaged.
absl::Status ReadEntry(const EncodedEntry& encoded, Entry& entry);

// Visits the entries of a sound block that are from `first` to `last`. `entry` is scratch space.
absl::Status VisitEntries(std::string_view block, Seq first, Seq last, Entry& entry,
                          const Journal::VisitEntry& visit);

// Checks that derived state, such as a checkpoint, came from this journal. The state reaches `seq`,
// and recorded `checksum` as ChecksumAt(seq). `what` names the state in the error.
absl::Status CheckBelongs(const Journal& journal, std::string_view what, Seq seq, int64_t checksum);

// The failure of a read that needs the archive, on a thread that must not wait for one.
absl::Status NeedsArchive();
bool IsNeedsArchive(const absl::Status& status);

// Reads entries in any order. Not thread-safe. It keeps the last block that it read, so reads of
// nearby entries are cheap.
class JournalCursor {
 public:
  // Only the sequencer's own cursor may see the group that it is writing.
  enum class Sees : uint8_t { kEndedGroups, kOpenGroupToo };

  explicit JournalCursor(const Journal& journal, Sees sees = Sees::kEndedGroups)
      : journal_(journal), sees_(sees) {}

  // Makes a read of an entry before `seq` fail with NeedsArchive.
  void StayFrom(Seq seq) { first_allowed_ = seq; }

  // `seq` must exist. `entry.command` is valid until the next read, or the next entry is written.
  absl::Status Read(Seq seq, Entry& entry);

  // The last entry from 1 to `last` whose corrected time is at most `time`, or 0.
  absl::StatusOr<Seq> SeqAt(Time time, Seq last, const Rewinds& rewinds);

  // Like Read, but leaves the entry encoded. The result is valid for just as long.
  absl::StatusOr<EncodedEntry> EncodedAt(Seq seq);

  // The last seq of the atomic group that the entry at `seq` is in, or else `seq`.
  absl::StatusOr<Seq> EndOfGroup(Seq seq);

  // How many blocks it has had to read from the store.
  int64_t store_reads() const { return store_reads_; }

  // The header of the block that holds `seq`.
  absl::StatusOr<BlockHeader> HeaderAt(Seq seq);

 private:
  void Enter(std::string_view block);
  bool SkipTo(Seq seq);

  const Journal& journal_;
  const Sees sees_;
  Seq first_allowed_ = 0;
  int64_t store_reads_ = 0;
  std::shared_ptr<const Segment> segment_;
  std::string buffer_;

  std::string_view block_;  // In `segment_` or `buffer_`, or in the open group.
  bool reusable_ = false;   // False in the open group, whose bytes move.
  BlockReader reader_;
};

}  // namespace hotledger

#endif  // ENGINE_JOURNAL_JOURNAL_H_
