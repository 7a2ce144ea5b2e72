// What only an admin may do, beyond the role that each command's traits ask for. Part of it shows
// in the command itself, and part only once the entry that the command refers to has been found.

#ifndef ENGINE_BOOKS_PERMISSIONS_H_
#define ENGINE_BOOKS_PERMISSIONS_H_

#include <optional>
#include <string_view>

#include "engine/access/visibility.h"
#include "engine/books/original.h"
#include "engine/format/schema.h"

namespace hotledger {

// Keys with these prefixes are reserved for admins, because the ledger's own tools write under them
// and trust the entries that they find there.
constexpr bool IsReservedKey(std::string_view key) {
  if (key.starts_with("reconcile-")) return true;
  if (!key.starts_with("import")) return false;
  // An import marks its other steps, a second attempt, and a name that is too long for a key.
  const std::string_view rest = key.substr(std::string_view("import").size());
  return rest.starts_with(':') || rest.starts_with('#') || rest.starts_with("-raise") ||
         rest.starts_with("-overdraft") || rest.starts_with("-debt") ||
         (rest.size() > 1 && rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9');
}

// The least role that may send `command`. `scope` is that of the sender's token, if it has one.
template <class T>
Role RoleNeededFor(const T& command, const Scope* scope = nullptr) {
  if constexpr (Read<T>) return CommandSchema<T>::kTraits.role;
  bool admin = false;
  if constexpr (KeyedWrite<T>) admin = IsReservedKey(command.key);
  if constexpr (requires { command.force; }) {
    admin = admin || (command.force && (scope == nullptr || !scope->May(Right::kForce)));
  }
  ForEachAccount(
      command, [&](std::string_view payer) { admin = admin || payer == kOutside; },
      [](std::string_view /*payee*/) {});
  return admin ? Role::kAdmin : CommandSchema<T>::kTraits.role;
}

// Whether the key of `command`, which runs at `time`, stops a repeat for good.
template <class T>
bool HasKeptKey(const T& command, Time time) {
  // A command from the future would not yet be too late when its key was forgotten.
  return command.keep_key || IsReservedKey(command.key) ||
         command.happened_at > time + kCallerClockSlack;
}

bool WasWrittenByAdmin(const Entry& entry);
bool DrawsOnFrozenAccount(const Refund& refund, const Original& of, const Books& books);

// If `author` may not send `command`, given the entry that it refers to, returns the reason.
// `scope` is null unless the author's token is narrowed.
template <RefersBack T>
std::optional<std::string_view> WhyMayNot(const Author& author, const Scope* scope,
                                          const T& command, const Original& original,
                                          const Books& books) {
  if (original.entry == nullptr) return std::nullopt;
  if (scope != nullptr) {
    const Denial denial = JudgeOriginal(*scope, kEffectOf<T>, *original.entry, books.accounts());
    if (denial != Denial::kNone) return DenialMessage(denial);
  }
  if (author.kind == Author::Kind::kAdmin) return std::nullopt;
  if (WasWrittenByAdmin(*original.entry)) {
    return "only an admin token may refund, capture, release or adjust what an admin wrote";
  }
  if constexpr (kEffectOf<T> == Effect::kRefunds) {
    if (DrawsOnFrozenAccount(command, original, books)) {
      return "only an admin token may refund out of a frozen account";
    }
  }
  return std::nullopt;
}

}  // namespace hotledger

#endif  // ENGINE_BOOKS_PERMISSIONS_H_
