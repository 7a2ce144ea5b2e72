#include "tools/csv/adjustment.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/format/hash.h"
#include "engine/format/schema.h"

namespace hotledger {

// Ledgers hold these keys forever, so their form must never change.
std::string_view Adjustment::KeyFor(Step step, std::string& key) const {
  key = from != nullptr ? "reconcile-" + std::to_string(from->version) : "import";
  if (attempt > 1) key += '.' + std::to_string(attempt);
  if (step != Step::kMove) key += step == Step::kRaiseOverdraft ? "-raise" : "-overdraft";
  if (std::ssize(key) + 1 + std::ssize(to.account) <= kMaxNameBytes) {
    return key.append(":").append(to.account);
  }
  const XXH128_hash_t hash = XXH3_128bits(to.account.data(), to.account.size());
  return key += fmt::format("#{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<Command> Adjustment::CommandFor(Step step, std::string& key) const {
  const Row before = from != nullptr ? *from : Row{};
  const Amount change = to.balance - before.balance;
  const Amount debt = change < 0 ? -to.balance : 0;
  // A correction moves the money first if it can, because only the first step's version check is
  // exact. If another client writes once, the first step is refused, but the account then has the
  // very version that the second step expects.
  const bool raised = debt > before.overdraft || (from == nullptr && to.overdraft > 0);
  const Amount meanwhile = raised ? std::max(to.overdraft, debt) : before.overdraft;
  const auto after_steps = [&](int64_t count) {
    return guarded ? std::optional(before.version + count) : std::nullopt;
  };
  const auto configure = [&](Amount overdraft, std::optional<int64_t> version) {
    return Configure{KeyFor(step, key), to.account, version, overdraft};
  };
  if (step == Step::kRaiseOverdraft && raised) return configure(meanwhile, after_steps(0));
  if (step == Step::kSetOverdraft && to.overdraft != meanwhile) {
    // A raised overdraft is lowered without a version check, even if the move was refused.
    return configure(to.overdraft, raised ? std::nullopt : after_steps(change != 0 ? 1 : 0));
  }
  if (step != Step::kMove) return std::nullopt;

  const std::optional<int64_t> version = after_steps(raised ? 1 : 0);
  if (change > 0) return Credit{KeyFor(step, key), to.account, change, version};
  if (change < 0) return Deduct{KeyFor(step, key), to.account, -change, version};
  if (from == nullptr) return configure(to.overdraft, version);
  return std::nullopt;
}

}  // namespace hotledger
