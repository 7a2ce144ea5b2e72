#include "tools/mirror/history_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/base/check.h"
#include "tools/common/retry.h"
#include "tools/csv/line_problems.h"
#include "tools/mirror/tables.h"

namespace hotledger {
namespace {

// How many bytes of expected rows are collected before the mirror is queried for their range.
constexpr size_t kRangeBytes = size_t{2} << 20;

// A row's seq and, for a leg, its place in the entry.
using RowKey = std::pair<Seq, int64_t>;

// Compares one range of seqs in one table. Both sides are in key order, so it merges them.
class RangeCheck {
 public:
  RangeCheck(MirrorTables& tables, const SqlTable& table, const SqlCells& expected,
             TableFindings& findings)
      : tables_(tables),
        table_(table),
        expected_(expected),
        findings_(findings),
        rows_(expected.size() / table.columns.size()) {}

  // `condition` selects the mirror's rows of the range.
  absl::Status Run(const std::string& condition) {
    std::optional<size_t> absent_at_start;  // Set when the mirror returns its first row.
    RETURN_IF_ERROR(tables_.ReadRows(table_, condition, [&](auto cells) {
      const RowKey key = KeyOf(cells[0], cells[1]);
      for (; next_ < rows_ && ExpectedKey(next_) < key; ++next_) {
        if (absent_at_start) NoteMissing(next_);
      }
      if (!absent_at_start) absent_at_start = next_;
      if (next_ < rows_ && ExpectedKey(next_) == key) {
        CompareRow(next_++, cells);
      } else {
        Note(findings_.extra, key, "the ledger has no such row");
      }
    }));
    if (!absent_at_start) return JudgeAbsentStart(rows_);
    for (; next_ < rows_; ++next_) NoteMissing(next_);
    return JudgeAbsentStart(*absent_at_start);
  }

 private:
  bool has_legs() const { return table_.key != "seq"; }

  RowKey KeyOf(std::string_view first_cell, std::string_view second_cell) const {
    return {NumberIn(first_cell), has_legs() ? NumberIn(second_cell) : 0};
  }
  std::string_view Expected(size_t row, size_t column) const {
    return expected_[row * table_.columns.size() + column];
  }
  RowKey ExpectedKey(size_t row) const { return KeyOf(Expected(row, 0), Expected(row, 1)); }

  void CompareRow(size_t row, std::span<const std::string_view> cells) {
    for (size_t column = 0; column < cells.size(); ++column) {
      if (cells[column] == Expected(row, column)) continue;
      return Note(findings_.different, ExpectedKey(row),
                  fmt::format("{} is {}, but the ledger has {}", table_.columns[column].name,
                              Cited(cells[column]), Cited(Expected(row, column))));
    }
    ++findings_.same;
  }

  // The range's first `count` rows were absent. Users may delete old rows, so a row only counts as
  // missing if the table still has one of the same seq or an older one. The table is queried after
  // the range was read, because such a deletion may be running right now.
  absl::Status JudgeAbsentStart(size_t count) {
    if (count == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Seq oldest, tables_.OldestSeq(table_));
    for (size_t row = 0; row < count; ++row) {
      if (ExpectedKey(row).first < oldest) {
        ++findings_.deleted;
      } else {
        NoteMissing(row);
      }
    }
    return absl::OkStatus();
  }

  void NoteMissing(size_t row) { Note(findings_.missing, ExpectedKey(row), "the row is missing"); }

  void Note(int64_t& count, const RowKey& key, std::string_view what) {
    constexpr size_t kMostExamples = 20;
    ++count;
    if (findings_.examples.size() == kMostExamples) return;
    findings_.examples.push_back(fmt::format("{} seq {}{}: {}", table_.name, key.first,
                                             has_legs() ? fmt::format(" leg {}", key.second) : "",
                                             what));
  }

  MirrorTables& tables_;
  const SqlTable& table_;
  const SqlCells& expected_;
  TableFindings& findings_;
  const size_t rows_;
  size_t next_ = 0;  // The first expected row that is not yet accounted for.
};

absl::Status CheckRange(MirrorTables& tables, const MirrorRows& rows, const std::string& condition,
                        HistoryFindings& findings) {
  RETURN_IF_ERROR(RangeCheck(tables, tables.entries(), rows.entries(), findings[0]).Run(condition));
  return RangeCheck(tables, tables.legs(), rows.legs(), findings[1]).Run(condition);
}

}  // namespace

absl::StatusOr<HistoryFindings> CheckHistory(Ledger& ledger, const MirrorPlace& place, Seq start,
                                             const FeedPosition& cursor,
                                             absl::FunctionRef<void(const FeedEntry&)> visit) {
  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(place));
  HistoryFindings findings = {{{tables.entries().name}, {tables.legs().name}}};
  MirrorRows rows;
  RETURN_IF_ERROR(CheckRange(tables, rows, "seq < 1", findings));
  Seq checked = start;
  absl::Status status;
  const auto add = [&](const FeedEntry& entry) {
    if (status.ok()) status = rows.Add(entry);
    if (!status.ok()) return;
    visit(entry);
    if (rows.bytes() < kRangeBytes && entry.seq < cursor.seq) return;
    status = CheckRange(tables, rows, fmt::format("seq > {} AND seq <= {}", checked, entry.seq),
                        findings);
    checked = entry.seq;
    rows = {};
  };
  // ReadEntries can't be stopped early. Reading in steps reports a failure of the database without
  // waiting for the rest of a long history.
  constexpr Seq kStep = 1'000'000;
  for (Seq after = start; after < cursor.seq && status.ok(); after += kStep) {
    RETURN_IF_ERROR(ReadEntries(ledger, {after, cursor.ledger, cursor.history},
                                std::min(after + kStep, cursor.seq), add));
  }
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(CheckRange(tables, rows, tables.BeyondCursor(), findings));
  return findings;
}

}  // namespace hotledger
