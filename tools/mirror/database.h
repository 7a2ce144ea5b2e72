// All that the mirror needs of a SQL server. Each client library is wrapped in a module of its own,
// loaded when a URL asks for it, so the program links neither and runs without them.

#ifndef TOOLS_MIRROR_DATABASE_H_
#define TOOLS_MIRROR_DATABASE_H_

#include <array>
#include <charconv>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace hotledger {

enum class SqlType : uint8_t {
  kNumber,
  kName,  // Compared byte for byte.
  kText,
  kTime,  // Written in UTC, as 2027-01-02 08:00:00.000123.
};

struct SqlColumn {
  std::string_view name;
  SqlType type;
  bool nullable = false;  // An empty cell is NULL.
};

struct SqlTable {
  std::string ColumnList() const {
    std::string list;
    for (const SqlColumn& column : columns)
      list.append(list.empty() ? "" : ",").append(column.name);
    return list;
  }

  std::string name;
  std::span<const SqlColumn> columns;
  std::string_view key;  // The columns of the primary key, separated by commas.
};

// The cells of whole rows, one after another, as UTF-8 without NUL.
class SqlCells {
 public:
  SqlCells& Add(std::string_view text) {
    ends_.push_back(text_.append(text).size());
    return *this;
  }
  SqlCells& Add(int64_t number) {
    std::array<char, 20> digits{};
    return Add({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
  }

  size_t size() const { return ends_.size(); }
  size_t bytes() const { return text_.size(); }
  std::string_view operator[](size_t i) const {
    const size_t start = i == 0 ? 0 : ends_[i - 1];
    return std::string_view(text_).substr(start, ends_[i] - start);
  }

 private:
  std::string text_;
  std::vector<size_t> ends_;
};

inline int64_t NumberIn(std::string_view cell) {
  int64_t number = 0;
  std::from_chars(cell.begin(), cell.end(), number);
  return number;
}

struct SqlDialect {
  std::array<std::string_view, 4> types;  // Indexed by SqlType.
  std::string table_options;
  std::string_view updated_table_options;  // Added for a table whose rows are updated.
  std::string begin_write;                 // Starts a transaction that writes.
  std::string begin_snapshot;              // Starts a read-only transaction that sees one snapshot.
  std::string_view time_text;  // An expression that formats the kTime column {} as it was written.
};

// One connection. Its methods fail with these codes:
//
//   kUnavailable     a retry on a new connection may work
//   kNotFound        there is no such table
//   kAlreadyExists   the primary key or the table already exists
//   kInternal        the server rejects the statement, and a retry will not help
class Database {
 public:
  using VisitRow = absl::FunctionRef<void(std::span<const std::string_view> cells)>;

  virtual ~Database() = default;

  virtual SqlDialect dialect() const = 0;

  // Returns how many rows the statement matched.
  virtual absl::StatusOr<int64_t> Run(const std::string& sql) = 0;
  virtual absl::Status Query(const std::string& sql, VisitRow visit) = 0;

  virtual absl::Status Insert(const SqlTable& table, const SqlCells& cells) = 0;

  // Inserts rows. A row whose key already exists has its `updated` columns replaced.
  virtual absl::Status Upsert(const SqlTable& table, const SqlCells& cells,
                              std::span<const SqlColumn> updated) = 0;
};

// The server ends a connection that stalls inside a transaction for this long. That releases the
// lock on the cursor's row, so that another mirror can take over.
inline constexpr int kStallSeconds = 60;

}  // namespace hotledger

// The one function that a module exports. `url` may contain a password, so no message repeats it.
extern "C" [[gnu::visibility("default")]] void HotledgerConnect(
    const std::string& url, absl::StatusOr<std::unique_ptr<hotledger::Database>>& database);

#endif  // TOOLS_MIRROR_DATABASE_H_
