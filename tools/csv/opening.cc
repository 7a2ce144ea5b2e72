#include "tools/csv/opening.h"

#include <fmt/core.h>

#include <utility>

#include "engine/format/hash.h"
#include "engine/format/schema.h"

namespace hotledger {

// Ledgers hold these keys forever, so their form must never change.
std::string KeyOfAccount(std::string_view stem, std::string_view account) {
  if (std::ssize(stem) + 1 + std::ssize(account) <= kMaxNameBytes) {
    return fmt::format("{}:{}", stem, account);
  }
  const XXH128_hash_t hash = XXH3_128bits(account.data(), account.size());
  return fmt::format("{}#{:016x}{:016x}", stem, hash.high64, hash.low64);
}

Configure RestrictionsOf(const Row& row) {
  Configure configure{.account = row.account};
  if (row.restrictions == nullptr) return configure;
  static const Settings defaults;
  const auto set = [&](auto& field, auto Settings::*setting) {
    if (row.restrictions->*setting != defaults.*setting) field = row.restrictions->*setting;
  };
  set(configure.frozen, &Settings::frozen);
  set(configure.max_debit, &Settings::max_debit);
  set(configure.window_amount, &Settings::window_amount);
  set(configure.window_count, &Settings::window_count);
  set(configure.window_ms, &Settings::window_ms);
  set(configure.window_offset_ms, &Settings::window_offset_ms);
  set(configure.window, &Settings::window);
  set(configure.window_zone, &Settings::window_zone);
  set(configure.window_day, &Settings::window_day);
  set(configure.alert_below, &Settings::alert_below);
  return configure;
}

// The money moves before the settings apply, so that a freeze doesn't stop it, and a debt doesn't
// count as spending.
Atomic OpeningOf(const Row& row, std::string_view asset, const Text& key,
                 std::optional<int64_t> version) {
  const bool was_configured = version > 0;
  List<Step> steps = {Open{row.account, asset}};
  if (row.balance > 0) {
    steps.emplace_back(Credit{.account = row.account,
                              .amount = row.balance,
                              .expected_version = std::exchange(version, {})});
  } else if (row.balance < 0) {
    steps.emplace_back(Deduct{.account = row.account,
                              .amount = -row.balance,
                              .expected_version = std::exchange(version, {}),
                              .force = true});
  }
  if (row.overdraft != 0 || row.restrictions != nullptr || row.balance == 0 || was_configured) {
    Configure configure = RestrictionsOf(row);
    configure.expected_version = version;
    configure.overdraft = row.overdraft;
    steps.emplace_back(std::move(configure));
  }
  return {.key = key, .commands = Steps(steps)};
}

}  // namespace hotledger
