// The present state of the ledger, in memory.

#ifndef ENGINE_BOOKS_BOOKS_H_
#define ENGINE_BOOKS_BOOKS_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/numeric/int128.h"
#include "engine/base/fair_mutex.h"
#include "engine/books/account_table.h"
#include "engine/books/anchor.h"
#include "engine/books/grant_book.h"
#include "engine/books/open_holds.h"
#include "engine/books/read_leases.h"
#include "engine/books/retention.h"
#include "engine/journal/entry.h"
#include "engine/tuning.h"

namespace hotledger {

// How much of one asset has entered the ledger from outside, and how much has left it.
struct Turnover {
  Turnover& operator+=(const Turnover& other) {
    entered += other.entered;
    left += other.left;
    return *this;
  }
  bool operator==(const Turnover&) const = default;

  absl::int128 entered = 0;
  absl::int128 left = 0;
};
BOOST_DESCRIBE_STRUCT(Turnover, (), (entered, left))

// Adds what `entry` brought in or let out to `turnovers`, which is indexed by AssetId. With a
// `sign` of -1, takes it off again.
inline void AddTurnover(const Entry& entry, const AccountTable& accounts,
                        std::vector<Turnover>& turnovers, Amount sign = 1) {
  const auto of = [&](const Posting& posting) -> Turnover& {
    const AssetId asset = accounts[posting.account].asset;
    if (asset >= turnovers.size()) turnovers.resize(asset + 1);
    return turnovers[asset];
  };
  if (!entry.grants.empty()) {
    for (const Posting& posting : entry.postings) of(posting).left += sign * posting.lapsed;
  }
  if (!entry.moves_money()) return;
  for (const Move& move : entry.moves) {
    if (move.from == kOutsideParty) of(entry.posting(move.to)).entered += sign * move.amount;
    if (move.to == kOutsideParty) of(entry.posting(move.from)).left += sign * move.amount;
  }
}

// What a `define_asset` said, and when.
struct AssetScale {
  bool operator==(const AssetScale&) const = default;

  std::string asset{};
  int64_t scale = 0;
  Seq seq = 0;
  Time time{};
};
BOOST_DESCRIBE_STRUCT(AssetScale, (), (asset, scale, seq, time))

// The parts of the books that checkpoints and snapshots store whole, because they are small.
struct Addenda {
  bool operator==(const Addenda&) const = default;

  std::vector<ChangedHold> changed_holds{};
  std::vector<AssetScale> scales{};
};
BOOST_DESCRIBE_STRUCT(Addenda, (), (changed_holds, scales))

struct Asset {
  std::string name;
  Seq first_seq = 0;  // When its first account was opened.
};

// Checkpoints store accounts in pages of this many, by id.
inline constexpr AccountId kPageAccounts = 256;

inline int64_t PagesFor(AccountId accounts) {
  return (accounts + kPageAccounts - 1) / kPageAccounts;
}

// The accounts, grants, open holds and totals. Not thread-safe: threads share it as SharedBooks.
class Books {
 public:
  Books(uint64_t hash_seed, const Tuning& tuning);

  // The one way that the books change, for live traffic and recovery alike. An entry holds what its
  // accounts became, so it is safe to post it over a state that already reflects it, as long as all
  // later entries are posted too. Shard loops may post credits and deducts at the same time, each
  // to its own accounts. `record`, if given, is what AppendEntry wrote for the entry.
  void Post(const Entry& entry, size_t shard = 0, std::string_view record = {});

  const AccountTable& accounts() const { return accounts_; }
  const OpenHolds& holds() const { return holds_; }
  const GrantBook& grants() const { return grants_; }
  GrantBook& grants() { return grants_; }
  const std::vector<Asset>& assets() const { return assets_; }
  const absl::btree_map<std::string, AssetId, std::less<>>& asset_ids() const { return asset_ids_; }

  // Null unless the asset has been defined.
  const AssetScale* FindScale(std::string_view asset) const {
    const auto found = scales_.find(asset);
    return found != scales_.end() ? &found->second : nullptr;
  }
  bool has_scales() const { return !scales_.empty(); }

  Addenda CopyAddenda() const;

  // Never null. A rewind replaces the list, so a reader may keep the one that it was given.
  const std::shared_ptr<const Rewinds>& rewinds() const { return rewinds_; }

  const Retention& retention() const { return retention_; }

  // Each asset's turnover since the ledger began, indexed by AssetId.
  std::vector<Turnover> Turnovers() const;
  Turnover TurnoverOf(AssetId asset) const;

  // The anchors after the seq `after` that no checkpoint has stored yet. With an `account`, only
  // its own.
  std::vector<Anchor> RecentAnchors(Seq after = 0, AccountId account = kNoAccount) const;

  // An anchor at the account's latest change.
  Anchor LatestAnchor(AccountId id) const {
    const Account& account = accounts_[id];
    return {
        id, account.last_seq, Trail::kChanges, account.version, account.balance, account.inflow()};
  }
  void ForgetAnchors(Seq up_to);

 private:
  friend class BooksLoader;
  friend class Checkpointer;
  friend class UndoLog;

  // The turnover and anchors that one shard collects. Each shard has its own, so that credits and
  // deducts don't contend for one @outside total.
  struct alignas(64) Tally {
    std::vector<Turnover> turnovers;
    std::vector<Anchor> anchors;
  };

  AccountId AddAccount(std::string_view name, std::string_view asset, Seq opened_seq);
  void AddInflow(const Entry& entry, Amount sign);
  void PostRefusal(const Entry& entry, Tally& tally);
  void PostEffect(const Entry& entry, std::string_view record);
  void PostRewind(const Rewind& rewind);
  void MarkChanged(AccountId account);

  const int64_t anchor_mask_;
  AccountTable accounts_;
  GrantBook grants_{accounts_};
  OpenHolds holds_;
  std::vector<Asset> assets_;
  absl::btree_map<std::string, AssetId, std::less<>> asset_ids_;
  absl::btree_map<std::string, AssetScale, std::less<>> scales_;
  std::shared_ptr<const Rewinds> rewinds_ = std::make_shared<const Rewinds>();
  Retention retention_;
  std::vector<Tally> tallies_;
  // A flag for each page: changed since the last checkpoint began.
  std::vector<uint8_t> changed_pages_;
};

// The books of a running engine. Only the thread that applies commands changes them, and it holds
// the mutex for a whole group. Other threads take it briefly, between two groups.
class SharedBooks {
 public:
  SharedBooks(uint64_t hash_seed, const Tuning& tuning) : books(hash_seed, tuning) {}

  // Any thread may read the name, asset and opening seq of an account whose id it has learnt.
  const AccountTable& names() const ABSL_NO_THREAD_SAFETY_ANALYSIS { return books.accounts(); }

  // Only the thread that applies commands may call this. It needs no lock to read the books,
  // because no other thread changes them.
  Books& for_applier() ABSL_NO_THREAD_SAFETY_ANALYSIS { return books; }

  FairMutex mutex;
  Books books ABSL_GUARDED_BY(mutex);
  ReadLeases read_leases ABSL_GUARDED_BY(mutex);
  std::atomic<Seq> posted_seq = 0;  // The books have had every entry up to here.
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_BOOKS_H_
