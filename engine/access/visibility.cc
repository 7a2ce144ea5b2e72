#include "engine/access/visibility.h"

#include <algorithm>
#include <utility>

#include "engine/books/original.h"
#include "engine/format/tags.h"

namespace hotledger {
namespace {

// Whether the token may see what `command`, which is that of `entry` or one of its steps, names.
template <class T>
bool SeesCommand(const Scope& scope, const T& command, const Entry& entry) {
  if constexpr (CommandSchema<T>::kTraits.reach == Reach::kWholeLedger) return false;
  // A refused capture or refund has amounts, but doesn't record whose accounts they were for. So
  // only its keys or its author can show that it is the token's own.
  if (RefersBack<T> && !entry.ok() && scope.keys().has_all() && entry.author.token != scope.token())
    return false;
  return scope.JudgeNames(command) == Denial::kNone && scope.SeesKey(LabelsOfFields(command).key);
}

// Puts @outside in place of each account that the token may not see. Legs between the same two
// parties are then added up, so that they don't show how many such accounts there were.
template <class Legs>
void CutDownLegs(const Scope& scope, Legs& legs) {
  const auto whole = [&](const auto& leg) {
    return scope.SeesAccount(leg.from) && scope.SeesAccount(leg.to);
  };
  if (std::all_of(legs.begin(), legs.end(), whole)) return;
  Legs cut;
  for (auto& leg : legs) {
    if (!scope.SeesAccount(leg.from)) leg.from = kOutside;
    if (!scope.SeesAccount(leg.to)) leg.to = kOutside;
    if (leg.from == leg.to) continue;
    const auto same = std::find_if(cut.begin(), cut.end(), [&](const auto& other) {
      return other.from == leg.from && other.to == leg.to &&
             other.amount <= kMaxAmount - leg.amount;
    });
    same != cut.end() ? void(same->amount += leg.amount) : cut.push_back(std::move(leg));
  }
  legs = std::move(cut);
}

// Free text may name anything, so of a command's texts only its account and keys can stay.
template <class T>
void CutDownCommand(const Scope& scope, const List<Leg>& legs, T& command) {
  ForEachField(command, [&]<class Field, class Value>(Field, Value& value) {
    constexpr std::string_view kName = Field::name;
    if constexpr (std::is_same_v<Value, List<Leg>>) {
      value = legs;
    } else if constexpr (kName == "key") {
      if (!scope.SeesKey(value)) value = Value{};
    } else if constexpr (kName == "hold" || kName == "of" || kName == "grant") {
      // The field stays, because only it tells the expiry of a hold from that of a grant.
      if (!scope.SeesKey(value)) value = "@hidden";
    } else if constexpr (std::is_same_v<Value, List<Amount>>) {
      value.clear();
    } else if constexpr ((Textual<Value> && kName != "account") || Listing<Value>) {
      value = Value{};
    }
  });
}

}  // namespace

bool SeesEntry(const Scope& scope, const Entry& entry, const AccountTable& accounts) {
  if (scope.sees_all()) return true;
  for (const Posting& posting : entry.postings) {
    if (!scope.SeesAccount(accounts[posting.account].name())) return false;
  }
  if (entry.cause && !entry.cause->account.empty() && !scope.SeesAccount(entry.cause->account))
    return false;
  const auto sees = [&](const auto& command) { return SeesCommand(scope, command, entry); };
  return VisitCommand(entry.command, [&]<class T>(const T& command) {
    if constexpr (std::is_same_v<T, Atomic>) {
      for (Reader steps(command.commands); !steps.empty();) {
        if (!VisitStep(steps.Record(), sees)) return false;
      }
    }
    return sees(command);
  });
}

bool SeesGroup(const Scope& scope, std::span<const Entry> group, const AccountTable& accounts) {
  return std::all_of(group.begin(), group.end(),
                     [&](const Entry& entry) { return SeesEntry(scope, entry, accounts); });
}

bool SeesReceipt(const Scope& scope, const Reply& receipt) {
  const auto sees = [&](const Reply& reply) {
    return std::all_of(reply.accounts.begin(), reply.accounts.end(),
                       [&](const AccountState& state) { return scope.SeesAccount(state.account); });
  };
  return sees(receipt) && std::all_of(receipt.replies.begin(), receipt.replies.end(), sees);
}

Denial JudgeOriginal(const Scope& scope, Effect effect, const Entry& original,
                     const AccountTable& accounts) {
  if (!SeesEntry(scope, original, accounts)) return Denial::kEntry;
  // The rules refuse a command whose original is of the wrong kind, so that has no legs.
  const bool refunds = effect == Effect::kRefunds;
  if (refunds ? !IsRefundable(original) : original.effect() != Effect::kPlacesHold)
    return Denial::kNone;
  const auto name = [&](Party party) {
    return party == kOutsideParty ? kOutside : accounts[original.posting(party).account].name();
  };
  for (const Move& move : original.moves) {
    const Denial denial = refunds ? scope.JudgeLeg(name(move.to), name(move.from))
                                  : scope.JudgeLeg(name(move.from), name(move.to));
    if (denial != Denial::kNone) return denial;
  }
  return Denial::kNone;
}

void CutDownGrantsAndHolds(const Scope& scope, Reply& reply) {
  for (AccountState& state : reply.accounts) {
    for (OpenGrant& grant : state.grants) {
      if (!scope.SeesKey(grant.key)) grant.key.clear();
    }
  }
  for (OpenHold& hold : reply.holds) {
    const auto hidden = [&](const HeldLeg& leg) {
      return !scope.SeesAccount(leg.from) || !scope.SeesAccount(leg.to);
    };
    if (scope.SeesKey(hold.key) && std::none_of(hold.legs.begin(), hold.legs.end(), hidden))
      continue;
    hold = {.seq = hold.seq,
            .time = hold.time,
            .key = scope.SeesKey(hold.key) ? hold.key : "",
            .deadline = hold.deadline,
            .legs = hold.legs};
    CutDownLegs(scope, hold.legs);
  }
}

// It lists what stays, so that a new field is left out until someone adds it here.
void CutDownLine(const Scope& scope, const Entry& entry, const AccountTable& accounts,
                 StatementLine& line) {
  const CommandLabels own = LabelsOf(entry.command);
  StatementLine cut{.seq = line.seq,
                    .time = line.time,
                    .op = line.op,
                    .key = std::string(scope.SeesKey(own.key) ? own.key : ""),
                    .change = line.change,
                    .balance = line.balance,
                    .version = line.version,
                    .happened_at = own.happened_at,
                    .lapsed = line.lapsed,
                    .counterparties = line.counterparties,
                    .status = line.status,
                    .account = line.account,
                    .limit = line.limit,
                    .available = line.available};
  if (SeesEntry(scope, entry, accounts)) {  // Only what it inherits from its group is hidden.
    cut.memo = own.memo;
    cut.by = line.by;
    cut.tags = CopyOfTags(own.tags);
  }
  line = std::move(cut);
}

bool CutDownFeedEntry(const Scope& scope, FeedEntry& entry) {
  FeedEntry cut{.seq = entry.seq,
                .time = entry.time,
                .legs = entry.legs,
                .original = entry.original,
                .command = entry.command};
  for (const FeedAccount& one : entry.accounts) {
    if (scope.SeesAccount(one.account)) cut.accounts.push_back(one);
  }
  CutDownLegs(scope, cut.legs);
  std::visit([&](auto& command) { CutDownCommand(scope, cut.legs, command); }, cut.command);
  entry = std::move(cut);
  return !entry.accounts.empty();
}

}  // namespace hotledger
