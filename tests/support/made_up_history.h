// A journal of sound blocks whose entries are noise, for tests of the tiers that need no engine.

#ifndef TESTS_SUPPORT_MADE_UP_HISTORY_H_
#define TESTS_SUPPORT_MADE_UP_HISTORY_H_

#include <map>
#include <string>
#include <vector>

#include "engine/history/segment.h"
#include "engine/history/snapshot.h"
#include "tests/support/dice.h"

namespace hotledger {

class MadeUpHistory {
 public:
  explicit MadeUpHistory(uint64_t ledger, uint64_t seed = 1) : ledger_(ledger), dice_(seed) {}

  Seq end() const { return points_.rbegin()->first; }
  const std::map<Seq, std::string>& blocks() const { return blocks_; }
  const std::string& BlockWith(Seq seq) const {
    return std::prev(blocks_.upper_bound(seq))->second;
  }

  // The end of the last block that ends at or before `seq`.
  const JournalPoint& PointUpTo(Seq seq) const {
    return std::prev(points_.upper_bound(seq))->second;
  }
  HistoryDigest DigestAt(Seq seq) const {
    return ExtendDigest(PointUpTo(seq - 1).digest, BlockWith(seq), seq);
  }

  // Makes the blocks from here on differ from those of a copy.
  void Fork() { dice_.Word(); }

  // Adds blocks of one to five entries, a second apart.
  void Grow(int count) {
    for (int i = 0; i < count; ++i) {
      const JournalPoint before = points_.rbegin()->second;
      std::string block(BytesOf(BlockHeader{0, before.checksum, before.seq + 1,
                                            Time(std::chrono::seconds(blocks_.size()))}));
      for (int64_t entries = dice_.Between(1, 5); entries > 0; --entries) {
        AppendText(block, "entry " + std::to_string(dice_.Word()));
      }
      StoreFixed(block.data(), ChecksumOf(block, ledger_));
      points_[LastSeqOf(block)] = JournalPoint::After(block, ExtendDigest(before.digest, block));
      blocks_[before.seq + 1] = block;
    }
  }

  // Appends the blocks after the store's last, up to the one that holds `last`.
  absl::Status CopyTo(JournalStore& store, Seq last = kMaxAmount) const {
    std::string block;
    ASSIGN_OR_RETURN(const bool any, store.FindBlock(kMaxAmount, block));
    std::vector<StoredBlock> added;
    for (auto at = blocks_.upper_bound(any ? LastSeqOf(block) : 0);
         at != blocks_.end() && at->first <= last; ++at) {
      added.push_back({at->first, LastSeqOf(at->second), at->second});
    }
    return added.empty() ? absl::OkStatus() : store.AppendBlocks(added);
  }

  // Writes a snapshot of no accounts at the end of a block, and a kept table that it needs.
  absl::StatusOr<HistoryBase> PutSnapshot(ObjectStore& store, Seq seq) const {
    TableWriter entries;
    entries.Add(seq, "kept");
    const TableWriter::Finished kept = std::move(entries).Finish(kKeptFolder, {1, seq}, "");
    RETURN_IF_ERROR(store.Put(kept.name, kept.bytes));
    const HistoryDigest& digest = points_.at(seq).digest;
    const TableWriter::Finished snapshot =
        TableWriter().Finish(kSnapshotFolder, {1, seq},
                             Encode(SnapshotHeader{.seq = seq,
                                                   .block = BlockWith(seq),
                                                   .digest = std::string(BytesOf(digest)),
                                                   .kept = {kept.object()}}));
    RETURN_IF_ERROR(store.Put(snapshot.name, snapshot.bytes));
    return HistoryBase{seq, snapshot.object(), digest, BlockWith(seq)};
  }

 private:
  uint64_t ledger_;
  Dice dice_;
  std::map<Seq, std::string> blocks_;
  std::map<Seq, JournalPoint> points_ = {{0, {}}};
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_MADE_UP_HISTORY_H_
