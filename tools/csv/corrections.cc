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
#include "tools/csv/opening.h"

namespace hotledger {
namespace {

struct Correction {
  // The account's version is part of the key, so that two runs can't both correct one difference.
  std::string Key() const {
    std::string stem = ours != nullptr ? "reconcile-" + std::to_string(ours->version) : "import";
    if (attempt > 1) stem += '.' + std::to_string(attempt);
    return KeyOfAccount(stem, target.account);
  }

  Row target;
  const Row* ours;  // Null if the account is missing.
  int attempt = 1;  // A refusal uses its key up.
};

// One command, or else an atomic group, so that a correction is never made in part.
Command CommandFor(const Correction& one, const Comparison& both, bool guarded) {
  const Row& target = one.target;
  std::optional<int64_t> version;
  if (guarded) version = one.ours != nullptr ? one.ours->version : 0;
  if (one.ours == nullptr)
    return OpeningOf(target, both.theirs.AssetOf(target), one.Key(), version);

  const Amount change = target.balance - one.ours->balance;
  const bool grouped = change != 0 && target.overdraft != one.ours->overdraft;
  const Text key = grouped ? std::string() : one.Key();
  const Configure configure{key, target.account, version, target.overdraft};
  if (change == 0) return configure;
  if (grouped) version.reset();
  const auto finish = [&](const auto& move) -> Command {
    if (!grouped) return move;
    return Atomic{.key = one.Key(), .commands = {configure, move}};
  };
  if (change > 0) return finish(Credit{key, target.account, change, version});
  return finish(Deduct{.key = key,
                       .account = target.account,
                       .amount = -change,
                       .expected_version = version,
                       .force = target.over_limit() > 0});
}

// An account's asset can never change, so a correction must not guess it.
bool KnowsAssetOfMissing(const Comparison& both) {
  const std::vector<std::string>& assets = both.ours.assets();
  return both.theirs.has_assets ||
         std::count(assets.begin(), assets.end(), kDefaultAsset) == std::ssize(assets);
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

// A refusal is recorded under its idempotency key, so a correction that was refused needs a new
// key. The refused attempt can never succeed later, so the correction still applies at most once.
absl::Status SkipRefusedAttempts(Ledger& ledger, std::vector<Correction>& corrections) {
  std::vector<size_t> unsure(corrections.size());
  std::iota(unsure.begin(), unsure.end(), 0);
  while (!unsure.empty()) {
    const std::vector<size_t> asked = std::exchange(unsure, {});
    RETURN_IF_ERROR(RunAllWithRetries(
        ledger, asked.size(),
        [&](size_t i, Batch& batch) { batch.Add(Lookup{corrections[asked[i]].Key()}); },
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
  for (const Correction& one : corrections) {
    line.clear();
    AppendJson(line, CommandFor(one, both, guarded));
    out << line << '\n';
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
