// Finds out how many decimals the amounts of a command or a reply have. Commands name accounts and
// keys but no assets, so this reads from the ledger.

#ifndef TOOLS_CLI_SCALES_H_
#define TOOLS_CLI_SCALES_H_

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotledger/hotledger.h"

namespace hotledger {

// Whether a field of a command, or a setting, holds amounts.
constexpr bool IsMoney(std::string_view field) {
  return field == "amount" || field == "amounts" || field == "legs" || field == "overdraft" ||
         field == "max_debit" || field == "window_amount" || field == "alert_below";
}

struct Decimals {
  int count = 0;                // It is 0 for an asset without a scale, and if the read failed.
  Status status = Status::kOk;  // Of the read that was to tell.
};

class Scales {
 public:
  // With `minor_units`, or without a ledger, no amount has decimals.
  explicit Scales(Ledger* ledger = nullptr, bool minor_units = false)
      : ledger_(ledger), minor_units_(minor_units || ledger == nullptr) {}

  // For a reply that gives the asset's scale itself.
  int OfStated(std::optional<int64_t> scale) const;

  Decimals OfAccount(std::string_view account);

  // One for each leg of `command`, or of the entry that it refers to. Its last item also stands for
  // any further legs, so it is never empty.
  std::vector<Decimals> OfLegs(const Command& command);

  // The command that is recorded under `key`, if the ledger tells.
  std::optional<Command> Recorded(std::string_view key);

  // Whether the ledger has answered a read, which then counted towards its rate limits.
  bool has_read() const { return has_read_; }

  // Whether some asset has a scale, but the token's --ops don't let it read which.
  bool withheld() const { return withheld_; }

  // The first reply that was no answer, as when the ledger is unreachable. Otherwise it is ok.
  const Reply& failure() const { return failure_; }

 private:
  Reply Ask(const Command& read);
  std::vector<Decimals> OfKey(std::string_view key);

  Ledger* ledger_;
  bool minor_units_;
  std::map<std::string, Decimals, std::less<>> accounts_;
  std::vector<std::string> followed_;  // The keys that OfKey is in the middle of.
  bool has_read_ = false;
  bool withheld_ = false;
  Reply failure_;
};

inline const Decimals& AtLeg(const std::vector<Decimals>& legs, size_t leg) {
  return legs[std::min(leg, legs.size() - 1)];
}

}  // namespace hotledger

#endif  // TOOLS_CLI_SCALES_H_
