// The one file format of segments, snapshots and kept entries: values in the order of their keys,
// in compressed and checksummed frames, then an index of the frames. Any value can be read with one
// ranged read. A table's name ends in a hash of its contents, so a changed or swapped one is
// noticed.

#ifndef ENGINE_HISTORY_TABLE_H_
#define ENGINE_HISTORY_TABLE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/history/object_store.h"
#include "hotledger/commands.h"

namespace hotledger {

inline constexpr std::string_view kSegmentFolder = "segments/";
inline constexpr std::string_view kTailFolder = "tail/";  // An archive's newest, small segments.
inline constexpr std::string_view kSnapshotFolder = "snapshots/";
inline constexpr std::string_view kKeptFolder = "kept/";

// A table is named FOLDER/LAST-FIRST-HASH, with both seqs padded to 19 digits. So the first name
// after NameBefore(folder, seq) is that of the first table that reaches `seq`.
struct TableName {
  static std::optional<TableName> Parse(std::string_view name);

  Seq first_seq = 0;
  Seq last_seq = 0;
};
std::string NameBefore(std::string_view folder, Seq seq);

// The seqs in a name that is known to be a table's.
TableName SeqsOf(const ObjectInfo& table);

// Lists the first `limit` tables in `folder` that reach `seq`, by their last seq. It leaves out any
// object that is not named like a table.
absl::StatusOr<std::vector<ObjectInfo>> ListTables(ObjectStore& store, std::string_view folder,
                                                   Seq seq = 0, size_t limit = SIZE_MAX);

// For the node's own tables, one of which is missing only if it was lost.
inline absl::Status MissingAsDamage(const absl::Status& status) {
  return absl::IsNotFound(status) ? absl::DataLossError(status.message()) : status;
}

// Reads a whole table, and checks every byte of it against its name.
absl::StatusOr<std::string> GetTable(ObjectStore& store, const ObjectInfo& table);

// Copies a table under the same name, unless it is damaged.
absl::Status CopyTable(ObjectStore& from, const ObjectInfo& table, ObjectStore& to);

// Builds one table in memory. The same calls always give the same bytes.
class TableWriter {
 public:
  TableWriter();
  TableWriter(TableWriter&&) noexcept;
  TableWriter& operator=(TableWriter&&) noexcept;
  ~TableWriter();

  // Keys must rise, and must not be negative. A frame that holds little besides `compact` values,
  // which compression would hardly shrink, is stored as it is.
  void Add(int64_t key, std::string_view value, bool compact = false);

  // The size of the values so far, before compression.
  size_t value_bytes() const;

  struct Finished {
    ObjectInfo object() const { return {name, std::ssize(bytes)}; }

    std::string name;
    std::string bytes;
  };
  // `header` is what a reader gets without reading any frame.
  Finished Finish(std::string_view folder, TableName seqs, std::string_view header) &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Thread-safe. Damage is kDataLoss, with a message that names the object and its store. The store's
// own errors are passed on.
class Table {
 public:
  using Visit = std::function<absl::Status(int64_t key, std::string_view value)>;

  // Reads the index, and checks it against the name. `store` must outlive the table.
  static absl::StatusOr<std::shared_ptr<const Table>> Open(ObjectStore& store,
                                                           const ObjectInfo& object);
  ~Table();

  const ObjectInfo& object() const;
  std::string_view header() const;

  // The store's Damage for this table.
  absl::Status Damage(std::string_view what) const;

  // Reads the value with the highest key that is at most `key`, and returns that key, if there is
  // one.
  absl::StatusOr<std::optional<int64_t>> Find(int64_t key, std::string& value) const;

  // Visits, in order, the values whose keys are from `first` to `last`. An error ends the scan.
  absl::Status Scan(int64_t first, int64_t last, const Visit& visit) const;

 private:
  struct State;
  explicit Table(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_TABLE_H_
