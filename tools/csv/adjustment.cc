#include "tools/csv/adjustment.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/format/hash.h"
#include "engine/format/schema.h"

namespace hotledger {

// Ledgers hold these keys forever, so their form must never change.
std::string_view Adjustment::KeyFor(AdjustmentStep step, std::string& key) const {
  key = from != nullptr ? "reconcile-" + std::to_string(from->version) : "import";
  if (attempt > 1) key += '.' + std::to_string(attempt);
  if (step == AdjustmentStep::kPrepareDebt) key += "-debt";
  if (step == AdjustmentStep::kRaiseOverdraft) key += "-raise";
  if (step == AdjustmentStep::kSetOverdraft) key += "-overdraft";
  if (std::ssize(key) + 1 + std::ssize(to.account) <= kMaxNameBytes) {
    return key.append(":").append(to.account);
  }
  const XXH128_hash_t hash = XXH3_128bits(to.account.data(), to.account.size());
  return key += fmt::format("#{:016x}{:016x}", hash.high64, hash.low64);
}

// The restrictions are set before the account has any money or overdraft. A freeze would refuse the
// deduct that makes a debt, but it lets a refund through. So the debt first passes in and out of
// the empty account, in one transfer, and the leg that came in is refunded under the freeze.
std::optional<Command> Adjustment::RestrictedOpening(AdjustmentStep step, std::string& key) const {
  const Settings& wanted = *to.restrictions;
  const Amount debt = std::max<Amount>(-to.balance, 0);
  const Frozen meanwhile = debt > 0         ? Frozen::kAll
                           : to.balance > 0 ? std::min(wanted.frozen, Frozen::kDebits)
                                            : wanted.frozen;
  const auto at_version = [&](int64_t version) {
    return guarded ? std::optional(version) : std::nullopt;
  };
  const std::string_view own_key = KeyFor(step, key);
  switch (step) {
    case AdjustmentStep::kPrepareDebt:
      if (debt == 0) break;
      return Transfer{own_key, {{kOutside, to.account, debt}, {to.account, kOutside, debt}}};
    case AdjustmentStep::kRaiseOverdraft:
      return Configure{own_key,
                       to.account,
                       at_version(debt > 0 ? 1 : 0),
                       std::max(to.overdraft, debt),
                       meanwhile,
                       wanted.max_debit,
                       wanted.window_amount,
                       wanted.window_count,
                       wanted.window_ms,
                       wanted.window_offset_ms};
    case AdjustmentStep::kMove: {
      if (to.balance > 0) return Credit{own_key, to.account, to.balance, at_version(1)};
      if (debt == 0) return Configure{own_key, to.account, at_version(1), to.overdraft};
      std::string transfer_key;
      KeyFor(AdjustmentStep::kPrepareDebt, transfer_key);
      return Refund{own_key, std::move(transfer_key), {debt, 0}};
    }
    case AdjustmentStep::kSetOverdraft:
      if (debt == 0 && meanwhile == wanted.frozen) break;
      return Configure{own_key, to.account, std::nullopt, to.overdraft, wanted.frozen};
  }
  return std::nullopt;
}

std::optional<Command> Adjustment::CommandFor(AdjustmentStep step, std::string& key) const {
  if (from == nullptr && to.restrictions != nullptr) return RestrictedOpening(step, key);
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
  if (step == AdjustmentStep::kRaiseOverdraft && raised)
    return configure(meanwhile, after_steps(0));
  if (step == AdjustmentStep::kSetOverdraft && to.overdraft != meanwhile) {
    // A raised overdraft is lowered without a version check, even if the move was refused.
    return configure(to.overdraft, raised ? std::nullopt : after_steps(change != 0 ? 1 : 0));
  }
  if (step != AdjustmentStep::kMove) return std::nullopt;

  const std::optional<int64_t> version = after_steps(raised ? 1 : 0);
  if (change > 0) return Credit{KeyFor(step, key), to.account, change, version};
  if (change < 0) return Deduct{KeyFor(step, key), to.account, -change, version};
  if (from == nullptr) return configure(to.overdraft, version);
  return std::nullopt;
}

}  // namespace hotledger
