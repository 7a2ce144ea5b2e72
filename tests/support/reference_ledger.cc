#include "tests/support/reference_ledger.h"

#include <algorithm>
#include <tuple>

#include "engine/format/command_codec.h"

namespace hotledger {
namespace {

using std::string;

template <class Wallet>
Amount Available(const Wallet& wallet) {
  return wallet.balance - wallet.held + wallet.settings.overdraft;
}

bool HasWindow(const Settings& settings) {
  return settings.window_amount != kNoLimit || settings.window_count != kNoLimit;
}

template <class Record>
bool IsRefundable(const Record& record) {
  return record.reply.ok() && (record.op == "credit" || record.op == "deduct" ||
                               record.op == "transfer" || record.op == "capture");
}

// A refusal that is about a leg as a whole names the account that pays it, or else the one that is
// paid.
Reply RefusalOfLeg(Status status, const HeldLeg& leg, size_t place) {
  return {.status = status, .leg = place, .account = leg.from != kOutside ? leg.from : leg.to};
}

std::vector<string> NamesIn(const std::vector<HeldLeg>& legs) {
  std::vector<string> names;
  for (const HeldLeg& leg : legs) {
    for (const string& name : {leg.from, leg.to}) {
      if (name != kOutside && std::count(names.begin(), names.end(), name) == 0)
        names.push_back(name);
    }
  }
  return names;
}

std::vector<HeldLeg> Owned(const List<Leg>& legs) {
  std::vector<HeldLeg> owned;
  for (const Leg& leg : legs) owned.push_back({string(leg.from), string(leg.to), leg.amount});
  return owned;
}

}  // namespace

void ReferenceLedger::PassTime(Time now, Seq last_seq) {
  now_ = now;
  sender_ = {};
  while (HasHoldDueBy(now) && this->last_seq() < last_seq) {
    Record* hold = Earliest();
    Wallets wallets = WalletsNow();
    FreeHold(wallets, hold);
    hold->closed_by = "expire";
    Append({.op = "expire", .key = hold->key, .legs = hold->legs}, wallets, NamesIn(hold->legs));
  }
}

Time ReferenceLedger::WindowEnd(const Settings& settings, Time time) {
  const std::chrono::milliseconds length(settings.window_ms);
  const Time start(std::chrono::milliseconds(settings.window_offset_ms));
  return time + length - ((time - start) % length + length) % length;
}

ReferenceLedger::Wallets ReferenceLedger::WalletsNow() const {
  Wallets wallets = wallets_;
  for (auto& [name, wallet] : wallets) {
    if (WindowEnd(wallet.settings, std::exchange(wallet.counted_at, now_)) !=
        WindowEnd(wallet.settings, now_)) {
      wallet.spent = 0;
      wallet.commands = 0;
    }
  }
  return wallets;
}

ReferenceLedger::Record* ReferenceLedger::Earliest() {
  Record* earliest = nullptr;
  for (Record& record : history_) {
    if (!record.is_open_hold()) continue;
    if (earliest == nullptr || record.deadline() < earliest->deadline()) earliest = &record;
  }
  return earliest;
}

ReferenceLedger::Record* ReferenceLedger::Find(std::string_view key) {
  const auto found = std::find_if(history_.rbegin(), history_.rend(), [&](const Record& record) {
    return record.key == key && record.op != "expire";
  });
  if (found == history_.rend()) return nullptr;
  return found->reply.seq > base_seq || found->kept || found->is_open_hold() ? &*found : nullptr;
}

ReferenceLedger::Record* ReferenceLedger::FindOriginal(std::string_view key) {
  Record* const record = Find(key);
  return record != nullptr && (record->reply.seq > base_seq || record->is_open_hold()) ? record
                                                                                       : nullptr;
}

std::optional<Time> ReferenceLedger::TooLateBefore() const {
  if (keys_ms_ == kNoLimit) return too_late_before_;
  return std::max(too_late_before_.value_or(Time::min()),
                  now_ - std::chrono::milliseconds(keys_ms_));
}

Reply ReferenceLedger::Run(const Command& command, const Sender& sender) {
  sender_ = sender;
  return std::visit(
      [&]<class T>(const T& fields) -> Reply {
        if constexpr (OneOf<T, Cancel, Retain>) {
          return Write(command, fields.key, "");
        } else if constexpr (KeyedWrite<T>) {
          return Write(command, fields.key, fields.memo);
        } else if constexpr (requires { Answer(fields); }) {
          return Answer(fields);
        } else {
          return {.status = Status::kInvalid};
        }
      },
      command);
}

Reply ReferenceLedger::Write(const Command& command, std::string_view key, std::string_view memo) {
  const string bytes =
      std::visit([](const auto& fields) { return EncodeCommand(fields); }, command);
  const Record* const first = Find(key);
  if (first != nullptr && (first->kept || first->is_open_hold() ||
                           first->true_time + std::chrono::minutes(1) >= TooLateBefore())) {
    if (first->op != "cancel" && first->op != "adopt" && first->command != bytes) {
      return {.status = Status::kKeyConflict, .first = std::make_shared<Reply>(first->reply)};
    }
    Reply again = first->reply;
    again.replayed = true;
    return again;
  }
  std::optional<Time> happened_at;
  bool keep_key = false;
  std::visit(
      [&](const auto& fields) {
        if constexpr (requires { fields.keep_key; })
          std::tie(happened_at, keep_key) = std::tie(fields.happened_at, fields.keep_key);
      },
      command);
  if (happened_at && happened_at < TooLateBefore()) return {.status = Status::kTooLate};
  if (!sender_.admin && OnlyAdminMay(command)) return {.status = Status::kUnauthorized};
  Work work{WalletsNow(),
            {.op = string(kOps.at(command.index()).name),
             .key = string(key),
             .memo = string(memo),
             .command = bytes}};
  work.record.reply = std::visit(
      [&]<class T>(const T& fields) -> Reply {
        if constexpr (requires { Do(fields, work); }) return Do(fields, work);
        return {};
      },
      command);
  if (work.record.reply.status == Status::kInvalid) return work.record.reply;
  work.record.happened_at = happened_at;
  work.record.kept = keep_key || happened_at > now_ + std::chrono::minutes(1) ||
                     work.record.op == "adopt" || work.record.op == "retain";
  for (const Record& record : history_)
    ran_twice = ran_twice || ((keep_key || happened_at) && record.command == bytes);
  Append(work.record, work.wallets, work.names);
  return history_.back().reply;
}

bool ReferenceLedger::OnlyAdminMay(const Command& command) {
  const auto* refund = std::get_if<Refund>(&command);
  const Record* original = refund != nullptr ? FindOriginal(refund->of) : nullptr;
  if (const auto* capture = std::get_if<Capture>(&command)) original = FindOriginal(capture->hold);
  if (const auto* release = std::get_if<Release>(&command)) original = FindOriginal(release->hold);
  if (original == nullptr) return false;
  if (original->sender.admin) return true;
  if (refund == nullptr || !IsRefundable(*original)) return false;
  for (size_t leg = 0; leg < original->legs.size(); ++leg) {
    const HeldLeg& paid = original->legs[leg];
    const Amount back =
        leg < refund->amounts.size() ? refund->amounts[leg] : paid.amount - original->refunded[leg];
    if (back > 0 && paid.to != kOutside && wallets_.at(paid.to).settings.frozen != Frozen::kNone)
      return true;
  }
  return false;
}

void ReferenceLedger::Append(Record record, Wallets wallets, const std::vector<string>& names) {
  record.reply.seq = last_seq() + 1;
  record.reply.time = record.true_time = now_;
  record.sender = sender_;
  if (record.reply.ok()) {
    for (const HeldLeg& leg : record.legs) record.reply.amounts.push_back(leg.amount);
    record.refunded.resize(record.legs.size());
    for (const string& name : names) {
      Wallet& wallet = wallets.at(name);
      ++wallet.version;
      record.after[name] = wallets_[name] = wallet;
      record.reply.accounts.push_back({name, wallet.balance, Available(wallet), wallet.version});
    }
  }
  history_.push_back(std::move(record));
}

Reply ReferenceLedger::RunLeg(Wallets& wallets, const HeldLeg& leg, Kind kind,
                              std::map<string, absl::int128>& taken) {
  const bool pays = leg.from != kOutside;
  const bool paid = leg.to != kOutside;
  if (pays && !wallets.contains(leg.from))
    return {.status = Status::kUnknownAccount, .account = leg.from};
  if (paid && !wallets.contains(leg.to))
    return {.status = Status::kUnknownAccount, .account = leg.to};
  Wallet outside;
  Wallet& from = pays ? wallets[leg.from] : outside;
  Wallet& to = paid ? wallets[leg.to] : outside;
  if (pays && paid && from.asset != to.asset)
    return {.status = Status::kAssetMismatch, .account = leg.to};
  if (leg.amount == 0) return {};
  if (kind != Kind::kRefund) {
    if (from.settings.frozen != Frozen::kNone)
      return {.status = Status::kFrozen, .account = leg.from};
    if (to.settings.frozen == Frozen::kAll) return {.status = Status::kFrozen, .account = leg.to};
  }
  const bool is_new_spending = kind == Kind::kPay || kind == Kind::kReserve;
  const bool counted = is_new_spending && taken[leg.from] == 0;
  taken[leg.from] += leg.amount;
  if (pays && (is_new_spending || kind == Kind::kSettleExcess)) {
    const string limit =
        taken[leg.from] > from.settings.max_debit                           ? "max_debit"
        : from.spent + from.held + leg.amount > from.settings.window_amount ? "window_amount"
        : counted && from.commands + 1 > from.settings.window_count         ? "window_count"
                                                                            : "";
    if (!limit.empty())
      return {.status = Status::kLimitExceeded, .account = leg.from, .limit = limit};
  }
  if (pays && kind != Kind::kSettle && leg.amount > Available(from)) {
    return {
        .status = Status::kInsufficientFunds, .account = leg.from, .available = Available(from)};
  }
  if (paid && to.balance + leg.amount > kMaxAmount)
    return {.status = Status::kOverflow, .account = leg.to};

  if (HasWindow(from.settings) && counted) ++from.commands;
  if (kind == Kind::kReserve) {
    from.held += leg.amount;
    return {};
  }
  if (HasWindow(from.settings) && kind != Kind::kRefund) from.spent += leg.amount;
  from.balance -= leg.amount;
  to.balance += leg.amount;
  return {};
}

Reply ReferenceLedger::RunLegs(Wallets& wallets, const Legs& legs, Kind kind) {
  std::map<string, absl::int128> taken;
  for (size_t step = 0; step < legs.size(); ++step) {
    const size_t leg = kind == Kind::kRefund ? legs.size() - 1 - step : step;
    Reply reply = RunLeg(wallets, legs[leg], kind, taken);
    reply.leg = leg;
    if (!reply.ok()) return reply;
  }
  return {};
}

Reply ReferenceLedger::CheckVersion(const Wallets& wallets, std::string_view account,
                                    std::optional<int64_t> expected) {
  const auto found = wallets.find(string(account));
  if (found == wallets.end()) return {.status = Status::kUnknownAccount};
  return {.status = expected && expected != found->second.version ? Status::kVersionConflict
                                                                  : Status::kOk};
}

Reply ReferenceLedger::FreeHold(Wallets& wallets, const Record* hold) {
  if (hold == nullptr || hold->op != "hold" || !hold->reply.ok())
    return {.status = Status::kUnknownHold};
  if (hold->closed_by == "expire") return {.status = Status::kHoldExpired};
  if (!hold->closed_by.empty()) return {.status = Status::kHoldClosed};
  for (const HeldLeg& leg : hold->legs) wallets.at(leg.from).held -= leg.amount;
  return {};
}

Reply ReferenceLedger::Pay(Work& work, Legs legs, Kind kind) {
  work.names = NamesIn(legs);
  work.record.legs = std::move(legs);
  return RunLegs(work.wallets, work.record.legs, kind);
}

Reply ReferenceLedger::Do(const Credit& credit, Work& work) {
  Reply version = CheckVersion(work.wallets, credit.account, credit.expected_version);
  if (credit.expected_version && !version.ok()) return version;
  return Pay(work, Owned({{kOutside, credit.account, credit.amount}}), Kind::kPay);
}

Reply ReferenceLedger::Do(const Deduct& deduct, Work& work) {
  Reply version = CheckVersion(work.wallets, deduct.account, deduct.expected_version);
  if (deduct.expected_version && !version.ok()) return version;
  Amount amount = deduct.amount;
  if (deduct.up_to && version.ok()) {
    const Amount available = Available(work.wallets.at(string(deduct.account)));
    if (available > 0 && available < amount) amount = available;
  }
  return Pay(work, Owned({{deduct.account, kOutside, amount}}), Kind::kPay);
}

Reply ReferenceLedger::Do(const Transfer& transfer, Work& work) {
  return Pay(work, Owned(transfer.legs), Kind::kPay);
}

Reply ReferenceLedger::Do(const Hold& hold, Work& work) {
  work.record.ttl = std::chrono::milliseconds(hold.ttl_ms);
  return Pay(work, Owned(hold.legs), Kind::kReserve);
}

Reply ReferenceLedger::Do(const Cancel& /*cancel*/, Work& /*work*/) {
  return {.status = Status::kCancelled};
}

Reply ReferenceLedger::Do(const Adopt& /*adopt*/, Work& /*work*/) {
  return {.status = Status::kAdopted};
}

Reply ReferenceLedger::Do(const Retain& retain, Work& /*work*/) {
  const int64_t keys_ms = retain.keys_ms.value_or(keys_ms_);
  const int64_t history_ms = retain.history_ms.value_or(history_ms_);
  if (history_ms < keys_ms ||
      (retain.history_ms.value_or(kNoLimit) != kNoLimit && !retain.discard && !has_archive))
    return {.status = Status::kInvalid};
  too_late_before_ = TooLateBefore();
  keys_ms_ = keys_ms;
  history_ms_ = history_ms;
  return {};
}

Reply ReferenceLedger::Do(const Configure& configure, Work& work) {
  Reply version = CheckVersion(work.wallets, configure.account, configure.expected_version);
  if (!version.ok()) return version;
  work.names = {string(configure.account)};
  Wallet& wallet = work.wallets.at(work.names.front());
  Settings& settings = wallet.settings;
  const Settings before = settings;
  if (configure.overdraft) settings.overdraft = *configure.overdraft;
  if (configure.frozen) settings.frozen = *configure.frozen;
  if (configure.max_debit) settings.max_debit = *configure.max_debit;
  if (configure.window_amount) settings.window_amount = *configure.window_amount;
  if (configure.window_count) settings.window_count = *configure.window_count;
  if (configure.window_ms) settings.window_ms = *configure.window_ms;
  if (configure.window_offset_ms) settings.window_offset_ms = *configure.window_offset_ms;
  if (!HasWindow(settings) || settings.window_ms != before.window_ms ||
      settings.window_offset_ms != before.window_offset_ms) {
    wallet.spent = 0;
    wallet.commands = 0;
  }
  return {};
}

Reply ReferenceLedger::Do(const Capture& capture, Work& work) {
  Record* hold = FindOriginal(capture.hold);
  if (Reply freed = FreeHold(work.wallets, hold); !freed.ok()) return freed;
  Legs legs = hold->legs;
  if (!capture.amounts.empty() && capture.amounts.size() != legs.size())
    return {.status = Status::kLegMismatch};
  Kind kind = Kind::kSettle;
  for (size_t leg = 0; leg < capture.amounts.size(); ++leg) {
    if (capture.amounts[leg] > legs[leg].amount) kind = Kind::kSettleExcess;
    if (kind == Kind::kSettleExcess && !capture.allow_excess)
      return RefusalOfLeg(Status::kCaptureExceeds, legs[leg], leg);
    legs[leg].amount = capture.amounts[leg];
  }
  Reply reply = Pay(work, legs, kind);
  if (reply.ok()) hold->closed_by = "capture";
  return reply;
}

Reply ReferenceLedger::Do(const Release& release, Work& work) {
  Record* hold = FindOriginal(release.hold);
  if (Reply freed = FreeHold(work.wallets, hold); !freed.ok()) return freed;
  hold->closed_by = "release";
  work.record.legs = hold->legs;
  work.names = NamesIn(hold->legs);
  return {};
}

Reply ReferenceLedger::Do(const Refund& refund, Work& work) {
  Record* of = FindOriginal(refund.of);
  if (of == nullptr || !IsRefundable(*of)) return {.status = Status::kNotRefundable};
  if (!refund.amounts.empty() && refund.amounts.size() != of->legs.size())
    return {.status = Status::kLegMismatch};
  Legs back;
  for (size_t leg = 0; leg < of->legs.size(); ++leg) {
    const Amount remains = of->legs[leg].amount - of->refunded[leg];
    back.push_back({of->legs[leg].to, of->legs[leg].from,
                    refund.amounts.empty() ? remains : refund.amounts[leg]});
    if (back.back().amount > remains) return RefusalOfLeg(Status::kRefundExceeds, back.back(), leg);
  }
  if (std::all_of(back.begin(), back.end(), [](const HeldLeg& leg) { return leg.amount == 0; })) {
    return {.status = Status::kRefundExceeds};
  }
  Reply reply = Pay(work, back, Kind::kRefund);
  work.names = NamesIn(of->legs);
  for (size_t leg = 0; leg < back.size() && reply.ok(); ++leg)
    of->refunded[leg] += back[leg].amount;
  return reply;
}

Reply ReferenceLedger::Answer(const Open& open) {
  const string name(open.account);
  for (const Record& record : history_) {
    if (record.op != "open" || !record.after.contains(name)) continue;
    if (record.after.at(name).asset != open.asset) return {.status = Status::kAccountExists};
    return {.replayed = true, .seq = record.reply.seq, .time = record.reply.time};
  }
  wallets_[name].asset = open.asset;
  history_.push_back({.op = "open",
                      .reply = {.seq = last_seq() + 1, .time = now_},
                      .after = {{name, wallets_[name]}},
                      .true_time = now_});
  return history_.back().reply;
}

}  // namespace hotledger
