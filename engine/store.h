// The engine's only way to the disk.

#ifndef ENGINE_STORE_H_
#define ENGINE_STORE_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hotledger/commands.h"

namespace hotledger {

// Of all that a ledger stores. See docs/storage.md before changing any stored byte.
inline constexpr int kFormatVersion = 1;

// Random numbers that are drawn when a ledger is created.
struct Identity {
  uint64_t ledger = 0;     // Seeds the journal's checksums, so another ledger's blocks never pass.
  uint64_t history = 0;    // Drawn again by a restore, after which seqs may be reused.
  uint64_t hash_seed = 0;  // Kept from callers, so that they can't choose keys that collide.
};

struct StoredBlock {
  Seq first_seq = 0;
  Seq last_seq = 0;
  std::string_view bytes;
};

// Holds the journal, which is the truth, and what is derived from it: records and page sets.
// Reads may come from any thread at any time. The journal has one writer at a time, and so has the
// derived data. Damage is reported as absl::StatusCode::kDataLoss.
class Store {
 public:
  // Gets each item of a scan, which is valid during the call. An error ends the scan.
  using Visit = std::function<absl::Status(std::string_view bytes)>;
  using VisitRecord = std::function<absl::Status(std::string_view key, std::string_view value)>;
  using Records = std::vector<std::pair<std::string, std::string>>;
  using PageSet = int64_t;

  virtual ~Store() = default;

  virtual Identity identity() const = 0;

  // How much more may be written, besides what the store needs for itself. It may be negative, and
  // a moment old.
  virtual int64_t SpareBytes() = 0;

  // Adds all of `blocks` or none, and returns once they would survive a power cut. After an error
  // they may still turn up when the store is reopened, and it takes no more.
  virtual absl::Status AppendBlocks(std::span<const StoredBlock> blocks) = 0;

  // These three differ only where nodes share a journal. There this and AppendBlocks give kAborted
  // once another node may have added to it. This stands in for an append when a group only reads.
  virtual absl::Status ConfirmEnd() { return absl::OkStatus(); }

  // Appends blocks that another node has committed.
  virtual absl::Status CopyBlocks(std::span<const StoredBlock> blocks) {
    return AppendBlocks(blocks);
  }

  // Why new commands must be refused, whatever SpareBytes says, or nothing. The text is static.
  virtual std::string_view Obstacle() { return {}; }

  // Whether the obstacle is such that any append would fail, even that of an expiry.
  virtual bool ReadOnly() { return false; }

  // Reads the block that starts at `first_seq`. False if none does.
  virtual absl::StatusOr<bool> GetBlock(Seq first_seq, std::string& bytes) = 0;

  // Reads the last block that starts at or before `seq`, at a higher cost. False if none does.
  virtual absl::StatusOr<bool> FindBlock(Seq seq, std::string& bytes) = 0;

  // Visits, in order, the blocks that start from `first_seq` to `last_seq`.
  virtual absl::Status ScanBlocks(Seq first_seq, Seq last_seq, const Visit& visit) = 0;

  // Writes all of `records` or none. A crash may lose the latest calls, back to a SyncRecords.
  virtual absl::Status PutRecords(const Records& records) = 0;
  virtual absl::Status SyncRecords() = 0;

  // Visits, in key order, up to `limit` records with keys from `first` to `last`.
  virtual absl::Status ScanRecords(std::string_view first, std::string_view last, size_t limit,
                                   const VisitRecord& visit) = 0;

  // Durably adds one or more pages, of under 16 MB each, to the end of a set, which starts at page
  // 0. A
  // set can't be added to after KeepOnlyPageSets, or once the store is reopened.
  virtual absl::Status AddPages(PageSet set, int64_t first_page,
                                std::span<const std::string_view> pages) = 0;

  // A page that is missing is damage.
  virtual absl::Status GetPage(PageSet set, int64_t page, std::string& bytes) = 0;
  virtual absl::Status ScanPages(PageSet set, int64_t first_page, int64_t count,
                                 const Visit& visit) = 0;

  // Deletes every page set but `sets`, which are in rising order.
  virtual absl::Status KeepOnlyPageSets(std::span<const PageSet> sets) = 0;
};

}  // namespace hotledger

#endif  // ENGINE_STORE_H_
