// Makes a snapshot without touching the live books: it loads the previous one into books of its
// own, and posts the entries since. On the way it copies out the entries that must be kept.

#ifndef ENGINE_HISTORY_SNAPSHOT_MAKER_H_
#define ENGINE_HISTORY_SNAPSHOT_MAKER_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/container/btree_map.h"
#include "engine/history/snapshot.h"
#include "engine/journal/journal.h"
#include "engine/tuning.h"

namespace hotledger {

// Only one thread at a time may use it. It may be dropped at any step.
class SnapshotMaker {
 public:
  // `previous` may be null. `seq` must be durable, and the end of a block.
  SnapshotMaker(TieredJournal& history, const Journal& journal, const Tuning& tuning,
                std::shared_ptr<const Snapshot> previous, Seq seq);

  // Does one short step. The last one stores the snapshot, and returns it.
  absl::StatusOr<std::optional<ObjectInfo>> Step();

  // About how many entries and accounts it still has to go through.
  int64_t work_left() const { return header_.seq - posted_seq_ + header_.accounts; }

 private:
  absl::Status LoadSome();
  absl::Status PostSome();
  absl::Status StoreKept();
  absl::StatusOr<ObjectInfo> StoreSnapshot();
  absl::StatusOr<ObjectInfo> Put(const TableWriter::Finished& table);

  TieredJournal& history_;
  const Journal& journal_;
  const int64_t step_entries_;
  const std::shared_ptr<const Snapshot> previous_;

  SnapshotHeader header_;
  Books books_;
  std::optional<BooksLoader> loader_;  // Set until `previous_` is loaded.
  int64_t next_page_ = 0;              // To load, and later to write.
  Seq posted_seq_ = 0;
  absl::btree_map<Seq, std::string> open_holds_;  // As EncodeAlone gives them.
  TableWriter kept_;
  Seq kept_after_seq_ = 0;
  TableWriter table_;
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_SNAPSHOT_MAKER_H_
