// What one token may send, move and see. docs/access.md gives the rules for users.
//
// This file judges a command by itself, from the traits and fields in its schema. visibility.h
// applies the same scope to what is already in the ledger.

#ifndef ENGINE_ACCESS_SCOPE_H_
#define ENGINE_ACCESS_SCOPE_H_

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

#include "engine/access/prefix_set.h"
#include "engine/access/scope_rules.h"
#include "engine/format/validate.h"

namespace hotledger {

// Why a scope doesn't allow a command.
enum class Denial : uint8_t {
  kNone,
  kOp,
  kForce,
  kWholeLedger,
  kAccount,
  kKey,
  kFrom,
  kTo,
  kEntry
};

// The message names no account or key, so it is safe to show to any token.
std::string_view DenialMessage(Denial denial);

// What `--ops` can give besides commands.
enum class Right : uint8_t {
  kForce,
  kFreeze,  // A `configure` that changes nothing but `frozen`.
  kControl,
};

// Immutable, so any thread may use it.
class Scope {
 public:
  // `token` is the token's name. An op in `rules` that is unknown, or beyond `role`, gives nothing.
  Scope(std::string token, Role role, const ScopeRules& rules);

  // Why a new token can't have `role` and `rules`, if it can't.
  static Problem Check(Role role, const ScopeRules& rules);

  const std::string& token() const { return token_; }
  const PrefixSet& accounts() const { return accounts_; }
  const PrefixSet& keys() const { return keys_; }

  // False if the token may do all that its role may.
  bool narrowed() const { return narrowed_; }
  bool has_prefixes() const { return !sees_all() || !from_.has_all() || !to_.has_all(); }
  bool sees_all() const { return accounts_.has_all() && keys_.has_all(); }

  bool May(Op op) const { return abilities_[static_cast<size_t>(op)]; }
  bool May(Right right) const { return abilities_[kOpCount + static_cast<size_t>(right)]; }
  bool SeesAccount(std::string_view name) const { return accounts_.Has(name) || name == kOutside; }
  // An empty key stands for none.
  bool SeesKey(std::string_view key) const { return key.empty() || keys_.Has(key); }

  // Whether `other` is at least as narrow as this scope.
  bool Covers(const Scope& other) const;

  // Judges all that a valid command shows by itself. It stays out of line, so that the loop which
  // validates a batch is no longer for a token without a scope.
  template <class T>
  [[gnu::noinline]] Denial Judge(const T& command) const;

  // Judges the accounts and keys that a valid command names, and not what it does with them.
  template <class T>
  Denial JudgeNames(const T& command) const;

  // Judges the direction of one leg. Its amount doesn't matter, not even if it is 0.
  Denial JudgeLeg(std::string_view from, std::string_view to) const {
    if (from == kOutside ? !from_outside_ : !from_.Has(from)) return Denial::kFrom;
    return (to == kOutside ? to_outside_ : to_.Has(to)) ? Denial::kNone : Denial::kTo;
  }

 private:
  static constexpr size_t kRightCount = static_cast<size_t>(Right::kControl) + 1;
  using Abilities = std::bitset<kOpCount + kRightCount>;

  // None if `name` is unknown.
  static Abilities AbilitiesNamed(std::string_view name);
  static bool OnlyFreezes(const Configure& configure);

  template <class T>
  Denial JudgeOp(const T& command) const;
  template <class T>
  Denial JudgeLegs(const T& command) const;

  std::string token_;
  Role role_;
  bool narrowed_;
  PrefixSet from_;
  PrefixSet to_;
  PrefixSet accounts_;
  PrefixSet keys_;
  bool from_outside_;
  bool to_outside_;
  Abilities abilities_;
};

template <class T>
Denial Scope::Judge(const T& command) const {
  Denial denial = JudgeOp(command);
  if (denial == Denial::kNone) denial = JudgeNames(command);
  if (denial == Denial::kNone) denial = JudgeLegs(command);
  return denial;
}

template <class T>
Denial Scope::JudgeOp(const T& command) const {
  if constexpr (CommandSchema<T>::kTraits.reach == Reach::kWholeLedger) {
    if (has_prefixes()) return Denial::kWholeLedger;
  }
  bool allowed = May(kOp<T>);
  if constexpr (std::is_same_v<T, Configure>) {
    allowed = allowed || (May(Right::kFreeze) && OnlyFreezes(command));
  }
  if (!allowed) return Denial::kOp;
  if constexpr (requires { command.force; }) {
    if (command.force && !May(Right::kForce)) return Denial::kForce;
  }
  return Denial::kNone;
}

template <class T>
Denial Scope::JudgeNames(const T& command) const {
  bool seen = true;
  const auto look = [&](std::string_view account) { seen = seen && SeesAccount(account); };
  ForEachAccount(command, look, look);
  if (!seen) return Denial::kAccount;
  if constexpr (requires { command.key; }) seen = SeesKey(command.key);
  if constexpr (RefersBack<T>) seen = seen && SeesKey(OriginalKeyOf(command));
  return seen ? Denial::kNone : Denial::kKey;
}

template <class T>
Denial Scope::JudgeLegs(const T& command) const {
  if constexpr (std::is_same_v<T, Credit>) {
    return JudgeLeg(kOutside, command.account);
  } else if constexpr (std::is_same_v<T, Deduct>) {
    return JudgeLeg(command.account, kOutside);
  } else if constexpr (requires { command.legs; }) {
    for (const Leg& leg : command.legs) {
      if (const Denial denial = JudgeLeg(leg.from, leg.to); denial != Denial::kNone) return denial;
    }
    return Denial::kNone;
  } else if constexpr (kEffectOf<T> == Effect::kMovesMoney && requires { command.account; }) {
    // Its schema doesn't say which way the money goes, so the token must allow both.
    const Denial denial = JudgeLeg(command.account, kOutside);
    return denial != Denial::kNone ? denial : JudgeLeg(kOutside, command.account);
  } else {
    static_assert(RefersBack<T> || LegEffectOf(kOp<T>) == LegEffect::kNoLegs ||
                      TraitsOf(kOp<T>).source == Source::kLedgerOnly,
                  "say here from whom this command takes money, and whom it pays");
    return Denial::kNone;
  }
}

}  // namespace hotledger

#endif  // ENGINE_ACCESS_SCOPE_H_
