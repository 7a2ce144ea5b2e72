#include "tools/csv/corrections.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <system_error>
#include <utility>

#include "engine/base/check.h"
#include "engine/json/json_writer.h"
#include "tools/common/retry.h"
#include "tools/csv/adjustment.h"

namespace hotledger {
namespace {

struct Correction {
  Adjustment Steps(bool guarded) const { return {target, ours, guarded, attempt}; }

  Row target;
  const Row* ours;  // Null if the account is missing.
  int attempt = 1;
};

// An account's asset can never change, so a correction must not guess it.
bool KnowsAssetOfMissing(const Comparison& both) {
  const std::vector<std::string>& assets = both.ours.assets();
  return both.theirs.has_assets ||
         std::count(assets.begin(), assets.end(), Open{}.asset) == std::ssize(assets);
}

// Leaves out the differences that no command can mend.
std::vector<Correction> PlanCorrections(const Comparison& both) {
  const bool may_open = KnowsAssetOfMissing(both);
  std::vector<Correction> corrections;
  for (const Difference& difference : both.differences) {
    const Row* const our = difference.ours;
    const Row* const their = difference.theirs;
    Row target = their != nullptr ? *their : Row{.account = our->account};
    if (our == nullptr) {
      if (!may_open) continue;
    } else if ((their != nullptr && !both.SameAsset(*our, *their)) ||
               std::abs(target.balance - our->balance) > kMaxAmount) {
      continue;
    } else if (their == nullptr || !both.theirs.has_overdrafts) {
      target.overdraft = our->overdraft;
    }
    corrections.push_back({target, our});
  }
  return corrections;
}

// A refusal is recorded under its idempotency key, so a correction that was refused needs new keys.
// The refused attempt can never succeed later, so the correction still applies at most once.
absl::Status SkipRefusedAttempts(Ledger& ledger, std::vector<Correction>& corrections) {
  std::vector<size_t> unsure(corrections.size());
  std::iota(unsure.begin(), unsure.end(), 0);
  std::string key;
  while (!unsure.empty()) {
    const std::vector<size_t> asked = std::exchange(unsure, {});
    RETURN_IF_ERROR(RunAllWithRetries(
        ledger, asked.size(),
        [&](size_t i, Batch& batch) {
          batch.Add(Lookup{corrections[asked[i]].Steps(false).KeyFor(AdjustmentStep::kMove, key)});
        },
        [&](size_t i, const Reply& reply) {
          if (reply.reply != nullptr && !reply.reply->ok()) {
            ++corrections[asked[i]].attempt;
            unsure.push_back(asked[i]);
          }
          return absl::OkStatus();
        }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteCorrections(const Comparison& both, const std::string& path, bool guarded) {
  std::vector<Correction> corrections = PlanCorrections(both);
  RETURN_IF_ERROR(SkipRefusedAttempts(*both.ledger, corrections));

  std::ofstream out(path, std::ios::binary);
  std::string line;
  std::string key;
  const auto write = [&](const Command& command) {
    line.clear();
    AppendJson(line, command);
    out << line << '\n';
  };
  for (const Correction& one : corrections) {
    if (one.ours == nullptr) write(Open{one.target.account, both.theirs.AssetOf(one.target)});
    for (const AdjustmentStep step : kSteps) {
      if (const auto command = one.Steps(guarded).CommandFor(step, key)) write(*command);
    }
  }
  out.close();
  if (out.fail()) {
    return absl::InvalidArgumentError(
        fmt::format("can't write {}: {}", path, std::generic_category().message(errno)));
  }
  const size_t left = both.differences.size() - corrections.size();
  Tell(fmt::format(
      "hotledger: wrote corrections for {} accounts to {}{}\n", corrections.size(), path,
      left == 0 ? ""
                : fmt::format("; {} have none, as they differ in asset or by more than "
                              "10^18, or are missing and need --asset",
                              left)));
  return absl::OkStatus();
}

}  // namespace hotledger
