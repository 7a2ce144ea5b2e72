// The columns of the mirror's tables, and the rows that the ledger's entries make.

#ifndef TOOLS_MIRROR_ROWS_H_
#define TOOLS_MIRROR_ROWS_H_

#include <array>
#include <optional>
#include <string>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "hotledger/feed.h"
#include "tools/mirror/database.h"

namespace hotledger {

// A new column goes last and is nullable, so that existing tables can gain it.
inline constexpr auto kAccountColumns = std::to_array<SqlColumn>({
    {"account", SqlType::kName},
    {"asset", SqlType::kName},
    {"balance", SqlType::kNumber},
    {"held", SqlType::kNumber},
    {"overdraft", SqlType::kNumber},
    {"version", SqlType::kNumber},
    {"last_seq", SqlType::kNumber},
});
inline constexpr size_t kFixedAccountColumns = 2;

inline constexpr auto kGrantColumns = std::to_array<SqlColumn>({
    {"seq", SqlType::kNumber},
    {"account", SqlType::kName},
    {"entry_key", SqlType::kName},
    {"priority", SqlType::kNumber},
    {"expires_at", SqlType::kTime, true},
    {"remaining", SqlType::kNumber},
    {"held", SqlType::kNumber},
    {"last_seq", SqlType::kNumber},
});
inline constexpr size_t kFixedGrantColumns = 5;

inline constexpr auto kEntryColumns = std::to_array<SqlColumn>({
    {"seq", SqlType::kNumber},
    {"time", SqlType::kTime},
    {"op", SqlType::kName},
    {"status", SqlType::kName},
    {"entry_key", SqlType::kName, true},
    {"memo", SqlType::kText, true},
    {"original_seq", SqlType::kNumber, true},
    {"command", SqlType::kText},
    {"happened_at", SqlType::kTime, true},
    {"tags", SqlType::kText, true},
    {"group_seq", SqlType::kNumber, true},
    {"author", SqlType::kName, true},
});

inline constexpr auto kLegColumns = std::to_array<SqlColumn>({
    {"seq", SqlType::kNumber},
    {"leg", SqlType::kNumber},
    {"from_account", SqlType::kName},
    {"to_account", SqlType::kName},
    {"amount", SqlType::kNumber},
    {"effect", SqlType::kName},
});

struct GrantRow {
  // Adds the row of the grant whose credit has `seq`.
  void AddTo(SqlCells& cells, Seq seq) const;

  std::string account{};
  std::string key{};  // Empty if the grant was opened before the entries that were read.
  int64_t priority = 0;
  std::optional<Time> expires_at{};
  Amount remaining = 0;
  Amount held = 0;
  Seq last_seq = 0;
};

// The latest state of some grants.
struct GrantRows {
  // Takes the grants that an entry changed.
  void Add(const FeedEntry& entry);

  absl::btree_map<Seq, GrantRow> by_seq;
};

// The table rows for a run of consecutive entries.
class MirrorRows {
 public:
  // Fails with kDataLoss, and adds nothing, if the entry lacks the name of an account.
  absl::Status Add(const FeedEntry& entry);

  // `seq` is no earlier than the account's last entry, unless a later call replaces its state.
  void AddAccount(const AccountState& state, Seq seq);
  // Like Add, but it adds only to the accounts and the grants.
  absl::Status AddStatesOf(const FeedEntry& entry);

  const SqlCells& entries() const { return entries_; }
  const SqlCells& legs() const { return legs_; }
  GrantRows& grants() { return grants_; }
  const GrantRows& grants() const { return grants_; }

  // Gives the accounts in name order: those that are new to the tables, and the others.
  void GetAccounts(SqlCells& opened, SqlCells& changed) const;

  bool empty() const { return entries_.size() == 0 && accounts_.empty(); }
  size_t bytes() const {
    return entries_.bytes() + legs_.bytes() + grants_.by_seq.size() * sizeof(GrantRow);
  }

 private:
  struct Latest {
    std::string asset{};  // Empty unless the account is new to the tables.
    Amount balance = 0;
    Amount held = 0;
    Amount overdraft = 0;
    int64_t version = 0;
    Seq seq = 0;
  };

  void AddEntry(const FeedEntry& entry);
  void AddLegs(const FeedEntry& entry);

  SqlCells entries_;
  SqlCells legs_;
  absl::flat_hash_map<std::string, Latest> accounts_;
  GrantRows grants_;
  std::string scratch_;
};

}  // namespace hotledger

#endif  // TOOLS_MIRROR_ROWS_H_
