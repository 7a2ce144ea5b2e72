#include "tools/mirror/history_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/btree_set.h"
#include "engine/base/check.h"
#include "tools/common/retry.h"
#include "tools/csv/line_problems.h"
#include "tools/mirror/grants.h"
#include "tools/mirror/tables.h"

namespace hotledger {
namespace {

// How many bytes of expected rows are collected before the mirror is queried for their range.
constexpr size_t kRangeBytes = size_t{2} << 20;

// A row's seq and, for a leg, its place in the entry.
using RowKey = std::pair<Seq, int64_t>;

constexpr std::string_view kRowIsMissing = "the row is missing";
constexpr std::string_view kRowIsExtra = "the ledger has no such row";

// Counts a difference, and describes it if it is one of the first.
void NoteFinding(TableFindings& findings, int64_t& count, Seq seq, std::optional<int64_t> leg,
                 std::string_view what) {
  constexpr size_t kMostExamples = 20;
  ++count;
  if (findings.examples.size() == kMostExamples) return;
  findings.examples.push_back(fmt::format("{} seq {}{}: {}", findings.table, seq,
                                          leg ? fmt::format(" leg {}", *leg) : "", what));
}

std::string CellDiffers(const SqlColumn& column, std::string_view theirs, std::string_view ours) {
  return fmt::format("{} is {}, but the ledger has {}", column.name, Cited(theirs), Cited(ours));
}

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
        Note(findings_.extra, key, kRowIsExtra);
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
                  CellDiffers(table_.columns[column], cells[column], Expected(row, column)));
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

  void NoteMissing(size_t row) { Note(findings_.missing, ExpectedKey(row), kRowIsMissing); }

  void Note(int64_t& count, const RowKey& key, std::string_view what) {
    NoteFinding(findings_, count, key.first, has_legs() ? std::optional(key.second) : std::nullopt,
                what);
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

// Compares the grants, as of the mirror's cursor.
class GrantCheck {
 public:
  GrantCheck(const MirrorState& mirror, Seq start, TableFindings& findings)
      : mirror_(mirror), start_(start), findings_(findings) {}

  // Takes each entry after `start`, up to the cursor.
  void Add(const FeedEntry& entry) { ours_.Add(entry); }

  // Takes from the present what the discarded entries would have told.
  absl::Status AddOlderGrants(Ledger& ledger) {
    GrantRows present;
    RETURN_IF_ERROR(
        ListAccountsAndGrants(ledger, 0, present, [](const AccountState& /*state*/) {}));
    ASSIGN_OR_RETURN(const FeedPosition end, EndOf(ledger));
    RETURN_IF_ERROR(ReadEntries(ledger, mirror_.cursor, end.seq, [&](const FeedEntry& entry) {
      for (const FeedAccount& owner : entry.accounts) {
        for (const FeedGrant& grant : owner.grants) changed_later_.insert(grant.seq);
      }
    }));
    for (const auto& [seq, row] : present.by_seq) {
      if (const auto known = ours_.by_seq.find(seq); known != ours_.by_seq.end()) {
        known->second.key = row.key;
      } else if (!changed_later_.contains(seq)) {
        ours_.by_seq[seq] = row;
      }
    }
    return absl::OkStatus();
  }

  // A grant that was used up before `oldest_entry` may be absent, as the entries before it are.
  void Compare(Seq oldest_entry) {
    for (size_t row = 0; row < mirror_.grants.size(); row += kGrantColumns.size()) CompareRow(row);
    for (const auto& [seq, grant] : ours_.by_seq) {
      if (grant.remaining == 0 && grant.last_seq < oldest_entry) {
        ++findings_.deleted;
      } else {
        NoteFinding(findings_, findings_.missing, seq, std::nullopt, kRowIsMissing);
      }
    }
  }

 private:
  // `row` is the place of the row's first cell.
  std::string_view Theirs(size_t row, std::string_view name) const {
    size_t column = 0;
    while (kGrantColumns.at(column).name != name) ++column;
    return mirror_.grants[row + column];
  }

  void CompareRow(size_t row) {
    const Seq seq = NumberIn(Theirs(row, "seq"));
    auto found = ours_.by_seq.extract(seq);
    if (found.empty()) {
      const bool unknowable = seq >= 1 && seq <= start_ &&
                              (Theirs(row, "remaining") == "0" || changed_later_.contains(seq));
      if (!unknowable) NoteFinding(findings_, findings_.extra, seq, std::nullopt, kRowIsExtra);
      return;
    }
    GrantRow& grant = found.mapped();
    if (grant.key.empty()) grant.key = Theirs(row, "entry_key");
    const Seq their_last = NumberIn(Theirs(row, "last_seq"));
    if (their_last <= std::max(start_, mirror_.snapshot_seq))
      grant.last_seq = std::max(grant.last_seq, their_last);
    SqlCells expected;
    grant.AddTo(expected, seq);
    for (size_t column = 0; column < expected.size(); ++column) {
      const std::string_view cell = mirror_.grants[row + column];
      if (cell == expected[column]) continue;
      return NoteFinding(findings_, findings_.different, seq, std::nullopt,
                         CellDiffers(kGrantColumns.at(column), cell, expected[column]));
    }
    ++findings_.same;
  }

  const MirrorState& mirror_;
  const Seq start_;
  TableFindings& findings_;
  GrantRows ours_;  // Compare takes out those that the mirror has.
  absl::btree_set<Seq> changed_later_;
};

}  // namespace

absl::StatusOr<HistoryFindings> CheckHistory(Ledger& ledger, const MirrorPlace& place, Seq start,
                                             const MirrorState& mirror,
                                             absl::FunctionRef<void(const FeedEntry&)> visit) {
  const FeedPosition& cursor = mirror.cursor;
  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(place));
  HistoryFindings findings = {
      {{tables.entries().name}, {tables.legs().name}, {tables.grants().name}}};
  GrantCheck grants(mirror, start, findings[2]);
  MirrorRows rows;
  RETURN_IF_ERROR(CheckRange(tables, rows, "seq < 1", findings));
  Seq checked = start;
  Seq read = start;
  absl::Status status;
  const auto add = [&](const FeedEntry& entry) {
    read = entry.seq;
    if (status.ok()) status = rows.Add(entry);
    if (!status.ok()) return;
    grants.Add(entry);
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
  while (read < cursor.seq && status.ok()) {
    RETURN_IF_ERROR(ReadEntries(ledger, {read, cursor.ledger, cursor.history},
                                std::min(read + kStep, cursor.seq), add));
  }
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(CheckRange(tables, rows, tables.BeyondCursor(), findings));
  ASSIGN_OR_RETURN(const Seq oldest_entry, tables.OldestSeq(tables.entries()));
  if (start > 0) RETURN_IF_ERROR(grants.AddOlderGrants(ledger));
  grants.Compare(oldest_entry);
  return findings;
}

}  // namespace hotledger
