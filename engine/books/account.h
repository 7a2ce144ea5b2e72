#ifndef ENGINE_BOOKS_ACCOUNT_H_
#define ENGINE_BOOKS_ACCOUNT_H_

#include <cstdint>
#include <string_view>

#include "engine/format/codec.h"
#include "engine/format/schema.h"

namespace hotledger {

// Assets are numbered from 0, in the order of their first accounts.
using AssetId = uint32_t;

// An account's settings, and its usage of its limits. Only a configured account has them.
struct Controls {
  Settings settings;
  // This and `window_commands` count the window that contains `counted_at`.
  Amount window_spent = 0;
  int64_t window_commands = 0;
  Time counted_at{};
};
BOOST_DESCRIBE_STRUCT(Controls, (), (settings, window_spent, window_commands, counted_at))

// An account fills one cache line, so that two shards never write to the same line.
struct alignas(64) Account {
  // These and `asset` never change, so any thread may read them.
  std::string_view name() const { return {label + sizeof(Seq), name_size}; }
  Seq opened_seq() const { return LoadFixed<Seq>(label); }

  Settings settings() const { return controls != nullptr ? controls->settings : Settings{}; }
  Amount overdraft() const { return controls != nullptr ? controls->settings.overdraft : 0; }

  Amount balance;
  Amount held;
  int64_t version;
  Seq last_seq;        // Its latest entry, which may be its `open`.
  Controls* controls;  // Null until it is configured. Owned by the AccountTable.
  const char* label;   // The seq of its `open`, then its name. Owned by the AccountTable.
  AssetId asset;
  uint32_t name_size;
};

inline bool CountsUsage(const Settings& settings) {
  return settings.window_amount != kNoLimit || settings.window_count != kNoLimit;
}

// The number of the window that `time` falls in.
inline int64_t WindowAt(const Settings& settings, Time time) {
  const int64_t ms =
      std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count() -
      settings.window_offset_ms;
  return ms / settings.window_ms - static_cast<int64_t>(ms % settings.window_ms < 0);
}

// When the window that `time` falls in ends.
inline Time WindowEnd(const Settings& settings, Time time) {
  return Time(std::chrono::milliseconds((WindowAt(settings, time) + 1) * settings.window_ms +
                                        settings.window_offset_ms));
}

// Whether the usage that `controls` hold belongs to the window of `now`.
inline bool HasUsageAt(const Controls& controls, Time now) {
  const Settings& settings = controls.settings;
  return CountsUsage(settings) &&
         WindowAt(settings, controls.counted_at) == WindowAt(settings, now);
}

inline Settings Configured(const Settings& before, const Configure& change) {
  return {.overdraft = change.overdraft.value_or(before.overdraft),
          .frozen = change.frozen.value_or(before.frozen),
          .max_debit = change.max_debit.value_or(before.max_debit),
          .window_amount = change.window_amount.value_or(before.window_amount),
          .window_count = change.window_count.value_or(before.window_count),
          .window_ms = change.window_ms.value_or(before.window_ms),
          .window_offset_ms = change.window_offset_ms.value_or(before.window_offset_ms)};
}

}  // namespace hotledger

#endif  // ENGINE_BOOKS_ACCOUNT_H_
