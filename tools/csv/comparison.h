#ifndef TOOLS_CSV_COMPARISON_H_
#define TOOLS_CSV_COMPARISON_H_

#include <memory>
#include <vector>

#include "hotledger/hotledger.h"
#include "tools/csv/balance_table.h"

namespace hotledger {

// One of the two may be null.
struct Difference {
  const Row* ours;
  const Row* theirs;
};

// The ledger at one seq, and what it is compared with.
struct Comparison {
  bool SameAsset(const Row& our, const Row& their) const {
    return !theirs.has_assets || ours.AssetOf(our) == theirs.AssetOf(their);
  }

  bool Same(const Row& our, const Row& their) const {
    return our.balance == their.balance && SameAsset(our, their) &&
           (!theirs.has_overdrafts || our.overdraft == their.overdraft) &&
           (!theirs.has_versions || our.version == their.version);
  }

  std::unique_ptr<Ledger> ledger;
  Seq seq = 0;
  BalanceTable ours;
  BalanceTable theirs;
  std::vector<Difference> differences;
  // Of the accounts that only the ledger has, those that are no difference.
  size_t empty = 0;
  size_t of_other_assets = 0;
};

}  // namespace hotledger

#endif  // TOOLS_CSV_COMPARISON_H_
