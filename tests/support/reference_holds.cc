// The rules of ReferenceLedger for holds, and for the expiry of holds and grants.

#include <algorithm>
#include <tuple>

#include "tests/support/reference_ledger.h"

namespace hotledger {

Time ReferenceLedger::DeadlineOf(const reference::HoldState& hold) const {
  return TrueTime(hold.timed_by) + hold.ttl;
}

Reply ReferenceLedger::Do(const Hold& hold, Work& work) const {
  work.record.hold = {"open", {}, last_seq() + 1, std::chrono::milliseconds(hold.ttl_ms)};
  return RunLegs(work, hold.legs, Kind::kReserve, work.record.hold->reserved);
}

// Gives `work` the hold's present state, with what it reserves as its legs.
Reply ReferenceLedger::FollowHold(Work& work, const Record* hold, const List<Amount>& amounts,
                                  bool allow_late) const {
  if (hold == nullptr || hold->op != "hold" || !hold->reply.ok())
    return {.status = Status::kUnknownHold};
  Follow(work, *hold);
  const reference::HoldState& now = *(work.record.hold = Latest(*hold).hold);
  if (now.state == "expired" && !allow_late) return {.status = Status::kHoldExpired};
  if (now.state == "captured" || now.state == "released") return {.status = Status::kHoldClosed};
  if (!amounts.empty() && amounts.size() != now.reserved.size())
    return {.status = Status::kLegMismatch};
  for (size_t leg = 0; leg < now.reserved.size(); ++leg)
    work.record.legs[leg].amount = reference::Sum(now.reserved[leg]);
  return {};
}

// Frees what a leg reserves above `amount`.
void ReferenceLedger::Lower(Work& work, size_t leg, Amount amount) const {
  Parts& reserved = work.record.hold->reserved[leg];
  const Parts freed = reference::CutLast(reserved, reference::Sum(reserved) - amount);
  Wallet& payer = work.record.after.at(work.record.legs[leg].from);
  payer.held -= reference::Sum(freed);
  payer.Unpin(freed, now_);
}

void ReferenceLedger::FreeAll(Work& work, std::string state) const {
  for (size_t leg = 0; leg < work.record.legs.size(); ++leg) {
    Lower(work, leg, 0);
    work.record.hold->reserved[leg] = {{0, work.record.legs[leg].amount}};
  }
  work.record.hold->state = std::move(state);
}

Reply ReferenceLedger::Do(const Release& release, Work& work) const {
  Reply reply = FollowHold(work, FindOriginal(release), {});
  if (reply.ok()) FreeAll(work, "released");
  return reply;
}

Reply ReferenceLedger::Do(const Adjust& adjust, Work& work) const {
  if (Reply reply = FollowHold(work, FindOriginal(adjust), adjust.amounts); !reply.ok())
    return reply;
  reference::HoldState& hold = *work.record.hold;
  if (adjust.ttl_ms) {
    hold.timed_by = last_seq() + 1;
    hold.ttl = std::chrono::milliseconds(*adjust.ttl_ms);
  }
  Legs& legs = work.record.legs;
  for (size_t leg = 0; leg < adjust.amounts.size(); ++leg) {
    legs[leg].amount = adjust.amounts[leg];
    Lower(work, leg, legs[leg].amount);
    work.taken[legs[leg].from] += reference::Sum(hold.reserved[leg]);
  }
  for (size_t leg = 0; leg < legs.size(); ++leg) {
    HeldLeg raise = legs[leg];
    raise.amount -= reference::Sum(hold.reserved[leg]);
    Parts more;
    if (Reply reply = RunLeg(work, leg, raise, Kind::kReserveMore, more); !reply.ok()) return reply;
    hold.reserved[leg].insert(hold.reserved[leg].end(), more.begin(), more.end());
  }
  return {};
}

Reply ReferenceLedger::Do(const Capture& capture, Work& work) const {
  if (Reply reply = FollowHold(work, FindOriginal(capture), capture.amounts, capture.allow_late);
      !reply.ok())
    return reply;
  reference::HoldState& hold = *work.record.hold;
  const bool late = hold.state == "expired";
  Kind kind = late ? Kind::kSettleExcess : Kind::kSettle;
  Legs& legs = work.record.legs;
  for (size_t leg = 0; leg < capture.amounts.size(); ++leg) {
    if (capture.amounts[leg] > legs[leg].amount) {
      if (!capture.allow_excess)
        return reference::RefusalOfLeg(Status::kCaptureExceeds, legs[leg], leg);
      kind = Kind::kSettleExcess;
    }
    legs[leg].amount = capture.amounts[leg];
  }
  if (late || !capture.keep_open) hold.state = "captured";

  // Each leg starts with the first part of what it reserved.
  std::vector<Parts>& sources = work.record.refundable;
  sources.resize(legs.size());
  for (size_t leg = 0; leg < legs.size() && !late; ++leg) {
    sources[leg] = hold.reserved[leg];
    hold.reserved[leg] =
        reference::CutLast(sources[leg], reference::Sum(sources[leg]) - legs[leg].amount);
    work.record.after.at(legs[leg].from).held -= reference::Sum(sources[leg]);
    if (!capture.keep_open) Lower(work, leg, 0);
  }
  for (size_t leg = 0; leg < legs.size(); ++leg) {
    if (Reply reply = RunLeg(work, leg, legs[leg], kind, sources[leg]); !reply.ok()) return reply;
  }
  return {};
}

std::vector<reference::Overdue> ReferenceLedger::AllOverdue() const {
  std::vector<reference::Overdue> all;
  for (const auto& [seq, hold] : present_.open_holds) {
    if (DeadlineOf(*hold) > now_) continue;
    all.push_back({DeadlineOf(*hold), seq});
    for (const HeldLeg& leg : At(seq).legs) all.back().accounts.insert(leg.from);
  }
  for (const auto& [name, wallet] : present_.wallets) {
    for (const reference::Grant& grant : wallet->grants) {
      if (grant.free > 0 && grant.deadline <= now_)
        all.push_back({grant.deadline, grant.seq, {name}});
    }
  }
  std::ranges::sort(all, {}, [](const auto& one) { return std::tuple(one.deadline, one.seq); });
  return all;
}

void ReferenceLedger::ExpireNow(Seq seq) {
  Work work{{.op = "expire"}};
  if (At(seq).op == "hold") {
    FollowHold(work, &At(seq), {});
    FreeAll(work, "expired");
  } else {
    Follow(work, At(seq));
    const std::string& name = work.names.front();
    reference::Grant& grant = work.record.after.at(name).GrantOf(seq);
    work.record.legs = {{name, std::string(kOutside), grant.free}};
    grant.lapsed += std::exchange(grant.free, 0);
  }
  Append(std::move(work));
}

// The accounts that a command names, and those of the entry that it refers to.
void ReferenceLedger::AddAccountsOf(const Command& command, std::set<std::string>& names) const {
  const Record* earlier = FindOriginal(command);
  std::visit(
      [&]<class T>(const T& fields) {
        if constexpr (requires { fields.account; } && !std::is_same_v<T, Open>)
          names.emplace(fields.account);
        if constexpr (requires { fields.legs; }) {
          for (const Leg& leg : fields.legs)
            names.insert({std::string(leg.from), std::string(leg.to)});
        }
        if constexpr (std::is_same_v<T, Lookup>) earlier = Find(fields.key);
        if constexpr (std::is_same_v<T, Atomic>) {
          for (const Command& step : reference::StepsOf(fields)) {
            // A step whose key is used is refused before it looks at anything.
            const std::string key = Describe(step, {}, nullptr).key;
            if (!key.empty() && FindRepeated(key) != nullptr) break;
            AddAccountsOf(step, names);
          }
        }
      },
      command);
  if (earlier == nullptr) return;
  for (const auto& [name, wallet] : earlier->after) names.insert(name);
}

bool ReferenceLedger::MustWait(const Command& command) const {
  const std::vector<reference::Overdue> overdue = AllOverdue();
  if (overdue.empty()) return false;
  if (const auto* accounts = std::get_if<Accounts>(&command)) return !accounts->at_seq;
  if (const auto* totals = std::get_if<Totals>(&command)) return !totals->at_seq;
  if (std::holds_alternative<AssetInfo>(command)) return true;
  if (const Record write = Describe(command, {}, nullptr);
      write.op != "lookup" && (FindRepeated(write.key) != nullptr || IsTooLate(write)))
    return false;
  std::set<std::string> names;
  AddAccountsOf(command, names);
  return std::ranges::any_of(overdue, [&](const reference::Overdue& one) {
    return std::ranges::find_first_of(one.accounts, names) != one.accounts.end();
  });
}

}  // namespace hotledger
