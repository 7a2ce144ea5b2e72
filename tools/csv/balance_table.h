// The balances of many accounts, from a file, a ledger or a mirror.

#ifndef TOOLS_CSV_BALANCE_TABLE_H_
#define TOOLS_CSV_BALANCE_TABLE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "engine/base/huge_array.h"
#include "hotledger/reply.h"

namespace hotledger {

struct Row {
  // The part of a debt that the overdraft doesn't cover. Lowering an overdraft can leave one.
  Amount over_limit() const { return std::max<Amount>(0, -balance - overdraft); }

  std::string_view account{};
  Amount balance = 0;
  Amount overdraft = 0;
  int64_t version = 0;
  uint32_t asset = 0;  // An index into BalanceTable::assets().
  uint32_t line = 0;   // The line number, if the row came from a file.
  // The freeze and the limits, with an overdraft of 0. Null if they are those of a new account.
  const Settings* restrictions = nullptr;
};

// What the SQL mirror records of an account beyond a Row.
struct AccountActivity {
  Amount held = 0;
  Seq last_seq = 0;
};

class BalanceTable {
 public:
  // Copies the account's name and `asset`. References to rows stay valid until RemoveIf.
  Row& Add(Row row, std::string_view asset);
  // Gives `row` the freeze and the limits of `settings`.
  void Restrict(Row& row, Settings settings);
  void RemoveIf(absl::FunctionRef<bool(const Row&)> unwanted);

  std::deque<Row>& rows() { return rows_; }
  const std::deque<Row>& rows() const { return rows_; }
  const std::vector<std::string>& assets() const { return assets_; }
  const std::string& AssetOf(const Row& row) const { return assets_[row.asset]; }

  // Builds the index of account names. Calls `repeated` for each row that repeats the account of an
  // earlier row, `first`.
  void Index(absl::FunctionRef<void(const Row& row, const Row& first)> repeated);

  // Overwrites `places` with each account's row number, or kNoRow. The first call builds the index,
  // so add all rows before it.
  static constexpr size_t kNoRow = SIZE_MAX;
  void Find(std::span<const std::string_view> accounts, std::vector<size_t>& places);

  // Which columns the source has, besides the account and the balance.
  bool has_assets = true;
  bool has_overdrafts = true;
  bool has_versions = true;

 private:
  // The slot that has `account`, or the empty one where it belongs.
  uint64_t& SlotOf(std::string_view account, uint64_t hash);

  std::deque<Row> rows_;
  std::deque<Settings> restrictions_;
  std::vector<HugeArray<char>> names_;
  std::span<char> free_name_bytes_;
  std::vector<std::string> assets_;
  absl::flat_hash_map<std::string, uint32_t> asset_places_;
  HugeArray<uint64_t> slots_;  // Each has half of a name's hash above its row number plus one.
};

// Looks accounts up in batches, so that their cache misses overlap. For each call of Add, in order,
// `take` gets the account's row number, or BalanceTable::kNoRow, and the note. Call Finish last.
template <class Note>
class BalanceSearch {
 public:
  BalanceSearch(BalanceTable& balances, std::function<void(size_t place, const Note& note)> take)
      : balances_(balances), take_(std::move(take)) {}

  void Add(std::string_view account, const Note& note) {
    accounts_[count_] = texts_[count_] = account;
    notes_[count_] = note;
    if (++count_ == kAtOnce) Finish();
  }

  void Finish() {
    if (count_ == 0) return;
    balances_.Find(std::span(accounts_).first(std::exchange(count_, 0)), places_);
    for (size_t i = 0; i < places_.size(); ++i) take_(places_[i], notes_[i]);
  }

 private:
  static constexpr size_t kAtOnce = 64;

  BalanceTable& balances_;
  std::function<void(size_t, const Note&)> take_;
  std::array<std::string, kAtOnce> texts_;
  std::array<std::string_view, kAtOnce> accounts_;
  std::array<Note, kAtOnce> notes_{};
  size_t count_ = 0;
  std::vector<size_t> places_;
};

}  // namespace hotledger

#endif  // TOOLS_CSV_BALANCE_TABLE_H_
