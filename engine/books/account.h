#ifndef ENGINE_BOOKS_ACCOUNT_H_
#define ENGINE_BOOKS_ACCOUNT_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/books/account_grants.h"
#include "engine/format/calendar.h"
#include "engine/format/codec.h"
#include "engine/format/schema.h"

namespace hotledger {

// Assets are numbered from 0, in the order of their first accounts.
using AssetId = uint32_t;

inline bool CountsUsage(const Settings& settings) {
  return settings.window_amount != kNoLimit || settings.window_count != kNoLimit;
}

// An account's settings, and its usage of its limits. Only a configured account has them.
struct Controls {
  bool CountsUsage() const { return hotledger::CountsUsage(settings); }

  // Whether the usage belongs to the window of `now`, which is not before `counted_at`.
  bool HasUsageAt(Time now) const { return now < window_ends; }

  // Call this after a change of `settings`, or when `counted_at` has left its window.
  void FindWindow() { window_ends = CountsUsage() ? WindowEnd(settings, counted_at) : Time::min(); }

  Settings settings;
  // This and `window_commands` count the window that contains `counted_at`.
  Amount window_spent = 0;
  int64_t window_commands = 0;
  Time counted_at{};
  Time window_ends = Time::min();  // Not stored, because it follows from the others.
};
BOOST_DESCRIBE_STRUCT(Controls, (), (settings, window_spent, window_commands, counted_at))

// An account fills one cache line, so that two shards never write to the same line.
struct alignas(64) Account {
  // What doesn't fit that line is in the label, next to the name, which a command reads anyway.
  // These are the offsets of its parts, after the seq of the account's `open`.
  static constexpr size_t kLastRefusalAt = sizeof(Seq);
  static constexpr size_t kInflowAt = kLastRefusalAt + sizeof(Seq);
  static constexpr size_t kNameAt = kInflowAt + sizeof(absl::int128);

  // These and `asset` never change, so any thread may read them.
  std::string_view name() const { return {label + kNameAt, name_size}; }
  Seq opened_seq() const { return LoadFixed<Seq>(label); }

  // The latest refused command that named it, or 0.
  Seq last_refusal() const { return LoadFixed<Seq>(label + kLastRefusalAt); }
  // All that has ever been paid to it, less refunds of that.
  absl::int128 inflow() const { return LoadFixed<absl::int128>(label + kInflowAt); }
  // NOLINTBEGIN(readability-make-member-function-const): the label is part of the account.
  void set_last_refusal(Seq seq) { StoreFixed(label + kLastRefusalAt, seq); }
  void set_inflow(absl::int128 inflow) { StoreFixed(label + kInflowAt, inflow); }
  // NOLINTEND(readability-make-member-function-const)

  Settings settings() const { return controls != nullptr ? controls->settings : Settings{}; }
  Amount overdraft() const { return controls != nullptr ? controls->settings.overdraft : 0; }

  Amount balance;
  Amount held;
  int64_t version;
  Seq last_seq;           // Its latest entry, which may be its `open`.
  Controls* controls;     // Null until it is configured. Owned by the AccountTable.
  AccountGrants* grants;  // Null unless it has an open grant. Owned by the GrantBook.
  char* label;            // Owned by the AccountTable.
  AssetId asset;
  uint32_t name_size;
};

inline Settings Configured(Settings settings, const Configure& change) {
  const auto set = [](auto& setting, const auto& given) {
    if (given) setting = *given;
  };
  set(settings.overdraft, change.overdraft);
  set(settings.frozen, change.frozen);
  set(settings.max_debit, change.max_debit);
  set(settings.window_amount, change.window_amount);
  set(settings.window_count, change.window_count);
  set(settings.window_ms, change.window_ms);
  set(settings.window_offset_ms, change.window_offset_ms);
  set(settings.window, change.window);
  set(settings.window_zone, change.window_zone);
  set(settings.window_day, change.window_day);
  set(settings.alert_below, change.alert_below);
  if (change.window_ms) settings.window = Window::kNone;
  // A default has one form, so that setting it again changes nothing.
  if (settings.window_zone == "UTC") settings.window_zone.clear();
  if (settings.window_day == 1) settings.window_day.reset();
  if (settings.alert_below == kNoLimit) settings.alert_below.reset();
  return settings;
}

inline bool HaveSameWindows(const Settings& one, const Settings& other) {
  return one.window == other.window && one.window_ms == other.window_ms &&
         one.window_offset_ms == other.window_offset_ms && one.window_zone == other.window_zone &&
         one.window_day == other.window_day;
}

}  // namespace hotledger

#endif  // ENGINE_BOOKS_ACCOUNT_H_
