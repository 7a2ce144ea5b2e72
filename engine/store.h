// The engine's only way to the disk.

#ifndef ENGINE_STORE_H_
#define ENGINE_STORE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hotledger/commands.h"

namespace hotledger {

// The version of everything that a ledger stores. See docs/storage.md before changing any stored
// byte.
inline constexpr int kFormatVersion = 2;

// Whether this build reads what was stored in `format`.
inline constexpr bool IsKnownFormat(int64_t format) {
  return format >= 1 && format <= kFormatVersion;
}

// What a ledger's label says. The first three are random numbers, drawn when it is created.
struct Identity {
  uint64_t ledger = 0;     // Seeds the journal's checksums, so another ledger's blocks never pass.
  uint64_t history = 0;    // Drawn again by a restore, after which seqs may be reused.
  uint64_t hash_seed = 0;  // Kept from callers, so that they can't choose keys that collide.
  std::optional<Time> test_clock{};  // When a ledger with a test clock started. It never changes.
  int format = kFormatVersion;       // Lower only while an older ledger is open for reading alone.
};

struct StoredBlock {
  Seq first_seq = 0;
  Seq last_seq = 0;
  std::string_view bytes;
};

class TieredJournal;

// Gets each item of a scan, which is valid during the call. An error ends the scan.
using VisitBytes = std::function<absl::Status(std::string_view bytes)>;

// The journal's blocks, from which all other stored state is derived.
class JournalStore {
 public:
  virtual ~JournalStore() = default;

  virtual Identity identity() const = 0;

  // Adds all of `blocks` or none, and returns once they would survive a power cut. After an error
  // they may still turn up when the store is reopened, and it takes no more.
  virtual absl::Status AppendBlocks(std::span<const StoredBlock> blocks) = 0;

  // Takes the place of an append when a group only reads. It fails if the journal is no longer in
  // its
  // place, as when its folder has been deleted.
  virtual absl::Status ConfirmEnd() { return absl::OkStatus(); }

  // Reads the block that starts at `first_seq`. False if none does.
  virtual absl::StatusOr<bool> GetBlock(Seq first_seq, std::string& bytes) = 0;

  // Reads the last block that starts at or before `seq`, at a higher cost. False if none does.
  virtual absl::StatusOr<bool> FindBlock(Seq seq, std::string& bytes) = 0;

  // Visits, in order, the blocks that start from `first_seq` to `last_seq`.
  virtual absl::Status ScanBlocks(Seq first_seq, Seq last_seq, const VisitBytes& visit) = 0;
};

// Small keyed records that are derived from the journal, such as checkpoints.
class RecordStore {
 public:
  using VisitRecord = std::function<absl::Status(std::string_view key, std::string_view value)>;
  using Records = std::vector<std::pair<std::string, std::string>>;

  virtual ~RecordStore() = default;

  // Writes all of `records` or none. A crash may lose the latest calls, back to a SyncRecords.
  virtual absl::Status PutRecords(const Records& records) = 0;
  // Deletes records, with the same durability.
  virtual absl::Status EraseRecords(std::span<const std::string> keys) = 0;
  virtual absl::Status SyncRecords() = 0;

  // Visits, in key order, up to `limit` records with keys from `first` to `last`.
  virtual absl::Status ScanRecords(std::string_view first, std::string_view last, size_t limit,
                                   const VisitRecord& visit) = 0;
};

// Numbered sets of pages that never change once written. They hold the on-disk part of the key
// index.
class PageStore {
 public:
  using PageSet = int64_t;

  virtual ~PageStore() = default;

  // Durably adds one or more pages, of under 16 MB each, to the end of a set, which starts at page
  // 0. A set can't be added to after KeepOnlyPageSets, or once the store is reopened.
  virtual absl::Status AddPages(PageSet set, int64_t first_page,
                                std::span<const std::string_view> pages) = 0;

  // A page that is missing is damage.
  virtual absl::Status GetPage(PageSet set, int64_t page, std::string& bytes) = 0;
  virtual absl::Status ScanPages(PageSet set, int64_t first_page, int64_t count,
                                 const VisitBytes& visit) = 0;

  // Deletes every page set but `sets`, which are in rising order.
  virtual absl::Status KeepOnlyPageSets(std::span<const PageSet> sets) = 0;
};

// All that one ledger keeps on a disk. Reads may come from any thread at any time. The journal has
// one writer at a time, and so have the records and pages together. Damage is reported as
// absl::StatusCode::kDataLoss.
class Store : public JournalStore, public RecordStore, public PageStore {
 public:
  using Visit = VisitBytes;

  // The store's own blocks are only the journal's tail. This reads all of the journal.
  virtual TieredJournal& history() = 0;

  // Frees the blocks that start before `seq`, which must be the start of a block. Some may stay
  // until a later call, or be back after a crash. It may overlap an append, and it doesn't affect a
  // scan that has visited its first block.
  virtual absl::Status TrimBlocks(Seq seq) = 0;

  // While this is true, nothing may be written, though KeepOnlyPageSets may still be called. It may
  // turn false at any moment, but never turns true again.
  virtual bool read_only() const { return false; }

  // How much more may be written, besides what the store needs for itself. It may be negative, and
  // a moment old.
  virtual int64_t SpareBytes() = 0;

  // How much more memory the process may use. It may be a moment old.
  virtual int64_t SpareMemoryBytes() = 0;
};

}  // namespace hotledger

#endif  // ENGINE_STORE_H_
