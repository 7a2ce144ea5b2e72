#include "engine/access/scope.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace hotledger {
namespace {

// In the order of Right.
constexpr std::array<std::string_view, 3> kRightNames = {"force", "freeze", "control"};

// The name by which `--ops` gives a command. Some that only tools send go by what they are for.
constexpr std::string_view NameInOps(Op op) {
  if (op == kOp<Blocks> || op == kOp<HistoryFile>) return "backup";
  if (op == kOp<Entries>) return "feed";
  return HasTextForm(op) ? OpName(op) : "";
}

std::string AllNamesInOps() {
  std::vector<std::string_view> names(kRightNames.begin(), kRightNames.end());
  for (size_t code = 0; code < kOpCount; ++code) names.push_back(NameInOps(static_cast<Op>(code)));
  names.emplace_back("reads");
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::string text;
  for (const std::string_view name : names) text.append(text.empty() ? "" : ", ").append(name);
  return text;
}

bool AllowsOutside(const std::vector<std::string>& prefixes) {
  return prefixes.empty() || std::count(prefixes.begin(), prefixes.end(), kOutside) != 0;
}

}  // namespace

std::string_view DenialMessage(Denial denial) {
  switch (denial) {
    case Denial::kOp:
      return "this is not among the token's --ops";
    case Denial::kForce:
      return "\"force\" needs an admin token without --ops, or a token whose --ops names force";
    case Denial::kWholeLedger:
      return "this concerns the whole ledger, and the token is narrowed by a prefix";
    case Denial::kAccount:
      return "this involves an account that is outside the token's --accounts or --tenant";
    case Denial::kKey:
      return "this involves a key that is outside the token's --keys or --tenant";
    case Denial::kFrom:
      return "a leg takes money from an account, or from @outside, that is not in the token's "
             "--from";
    case Denial::kTo:
      return "a leg pays an account, or @outside, that is not in the token's --to";
    case Denial::kEntry:
      return "the key leads to an entry with an account or a key that the token may not see";
    case Denial::kNone:
      break;
  }
  return "";
}

Scope::Scope(std::string token, Role role, const ScopeRules& rules)
    : token_(std::move(token)),
      role_(role),
      narrowed_(rules != ScopeRules{}),
      from_(rules.from),
      to_(rules.to),
      accounts_(rules.accounts),
      keys_(rules.keys),
      from_outside_(AllowsOutside(rules.from)),
      to_outside_(AllowsOutside(rules.to)) {
  if (rules.ops.empty()) {
    abilities_.set();
    if (role != Role::kAdmin) abilities_ &= ~AbilitiesNamed("force");
  }
  for (const std::string& name : rules.ops) abilities_ |= AbilitiesNamed(name);

  if (role < Role::kSpend) abilities_ &= ~AbilitiesNamed("force");
  if (role < TraitsOf(kOp<Configure>).role) abilities_ &= ~AbilitiesNamed("freeze");

  for (size_t code = 0; code < kOpCount; ++code) {
    const OpTraits& traits = kOps[code];
    if (role < traits.role || (traits.reach == Reach::kWholeLedger && has_prefixes())) {
      abilities_.reset(code);
    }
  }
  // The command line asks for the position before some commands. It shows no account or amount.
  abilities_.set(static_cast<size_t>(kOp<Position>));
}

Scope::Abilities Scope::AbilitiesNamed(std::string_view name) {
  Abilities named;
  if (name.empty()) return named;
  for (size_t code = 0; code < kOpCount; ++code) {
    const std::string_view own = NameInOps(static_cast<Op>(code));
    named[code] =
        name == own || (name == "reads" && kOps[code].effect == Effect::kReads && own != "backup");
  }
  for (size_t right = 0; right < kRightCount; ++right) {
    named[kOpCount + right] = name == kRightNames.at(right);
  }
  if (named[static_cast<size_t>(kOp<Configure>)]) {
    named.set(kOpCount + static_cast<size_t>(Right::kFreeze));
  }
  return named;
}

Problem Scope::Check(Role role, const ScopeRules& rules) {
  const Abilities given = Scope("", role, rules).abilities_;
  const Abilities without_prefixes = Scope("", role, {.ops = rules.ops}).abilities_;
  for (const std::string& name : rules.ops) {
    const Abilities named = AbilitiesNamed(name);
    if (named.none()) {
      return fmt::format(R"("{}" is not an op; choose from {})", Abridged(name, 32),
                         AllNamesInOps());
    }
    if ((named & without_prefixes).none()) {
      return fmt::format("a {} token can't be given {}; \"ops\" only narrows a role",
                         RoleName(role), name);
    }
    if ((named & given).none()) {
      return fmt::format("{} concerns the whole ledger, so it can't be combined with a prefix",
                         name);
    }
  }
  return std::nullopt;
}

bool Scope::Covers(const Scope& other) const {
  return other.role_ <= role_ && (other.abilities_ & ~abilities_).none() &&
         from_.Covers(other.from_) && to_.Covers(other.to_) &&
         (from_outside_ || !other.from_outside_) && (to_outside_ || !other.to_outside_) &&
         accounts_.Covers(other.accounts_) && keys_.Covers(other.keys_);
}

// It lists the fields that may be set, so that a new setting needs `configure`.
bool Scope::OnlyFreezes(const Configure& configure) {
  constexpr auto kHarmless = std::to_array<std::string_view>(
      {"key", "account", "expected_version", "frozen", "memo", "tags", "happened_at", "keep_key"});
  bool only = true;
  ForEachField(configure, [&]<class Field>(Field, const auto& value) {
    only = only &&
           (!IsPresent(value) || std::count(kHarmless.begin(), kHarmless.end(), Field::name) != 0);
  });
  return only;
}

}  // namespace hotledger
