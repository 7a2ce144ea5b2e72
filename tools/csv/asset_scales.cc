#include "tools/csv/asset_scales.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/check.h"
#include "tools/common/retry.h"
#include "tools/common/scaled_text.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

absl::string_view AsMapKey(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

void AssetScales::Keep(std::string_view asset, std::optional<int64_t> scale) {
  std::optional<int>& own = own_[AsMapKey(asset)];
  if (!scale || flags_.minor_units) return;
  own = static_cast<int>(std::clamp<int64_t>(*scale, 0, kMaxScale));
  any_own_ = true;
}

void AssetScales::Note(const AccountState& state) { Keep(state.asset, state.scale); }

std::optional<int> AssetScales::OwnOf(std::string_view asset) const {
  if (!any_own_) return std::nullopt;
  const auto known = own_.find(AsMapKey(asset));
  return known != own_.end() ? known->second : std::nullopt;
}

absl::Status AssetScales::Check(std::string_view asset) {
  if (ledger_ != nullptr && !flags_.minor_units && !own_.contains(AsMapKey(asset))) {
    ASSIGN_OR_RETURN(const Reply reply, RunWithRetries(*ledger_, AssetInfo{asset}));
    Keep(asset, reply.assets.empty() ? std::nullopt : reply.assets.front().scale);
  }
  const std::optional<int> own = OwnOf(asset);
  if (!own || !flags_.decimals || own == flags_.decimals) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("--scale is {}, but the asset {} has a scale of {}; leave --scale out or, for "
                  "whole minor units, pass --minor-units",
                  *flags_.decimals, Cited(asset), *own));
}

}  // namespace hotledger
