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
  kTime,  // Given in UTC, as 2027-01-02 08:00:00.000123.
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
  std::string_view key;  // The columns of its primary key.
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

struct SqlDialect {
  std::array<std::string_view, 4> types;  // By SqlType.
  std::string table_options;
  std::string_view updated_table_options;  // More of them, for a table whose rows change.
  std::string_view begin_snapshot;
};

// One connection. Its failures are
//
//   kUnavailable     it may work on a new connection
//   kNotFound        there is no such table
//   kAlreadyExists   a key or a table is there already
//   kInternal        the server refuses, and will again
class Database {
 public:
  using VisitRow = absl::FunctionRef<void(std::span<const std::string_view> cells)>;

  virtual ~Database() = default;

  virtual SqlDialect dialect() const = 0;

  // Returns how many rows it matched.
  virtual absl::StatusOr<int64_t> Run(const std::string& sql) = 0;
  virtual absl::Status Query(const std::string& sql, VisitRow visit) = 0;

  virtual absl::Status Insert(const SqlTable& table, const SqlCells& cells) = 0;

  // A row whose key is there already has its `updated` columns replaced.
  virtual absl::Status Upsert(const SqlTable& table, const SqlCells& cells,
                              std::span<const SqlColumn> updated) = 0;
};

// A connection that stalls inside a transaction is ended after this long, which frees the cursor.
inline constexpr int kStallSeconds = 60;

}  // namespace hotledger

// What a module exports. `url` may hold a password, and so is in no message.
extern "C" [[gnu::visibility("default")]] void HotledgerConnect(
    const std::string& url, absl::StatusOr<std::unique_ptr<hotledger::Database>>& database);

#endif  // TOOLS_MIRROR_DATABASE_H_
