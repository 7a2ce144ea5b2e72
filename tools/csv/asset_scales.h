// How many decimals each asset's amounts have in a CSV file.

#ifndef TOOLS_CSV_ASSET_SCALES_H_
#define TOOLS_CSV_ASSET_SCALES_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "hotledger/hotledger.h"

namespace hotledger {

struct ScaleFlags {
  std::optional<int> decimals{};  // --scale
  bool minor_units = false;       // The amounts are whole minor units, whatever the assets' scales.
};

// An asset has the scale that `define_asset` gave it, or else that of the flags.
class AssetScales {
 public:
  // Without a ledger, only Note gives an asset a scale of its own.
  explicit AssetScales(const ScaleFlags& flags, Ledger* ledger = nullptr)
      : flags_(flags), ledger_(ledger) {}

  // Keeps the scale that a read of accounts gave.
  void Note(const AccountState& state);

  // Makes sure that the asset's scale is known, and fails if --scale differs from it.
  absl::Status Check(std::string_view asset);

  // These need an asset that was noted or checked.
  int Of(std::string_view asset) const {
    return OwnOf(asset).value_or(flags_.decimals.value_or(0));
  }
  std::optional<int> OwnOf(std::string_view asset) const;

  // Whether any asset that was noted or checked has a scale of its own.
  bool any_own() const { return any_own_; }

  const ScaleFlags& flags() const { return flags_; }

 private:
  void Keep(std::string_view asset, std::optional<int64_t> scale);

  ScaleFlags flags_;
  Ledger* ledger_;
  absl::flat_hash_map<std::string, std::optional<int>> own_;
  bool any_own_ = false;
};

}  // namespace hotledger

#endif  // TOOLS_CSV_ASSET_SCALES_H_
