#include "tools/sheets/adjustment.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/format/hash.h"
#include "engine/format/schema.h"

namespace hotledger {
namespace {

// Ledgers hold these keys for good, so their form must never change.
std::string_view KeyFor(const Adjustment& adjustment, Step step, std::string& key) {
  key = adjustment.from != nullptr ? "reconcile-" + std::to_string(adjustment.from->version)
                                   : "import";
  if (step != Step::kMove) key += step == Step::kRaiseOverdraft ? "-raise" : "-lower";
  const std::string_view account = adjustment.to.account;
  if (std::ssize(key) + 1 + std::ssize(account) <= kMaxNameBytes) {
    return key.append(":").append(account);
  }
  const XXH128_hash_t hash = XXH3_128bits(account.data(), account.size());
  return key += fmt::format("#{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::optional<Command> Adjustment::CommandFor(Step step, std::string& key) const {
  const Row before = from != nullptr ? *from : Row{};
  const Amount change = to.balance - before.balance;
  const Amount meanwhile = std::max({before.overdraft, to.overdraft, change < 0 ? -to.balance : 0});
  const bool raised = meanwhile > before.overdraft;
  const auto configure = [&](Amount overdraft, std::optional<int64_t> version) {
    return Configure{KeyFor(*this, step, key), to.account, version, overdraft};
  };
  if (step == Step::kRaiseOverdraft && raised) return configure(meanwhile, std::nullopt);
  if (step == Step::kLowerOverdraft && to.overdraft < meanwhile) {
    return configure(to.overdraft, std::nullopt);
  }
  if (step != Step::kMove) return std::nullopt;

  std::optional<int64_t> version;
  if (guarded) version = before.version + static_cast<int64_t>(raised);
  if (change > 0) return Credit{KeyFor(*this, step, key), to.account, change, version};
  if (change < 0) return Deduct{KeyFor(*this, step, key), to.account, -change, version};
  if (from == nullptr) return configure(to.overdraft, version);
  return std::nullopt;
}

}  // namespace hotledger
