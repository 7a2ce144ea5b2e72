// Random commands of several tenants, and a plain model of what a scope allows them. It shares no
// code with engine/access/.
//
// Every account and key ends in '~', and memos and tags repeat them, so that a search of a reply's
// text finds all that it names.

#ifndef TESTS_SUPPORT_SCOPE_MODEL_H_
#define TESTS_SUPPORT_SCOPE_MODEL_H_

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/format/schema.h"
#include "tests/support/dice.h"

namespace hotledger {

using Names = std::vector<std::string>;

inline bool Lists(const Names& names, std::string_view name) {
  return std::count(names.begin(), names.end(), name) != 0;
}

// Whether a flag that was given `prefixes` allows `name`.
inline bool FlagAllows(const Names& prefixes, std::string_view name) {
  if (prefixes.empty() || Lists(prefixes, name)) return true;
  return name != kOutside && std::any_of(prefixes.begin(), prefixes.end(),
                                         [&](const auto& one) { return name.starts_with(one); });
}

// A write, with what the model needs to know of it.
struct ModelWrite {
  std::string op;
  Command command{};
  std::string key{};
  std::string original{};  // The key that it refers to.
  Names accounts{};
  std::vector<std::pair<std::string, std::string>> legs{};
  bool force = false;
  bool only_freezes = false;
  std::vector<ModelWrite> steps{};

  // Set once it is recorded.
  bool ok = false;
  bool in_group = false;
  std::string author{};
};

struct ModelToken {
  bool Sees(std::string_view account) const {
    return account == kOutside || FlagAllows(accounts, account);
  }
  bool SeesKey(std::string_view key) const { return key.empty() || FlagAllows(keys, key); }
  bool Sends(std::string_view op) const { return ops.empty() || Lists(ops, op); }

  bool SeesNames(const ModelWrite& write) const {
    return SeesKey(write.key) && SeesKey(write.original) &&
           std::all_of(write.accounts.begin(), write.accounts.end(),
                       [&](const std::string& account) { return Sees(account); });
  }

  // Whether it may see all of a recorded write.
  bool SeesAll(const ModelWrite& write) const {
    // A refusal doesn't record on whose accounts the amounts of a capture or a refund were.
    const bool blind = !write.ok && !accounts.empty() && keys.empty() && write.author != name;
    const auto seen = [&](const ModelWrite& one) {
      return SeesNames(one) && (one.original.empty() || !blind);
    };
    return seen(write) && std::all_of(write.steps.begin(), write.steps.end(), seen);
  }

  bool MayMove(const ModelWrite& write) const {
    return std::all_of(write.legs.begin(), write.legs.end(), [&](const auto& leg) {
      return FlagAllows(from, leg.first) && FlagAllows(to, leg.second);
    });
  }

  // Whether it may send a write and its steps, for all that they show by themselves.
  bool MaySend(const ModelWrite& write) const {
    const auto allowed = [&](const ModelWrite& one) {
      return (Sends(one.op) || (one.only_freezes && Lists(ops, "freeze"))) && SeesNames(one) &&
             MayMove(one) && (!one.force || Sends("force"));
    };
    return allowed(write) && std::all_of(write.steps.begin(), write.steps.end(), allowed);
  }

  std::string name;
  std::string role;
  Names ops{}, from{}, to{}, accounts{}, keys{};
};

// The recorded writes by key, each with the accounts and legs that it turned out to have.
using ModelRecords = std::map<std::string, ModelWrite>;

// Gives a capture, release, adjust or refund the accounts and legs of its original.
inline void ResolveLegs(ModelWrite& write, const ModelRecords& records) {
  const auto found = records.find(write.original);
  if (found == records.end() || !found->second.ok) return;
  const ModelWrite& original = found->second;
  if (!Lists(
          write.op == "refund" ? Names{"credit", "deduct", "transfer", "capture"} : Names{"hold"},
          original.op)) {
    return;
  }
  write.accounts = original.accounts;
  write.legs = original.legs;
  if (write.op != "refund") return;
  for (auto& [from, to] : write.legs) from.swap(to);
}

class TenantTraffic {
 public:
  static inline const Names kTenants = {"a:", "ab:", "b:"};

  explicit TenantTraffic(Dice& dice) : dice_(dice) {}

  static Names AllAccounts() {
    Names all;
    for (const std::string& tenant : kTenants) {
      for (const char* rest : {"A1~", "A2~", "A3~"}) all.push_back(tenant + rest);
    }
    return all;
  }

  ModelToken NextToken(const std::string& name) {
    ModelToken token{name, dice_.Percent(75) ? "admin" : "spend"};
    const auto some = [&](int chance, const Names& choices, int each) {
      Names chosen;
      if (!dice_.Percent(chance)) return chosen;
      for (const std::string& one : choices) {
        if (dice_.Percent(each)) chosen.push_back(one);
      }
      return chosen;
    };
    const Names prefixes = {"a", "a:", "ab:", "b:", "b:A1", "ab:A2"};
    const Names parties = {"a", "a:", "ab:", "b:", "b:A1", "@", "@outside"};
    token.from = some(35, parties, 50);
    token.to = some(35, parties, 50);
    token.accounts = some(70, prefixes, 35);
    token.keys = some(50, {"a", "a:", "ab:", "b:"}, 45);
    if (token.role == "admin") {
      token.ops = some(30, {"open",     "credit", "deduct",  "transfer", "hold",      "capture",
                            "release",  "adjust", "refund",  "cancel",   "configure", "freeze",
                            "force",    "atomic", "balance", "lookup",   "statement", "holds",
                            "accounts", "totals", "feed",    "sums"},
                       75);
    }
    return token;
  }

  // Most of what it names is within the scope of `sender`.
  ModelWrite NextWrite(const ModelToken& sender) {
    sender_ = &sender;
    if (!sent_.empty() && dice_.Percent(15)) return Recent(sent_);
    ModelWrite write = dice_.Percent(20) ? NewGroup() : NewStep(/*keyed=*/true);
    if (dice_.Percent(3)) {
      write = {.op = "cancel", .key = NewKey()};
      write.command = Cancel{std::string(write.key)};
    }
    return sent_.emplace_back(std::move(write));
  }

  std::string AnAccount() {
    return Favour([&] { return dice_.From(accounts_); },
                  [&](const std::string& name) { return sender_->Sees(name); });
  }
  std::string AnOldKey() { return keys_.empty() ? NewKey() : Recent(keys_); }

  // The keys that a capture or refund is likely to refer to. The test adds those that succeed.
  Names holds = {"a:K0~"};
  Names payments = {"a:K0~"};

 private:
  template <class Make, class Good>
  std::string Favour(Make make, Good good) {
    std::string name = make();
    for (int tries = dice_.Percent(92) ? 8 : 0; tries > 0 && !good(name); --tries) name = make();
    return name;
  }

  template <class T>
  const T& Recent(const std::vector<T>& list) {
    return list[list.size() - 1 - dice_.Below(std::min<size_t>(list.size(), 12))];
  }

  std::string NewKey() {
    if (!keys_.empty() && dice_.Percent(6)) return Recent(keys_);
    return keys_.emplace_back(
        Favour([&] { return dice_.From(kTenants) + 'K' + std::to_string(keys_.size() + 1) + '~'; },
               [&](const std::string& key) { return sender_->SeesKey(key); }));
  }

  static std::string NamesIn(const ModelWrite& write) {
    std::string text = write.key + ' ' + write.original;
    for (const std::string& account : write.accounts) text += ' ' + account;
    return text;
  }

  List<Leg> SomeLegs(ModelWrite& write) {
    List<Leg> legs;
    for (int64_t left = dice_.Between(1, 3); left > 0; --left) {
      const std::string from = AnAccount();
      std::string to = AnAccount();
      if (to == from || dice_.Percent(15)) to = kOutside;
      legs.push_back({std::string(from), std::string(to), dice_.Between(legs.empty() ? 1 : 0, 40)});
      write.legs.emplace_back(from, to);
      write.accounts.insert(write.accounts.end(), {from, to});
    }
    return legs;
  }

  // Fills in the fields that the model's own description gives.
  template <class T>
  void Make(ModelWrite& write, T command) {
    write.op = OpName(kOp<T>);
    if constexpr (requires { command.account; }) {
      command.account = std::string(write.accounts.emplace_back(AnAccount()));
      if (std::is_same_v<T, Credit>) write.legs.emplace_back(kOutside, command.account);
      if (std::is_same_v<T, Deduct>) write.legs.emplace_back(command.account, kOutside);
    }
    if constexpr (requires { command.legs; }) command.legs = SomeLegs(write);
    if constexpr (requires { command.hold; })
      command.hold = std::string(write.original = Original(holds));
    if constexpr (requires { command.of; })
      command.of = std::string(write.original = Original(payments));
    if constexpr (requires { command.force; }) {
      command.force = write.force = sender_->role == "admin" && dice_.Percent(10);
    }
    if constexpr (KeyedWrite<T>) {
      command.key = std::string(write.key);
      command.memo = NamesIn(write);
      if (!write.accounts.empty()) command.tags = {{"for", write.accounts.back()}};
    } else {
      write.key.clear();
    }
    write.command = std::move(command);
  }

  std::string Original(const Names& likely) {
    return dice_.Percent(85) ? Recent(likely) : AnOldKey();
  }

  ModelWrite NewStep(bool keyed) {
    ModelWrite write{.op = "", .key = keyed ? NewKey() : ""};
    const int64_t kind = dice_.Between(1, 100);
    if (kind <= 4) {
      Make(write, Open{});
    } else if (kind <= 16) {
      Make(write,
           Credit{.amount = dice_.Between(1, 90),
                  .ttl_ms = dice_.Percent(50) ? std::optional<int64_t>(3000) : std::nullopt});
    } else if (kind <= 24) {
      Make(write, Deduct{.amount = dice_.Percent(80) ? 9 : 90'000});
    } else if (kind <= 42) {
      Make(write, Transfer{});
    } else if (kind <= 58 && keyed) {
      Make(write, Hold{.ttl_ms = 2500});
    } else if (kind <= 66) {
      Make(write, Capture{.allow_late = dice_.Percent(50)});
    } else if (kind <= 71) {
      Make(write, Release{});
    } else if (kind <= 80) {
      Make(write, Adjust{.ttl_ms = 4000});
    } else if (kind <= 95) {
      Make(write, Refund{});
    } else {
      write.only_freezes = dice_.Percent(60);
      Make(write, write.only_freezes
                      ? Configure{.frozen = dice_.Percent(20) ? Frozen::kDebits : Frozen::kNone}
                      : Configure{.overdraft = 30});
    }
    return write;
  }

  ModelWrite NewGroup() {
    ModelWrite group{.op = "atomic", .key = NewKey()};
    Names used = {group.key};
    std::vector<Step> steps;
    const int64_t size = dice_.Between(1, 3);
    while (std::ssize(steps) < size) {
      ModelWrite step = NewStep(/*keyed=*/dice_.Percent(60));
      if (Lists(used, step.key)) continue;
      if (!step.key.empty()) used.push_back(step.key);
      if (step.op == "hold" && dice_.Percent(50)) holds.push_back(step.key);
      std::visit(
          [&]<class T>(const T& command) {
            if constexpr (Groupable<T>) steps.emplace_back(command);
          },
          step.command);
      group.steps.push_back(std::move(step));
    }
    group.command = Atomic{.key = std::string(group.key),
                           .commands = Steps(steps),
                           .memo = NamesIn(group.steps.back())};
    return group;
  }

  Dice& dice_;
  const Names accounts_ = AllAccounts();
  const ModelToken* sender_ = nullptr;
  Names keys_;
  std::vector<ModelWrite> sent_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_SCOPE_MODEL_H_
