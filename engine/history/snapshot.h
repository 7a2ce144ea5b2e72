// The exact state of the books after one entry. It stands in for the history before it, once that
// has left the node, and a restore or a new standby starts from one. It is a Table of the pages of
// accounts, the open holds, and the anchors since the snapshot before.

#ifndef ENGINE_HISTORY_SNAPSHOT_H_
#define ENGINE_HISTORY_SNAPSHOT_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/books/account_pages.h"
#include "engine/history/table.h"
#include "engine/history/tiered_journal.h"
#include "engine/journal/owned_entry.h"

namespace hotledger {

BOOST_DESCRIBE_STRUCT(ObjectInfo, (), (name, size))

struct SnapshotHeader {
  Seq seq = 0;
  std::string block{};  // The block that ends at `seq`. It gives the time and the chain's checksum.
  std::string digest{};  // The 32 bytes of the HistoryDigest at `seq`.
  AccountId accounts = 0;
  std::vector<Turnover> turnovers{};
  Rewinds rewinds{};
  Retention retention{};
  // The tables of all kept entries up to `seq`, oldest first. Each maps a seq to EncodeAlone's
  // bytes.
  std::vector<ObjectInfo> kept{};
  // The snapshot that this was made from, or 0, and its totals.
  Seq previous_seq = 0;
  std::vector<Turnover> previous_turnovers{};
  Addenda addenda{};
};
BOOST_DESCRIBE_STRUCT(SnapshotHeader, (),
                      (seq, block, digest, accounts, turnovers, rewinds, retention, kept,
                       previous_seq, previous_turnovers, addenda))

// What the read HistoryFile gives when it names no object.
struct NodeSnapshots {
  Seq base_seq = 0;                     // If it is not 0, the first snapshot is the base.
  std::vector<ObjectInfo> snapshots{};  // Oldest first.
};
BOOST_DESCRIBE_STRUCT(NodeSnapshots, (), (base_seq, snapshots))

// A snapshot's keys are a section in the top byte, and then a page's number or a hold's seq.
enum class SnapshotSection : uint8_t { kAccounts, kHolds, kAnchors };
constexpr int64_t SnapshotKey(SnapshotSection section, int64_t number) {
  return static_cast<int64_t>(section) << 56 | number;
}

// Thread-safe.
class Snapshot {
 public:
  // `store` must outlive the snapshot.
  static absl::StatusOr<std::shared_ptr<const Snapshot>> Open(ObjectStore& store,
                                                              const ObjectInfo& object);

  // The first one in `store` whose seq is at least `seq`, or null.
  static absl::StatusOr<std::shared_ptr<const Snapshot>> FirstFrom(ObjectStore& store, Seq seq);

  const ObjectInfo& object() const { return table_->object(); }
  const SnapshotHeader& header() const { return header_; }
  Seq seq() const { return header_.seq; }
  Time time() const { return HeaderOf(header_.block).time; }  // As it was recorded.

  // To fill new books, pass this to Load. LoadPages may do part of the work first, in steps.
  BooksLoader LoaderFor(Books& books) const {
    return {books, header_.accounts, seq(), header_.rewinds, header_.retention};
  }
  absl::Status LoadPages(BooksLoader& loader, int64_t first_page, int64_t end_page) const;
  absl::Status Load(BooksLoader& loader, int64_t first_page = 0) const;

  // Visits each open hold's seq and EncodeAlone's bytes.
  absl::Status ScanHolds(const Table::Visit& visit) const;

  // Leaves `hold` empty unless the hold at `seq` was open.
  absl::Status ReadHold(Seq seq, OwnedEntry& hold) const;

  // The account must have been open. The result views `page`.
  absl::StatusOr<StoredAccount> ReadAccount(AccountId account, std::string& page) const;

  // Where to start walking back to the account's last entry on `trail` at or before `seq`.
  absl::StatusOr<Anchor> AnchorFrom(AccountId account, Trail trail, Seq seq) const;

  // Fails unless `books`, which have had the entries up to its seq, are what it holds.
  absl::Status CheckMatches(const Books& books) const;

 private:
  absl::Status Damage(std::string_view what) const;
  absl::StatusOr<bool> Read(SnapshotSection section, int64_t number, std::string& value) const;

  std::shared_ptr<const Table> table_;
  SnapshotHeader header_;
};

HistoryBase BaseOf(const Snapshot& snapshot);

}  // namespace hotledger

#endif  // ENGINE_HISTORY_SNAPSHOT_H_
