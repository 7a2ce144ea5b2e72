#ifndef TOOLS_CSV_COMPARISON_H_
#define TOOLS_CSV_COMPARISON_H_

#include <memory>
#include <vector>

#include "hotledger/hotledger.h"
#include "tools/csv/asset_scales.h"
#include "tools/csv/balance_table.h"

namespace hotledger {

inline constexpr std::string_view kDefaultAsset = "default";

// An account that differs. "Ours" is the ledger, and "theirs" is the file or the mirror. The
// pointers of a side that lacks the account are null.
struct Difference {
  const Row* ours;
  const Row* theirs;
  const AccountActivity* our_activity = nullptr;  // These two are only set for a mirror.
  const AccountActivity* their_activity = nullptr;
};

// The ledger at one seq, and what it is compared with.
struct Comparison {
  // The asset that a row without one is taken to be of, if the ledger lacks its account.
  std::string_view LikelyAsset() const {
    return ours.assets().size() == 1 ? std::string_view(ours.assets().front()) : kDefaultAsset;
  }

  int OurScale(const Row& our) const { return scales.Of(ours.AssetOf(our)); }

  int TheirScale(const Difference& difference) const {
    if (theirs.has_assets && difference.theirs != nullptr)
      return scales.Of(theirs.AssetOf(*difference.theirs));
    return difference.ours != nullptr ? OurScale(*difference.ours) : scales.Of(LikelyAsset());
  }

  bool SameAsset(const Row& our, const Row& their) const {
    return !theirs.has_assets || ours.AssetOf(our) == theirs.AssetOf(their);
  }

  bool Same(const Row& our, const Row& their) const {
    return our.balance == their.balance && SameAsset(our, their) &&
           (!theirs.has_overdrafts || our.overdraft == their.overdraft) &&
           (!theirs.has_versions || our.version == their.version);
  }

  bool Same(const AccountActivity& our, const AccountActivity& their) const {
    return our.held == their.held &&
           (our.last_seq == their.last_seq ||
            (our.last_seq < their.last_seq && their.last_seq <= inexact_seq));
  }

  std::unique_ptr<Ledger> ledger;
  AssetScales scales{ScaleFlags{}};
  Seq seq = 0;
  // Up to here a `last_seq` may be inexact: the mirror's is too high for an account that it took
  // from a snapshot, and the ledger's is 0 for one whose entries have all been discarded.
  Seq inexact_seq = 0;
  BalanceTable ours;
  BalanceTable theirs;
  // One item for each row of `ours` and `theirs`. Both are empty in a comparison with a file.
  std::vector<AccountActivity> our_activity;
  std::vector<AccountActivity> their_activity;
  std::vector<Difference> differences;
  // Counts of the accounts that only the ledger has, but that are not reported as differences.
  size_t empty = 0;
  size_t of_other_assets = 0;
};

}  // namespace hotledger

#endif  // TOOLS_CSV_COMPARISON_H_
