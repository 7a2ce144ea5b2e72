// The rules of ReferenceLedger for legs, payments, refunds and settings.

#include <algorithm>
#include <tuple>

#include "tests/support/reference_ledger.h"

namespace hotledger {
namespace {

auto ShapeOfWindow(const Settings& settings) {
  return std::tuple(settings.window, settings.window_ms, settings.window_offset_ms,
                    settings.window_zone.empty() ? "UTC" : settings.window_zone,
                    settings.window_day.value_or(1));
}

}  // namespace

// A copy of an account, without the usage of a past window.
reference::Wallet ReferenceLedger::WalletNow(const std::string& name) const {
  Wallet wallet = *present_.wallets.at(name);
  wallet.lapsed = 0;
  if (wallet.HasWindow() && reference::EndOfWindow(wallet.settings, TrueTime(wallet.seq)) <= now_) {
    wallet.spent = 0;
    wallet.commands = 0;
  }
  return wallet;
}

// Gives `work` those of the legs' accounts that exist.
void ReferenceLedger::Name(Work& work, const Legs& legs) const {
  for (const HeldLeg& leg : legs) {
    for (const std::string& name : {leg.from, leg.to}) {
      if (!present_.wallets.contains(name) || work.record.after.contains(name)) continue;
      work.names.push_back(name);
      work.record.after[name] = WalletNow(name);
    }
  }
}

void ReferenceLedger::Follow(Work& work, const Record& original) const {
  Name(work, original.legs);
  work.record.legs = original.legs;
  work.record.original = original.seq();
  work.record.tags.insert(original.tags.begin(), original.tags.end());
}

Reply ReferenceLedger::CheckVersion(std::string_view account,
                                    std::optional<int64_t> expected) const {
  if (!expected) return {};
  const auto found = present_.wallets.find(std::string(account));
  if (found == present_.wallets.end()) return {.status = Status::kUnknownAccount};
  return {.status = expected != found->second->version ? Status::kVersionConflict : Status::kOk};
}

// The checks that `force` skips, for a leg above 0 whose accounts exist.
Reply ReferenceLedger::CheckLeg(Work& work, const HeldLeg& leg, Kind kind) {
  const Wallet outside;
  const Wallet& from = leg.from != kOutside ? work.record.after.at(leg.from) : outside;
  const Wallet& to = leg.to != kOutside ? work.record.after.at(leg.to) : outside;
  if (kind != Kind::kRefund) {
    if (from.settings.frozen != Frozen::kNone)
      return {.status = Status::kFrozen, .account = leg.from};
    if (to.settings.frozen == Frozen::kAll) return {.status = Status::kFrozen, .account = leg.to};
  }
  if (leg.from == kOutside || kind == Kind::kSettle) return {};
  const Settings& limits = from.settings;
  const bool counted = (kind == Kind::kPay || kind == Kind::kReserve) && work.taken[leg.from] == 0;
  const std::string limit =
      kind == Kind::kRefund ? ""
      : limits.max_debit != kNoLimit && work.taken[leg.from] + leg.amount > limits.max_debit
          ? "max_debit"
      : from.spent + from.held + leg.amount > limits.window_amount ? "window_amount"
      : counted && from.commands >= limits.window_count            ? "window_count"
                                                                   : "";
  if (!limit.empty())
    return {.status = Status::kLimitExceeded, .account = leg.from, .limit = limit};
  if (leg.amount <= from.Available()) return {};
  return {.status = Status::kInsufficientFunds, .account = leg.from, .available = from.Available()};
}

Reply ReferenceLedger::RunLeg(Work& work, size_t place, const HeldLeg& leg, Kind kind,
                              Parts& source) const {
  const auto refusal = [&](Status status, const std::string& account) {
    return Reply{.status = status, .leg = place, .account = account};
  };
  reference::Wallets& wallets = work.record.after;
  const bool pays = leg.from != kOutside;
  const bool paid = leg.to != kOutside;
  if (pays && !wallets.contains(leg.from)) return refusal(Status::kUnknownAccount, leg.from);
  if (paid && !wallets.contains(leg.to)) return refusal(Status::kUnknownAccount, leg.to);
  Wallet outside;
  Wallet& from = pays ? wallets.at(leg.from) : outside;
  Wallet& to = paid ? wallets.at(leg.to) : outside;
  if (pays && paid && from.asset != to.asset) return refusal(Status::kAssetMismatch, leg.to);
  if (leg.amount == 0) return {};
  if (Reply checked = CheckLeg(work, leg, kind); !checked.ok() && !work.force) {
    checked.leg = place;
    return checked;
  }

  const bool reserves = kind == Kind::kReserve || kind == Kind::kReserveMore;
  if (from.HasWindow()) {
    if ((kind == Kind::kPay || kind == Kind::kReserve) && work.taken[leg.from] == 0)
      ++from.commands;
    if (!reserves && kind != Kind::kRefund)
      from.spent = std::min(from.spent + leg.amount, kMaxAmount + 1);
  }
  work.taken[leg.from] += leg.amount;
  from.Pin(leg.amount, now_, source);
  if (reserves) {
    from.held += leg.amount;
  } else {
    from.Spend(source);
  }
  // Pinned grants may yet lapse, so they don't count towards the lowest balance.
  if (from.plain < -kMaxAmount) return refusal(Status::kOverflow, leg.from);
  if (to.Balance() + leg.amount > kMaxAmount) return refusal(Status::kOverflow, leg.to);
  if (!reserves) to.plain += leg.amount;
  return {};
}

Reply ReferenceLedger::RunLegs(Work& work, const List<Leg>& legs, Kind kind,
                               std::vector<Parts>& sources) const {
  for (const Leg& leg : legs) {
    work.record.legs.push_back({std::string(leg.from), std::string(leg.to), leg.amount});
    if (const Reply version = CheckVersion(leg.from, leg.expected_version); !version.ok()) {
      return reference::RefusalOfLeg(version.status, work.record.legs.back(),
                                     work.record.legs.size() - 1);
    }
  }
  Name(work, work.record.legs);
  sources.resize(legs.size());
  for (size_t leg = 0; leg < legs.size(); ++leg) {
    if (Reply reply = RunLeg(work, leg, work.record.legs[leg], kind, sources[leg]); !reply.ok())
      return reply;
  }
  return {};
}

Reply ReferenceLedger::Do(const Open& open, Work& work) const {
  const std::string name(open.account);
  if (const auto found = present_.wallets.find(name); found != present_.wallets.end()) {
    if (found->second->asset != open.asset) return {.status = Status::kAccountExists};
    const Seq opened = found->second->opened;
    return {.replayed = true, .seq = opened, .time = At(opened).reply.time};
  }
  const Seq seq = last_seq() + 1;
  work.record.after[name] = {.asset = std::string(open.asset), .opened = seq, .seq = seq};
  return {};
}

Reply ReferenceLedger::Do(const DefineAsset& define, Work& work) const {
  work.record.scale = {std::string(define.asset), define.scale.value()};
  const auto found = present_.scales.find(std::string(define.asset));
  if (found == present_.scales.end()) return {};
  if (found->second->scale != work.record.scale) return {.status = Status::kAssetDefined};
  return {.replayed = true, .seq = found->second->seq(), .time = found->second->reply.time};
}

Reply ReferenceLedger::Do(const Credit& credit, Work& work) const {
  if (Reply version = CheckVersion(credit.account, credit.expected_version); !version.ok())
    return version;
  const reference::Grant grant{last_seq() + 1, credit.priority.value_or(50),
                               credit.ttl_ms ? now_ + std::chrono::milliseconds(*credit.ttl_ms)
                                             : credit.expires_at.value_or(Time::max())};
  if (grant.deadline <= now_) return {.status = Status::kGrantExpired};
  Reply reply = RunLegs(work, {{kOutside, credit.account, credit.amount}}, Kind::kPay,
                        work.record.refundable);
  if (reply.ok() && (credit.priority || credit.ttl_ms || credit.expires_at)) {
    work.record.after.at(work.names.front()).AddGrant(grant, credit.amount);
    work.record.kept = true;
  }
  return reply;
}

Reply ReferenceLedger::Do(const Deduct& deduct, Work& work) const {
  if (Reply version = CheckVersion(deduct.account, deduct.expected_version); !version.ok())
    return version;
  const std::string name(deduct.account);
  Amount amount = deduct.amount;
  if (deduct.up_to && present_.wallets.contains(name)) {
    const Amount available = present_.wallets.at(name)->Available();
    if (available > 0) amount = std::min(amount, available);
    if (available <= 0 && deduct.force) {
      return {
          .status = Status::kInsufficientFunds, .leg = 0, .account = name, .available = available};
    }
  }
  return RunLegs(work, {{deduct.account, kOutside, amount}}, Kind::kPay, work.record.refundable);
}

Reply ReferenceLedger::Do(const Transfer& transfer, Work& work) const {
  return RunLegs(work, transfer.legs, Kind::kPay, work.record.refundable);
}

Amount ReferenceLedger::RefundableOf(const Record& original, size_t leg) const {
  const Amount unrefunded = reference::Sum(Latest(original).refundable[leg]);
  if (original.op != "credit") return unrefunded;
  const reference::Grant* const grant =
      present_.wallets.at(original.legs.front().to)->FindGrant(original.seq());
  return std::max<Amount>(unrefunded - (grant != nullptr ? grant->lapsed : 0), 0);
}

Reply ReferenceLedger::Do(const Refund& refund, Work& work) const {
  const Record* const of = FindOriginal(refund);
  if (of == nullptr || !of->IsRefundable()) return {.status = Status::kNotRefundable};
  if (!refund.amounts.empty() && refund.amounts.size() != of->legs.size())
    return {.status = Status::kLegMismatch};
  Follow(work, *of);
  Legs& legs = work.record.legs;
  for (size_t leg = 0; leg < legs.size(); ++leg) {
    const Amount remains = RefundableOf(*of, leg);
    legs[leg] = {legs[leg].to, legs[leg].from,
                 refund.amounts.empty() ? remains : refund.amounts[leg]};
    if (legs[leg].amount > remains)
      return reference::RefusalOfLeg(Status::kRefundExceeds, legs[leg], leg);
  }
  if (std::ranges::all_of(legs, [](const HeldLeg& leg) { return leg.amount == 0; }))
    return {.status = Status::kRefundExceeds};

  work.record.refundable = Latest(*of).refundable;
  reference::Wallets& wallets = work.record.after;
  for (size_t leg = legs.size(); leg-- > 0;) {
    const auto& [from, to, amount] = legs[leg];
    Parts source;
    if (from != kOutside && wallets.at(from).FindGrant(of->seq()) != nullptr)
      source.push_back(wallets.at(from).PinOnly(of->seq(), amount));
    if (Reply reply = RunLeg(work, leg, legs[leg], Kind::kRefund, source); !reply.ok())
      return reply;
    const Parts back = reference::CutLast(work.record.refundable[leg], amount);
    if (to == kOutside) continue;
    Wallet& wallet = wallets.at(to);
    wallet.GiveBack(back, now_);
    if (refund.restore_usage && reference::EndOfWindow(wallet.settings, TrueTime(of->seq())) > now_)
      wallet.spent = std::max<Amount>(wallet.spent - amount, 0);
  }
  return {};
}

Reply ReferenceLedger::Do(const Configure& configure, Work& work) const {
  const std::string name(configure.account);
  if (!present_.wallets.contains(name)) return {.status = Status::kUnknownAccount};
  work.names = {name};
  Wallet& wallet = work.record.after[name] = WalletNow(name);
  Settings& settings = wallet.settings;
  const auto shape = ShapeOfWindow(settings);
  if (configure.overdraft) settings.overdraft = *configure.overdraft;
  if (configure.frozen) settings.frozen = *configure.frozen;
  if (configure.max_debit) settings.max_debit = *configure.max_debit;
  if (configure.window_amount) settings.window_amount = *configure.window_amount;
  if (configure.window_count) settings.window_count = *configure.window_count;
  if (configure.window_ms) settings.window_ms = *configure.window_ms;
  if (configure.window_offset_ms) settings.window_offset_ms = *configure.window_offset_ms;
  if (configure.window || configure.window_ms)
    settings.window = configure.window.value_or(Window::kNone);
  if (configure.window_zone)
    settings.window_zone = *configure.window_zone == "UTC" ? "" : *configure.window_zone;
  if (configure.window_day)
    settings.window_day = configure.window_day == 1 ? std::nullopt : configure.window_day;
  if (configure.alert_below)
    settings.alert_below = configure.alert_below == kNoLimit ? std::nullopt : configure.alert_below;
  if (!wallet.HasWindow() || ShapeOfWindow(settings) != shape) {
    wallet.spent = 0;
    wallet.commands = 0;
  }
  return CheckVersion(name, configure.expected_version);
}

Reply ReferenceLedger::Do(const Retain& retain, Work& work) const {
  const int64_t keys_ms = retain.keys_ms.value_or(present_.retention.keys_ms);
  const int64_t history_ms = retain.history_ms.value_or(present_.retention.history_ms);
  if (history_ms < keys_ms ||
      (retain.history_ms.value_or(kNoLimit) != kNoLimit && !retain.discard && !has_archive))
    return {.status = Status::kInvalid};
  work.record.retention = {keys_ms, history_ms, TooLateBefore()};
  return {};
}

}  // namespace hotledger
