#include "engine/books/retention.h"

#include "engine/books/permissions.h"

namespace hotledger {

Retention Retention::After(const Retain& change, Time now) const {
  const auto length = [](int64_t ms) { return ms == kNoLimit ? std::nullopt : std::optional(ms); };
  Retention after = *this;
  after.too_late_before = TooLateBefore(now);
  if (change.keys_ms) after.keys_ms = length(*change.keys_ms);
  if (change.history_ms) {
    after.history_ms = length(*change.history_ms);
    after.discard = change.discard;
  }
  return after;
}

std::optional<std::string_view> ProblemWith(const Retain& change, const Retention& before,
                                            bool has_archive) {
  const Retention after = before.After(change, {});
  if (after.history_ms.value_or(kNoLimit) < after.keys_ms.value_or(kNoLimit)) {
    return R"("history_ms" must be at least "keys_ms", which is "none" until it is set)";
  }
  if (change.history_ms && after.history_ms && !after.discard && !has_archive) {
    return R"(this ledger has no archive, so old entries would be lost; serve it with --archive, or set "discard" if that is meant)";
  }
  return std::nullopt;
}

bool IsKept(const Entry& entry) {
  if (entry.in_group && entry.in_group->kept) return true;
  return VisitCommand(entry.command, [&]<class T>(const T& command) {
    if constexpr (OneOf<T, Open, Adopt, Retain, DefineAsset>) {
      return true;
    } else if constexpr (requires { command.keep_key; }) {
      if constexpr (std::is_same_v<T, Credit>) {
        if (entry.ok() && IsGrant(command)) return true;
      }
      return HasKeptKey(command, entry.time);
    } else {
      return false;
    }
  });
}

}  // namespace hotledger
