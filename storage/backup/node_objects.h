// Reads a node's stored history through its commands.

#ifndef STORAGE_BACKUP_NODE_OBJECTS_H_
#define STORAGE_BACKUP_NODE_OBJECTS_H_

#include <memory>

#include "engine/history/snapshot.h"
#include "hotledger/hotledger.h"

namespace hotledger {

// Runs `Blocks` or `HistoryFile`. It fails with HistoryGone for blocks that the ledger no longer
// has, with kNotFound for such an object, and with kUnavailable if it gives no answer.
absl::StatusOr<std::shared_ptr<const JournalPiece>> FetchPiece(Ledger& ledger, const Command& read);

// The node's snapshots and kept entries. Only the snapshots can be listed, and nothing is written.
class NodeObjects final : public ObjectStore {
 public:
  // `ledger` must outlive this. One of format 1 has no snapshots, and is not asked for any.
  NodeObjects(Ledger& ledger, int64_t format) : ledger_(ledger), format_(format) {}

  // The seq of the node's base, or 0 if it has dropped no history.
  absl::StatusOr<Seq> BaseSeq();

  std::string location() const override { return "the ledger's history"; }
  absl::StatusOr<std::string> Get(std::string_view name, int64_t offset, int64_t length) override;
  absl::StatusOr<std::vector<ObjectInfo>> List(std::string_view folder, std::string_view after,
                                               size_t limit) override;
  absl::Status Put(std::string_view name, std::string_view bytes) override;
  absl::Status Delete(std::string_view name) override;

 private:
  absl::StatusOr<NodeSnapshots> FetchList();

  Ledger& ledger_;
  const int64_t format_;
};

}  // namespace hotledger

#endif  // STORAGE_BACKUP_NODE_OBJECTS_H_
