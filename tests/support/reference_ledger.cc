#include "tests/support/reference_ledger.h"

#include <algorithm>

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
  RollWindows();
  for (Record* hold = Earliest();
       hold != nullptr && hold->deadline <= now && this->last_seq() < last_seq; hold = Earliest()) {
    Wallets wallets = wallets_;
    FreeHold(wallets, hold);
    hold->closed_by = "expire";
    Append({.op = "expire", .key = hold->key, .legs = hold->legs}, wallets, NamesIn(hold->legs));
  }
}

void ReferenceLedger::RollWindows() {
  for (auto& [name, wallet] : wallets_) {
    const int64_t length = wallet.settings.window_ms * 1000;
    int64_t since_start = now_.time_since_epoch().count() - wallet.settings.window_offset_ms * 1000;
    if (since_start < 0) since_start -= length - 1;
    if (std::exchange(wallet.window, since_start / length) != since_start / length) {
      wallet.spent = 0;
      wallet.legs_out = 0;
    }
  }
}

ReferenceLedger::Record* ReferenceLedger::Earliest() {
  Record* earliest = nullptr;
  for (Record& record : history_) {
    if (record.op != "hold" || !record.reply.ok() || !record.closed_by.empty()) continue;
    if (earliest == nullptr || record.deadline < earliest->deadline) earliest = &record;
  }
  return earliest;
}

ReferenceLedger::Record* ReferenceLedger::Find(std::string_view key) {
  const auto found = std::find_if(history_.begin(), history_.end(),
                                  [&](const Record& record) { return record.key == key; });
  return found == history_.end() ? nullptr : &*found;
}

Reply ReferenceLedger::Run(const Command& command) {
  return std::visit(
      [&]<class T>(const T& fields) -> Reply {
        if constexpr (std::is_same_v<T, Cancel>) {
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
  if (const Record* first = Find(key)) {
    if (first->op != "cancel" && first->command != bytes) {
      return {.status = Status::kKeyConflict, .first = std::make_shared<Reply>(first->reply)};
    }
    Reply again = first->reply;
    again.replayed = true;
    return again;
  }
  Work work{wallets_,
            {.op = string(kOps.at(command.index()).name),
             .key = string(key),
             .memo = string(memo),
             .command = bytes}};
  work.record.reply = std::visit(
      [&]<class T>(const T& fields) -> Reply {
        if constexpr (KeyedWrite<T>) return Do(fields, work);
        return {};
      },
      command);
  Append(work.record, work.wallets, work.names);
  return history_.back().reply;
}

void ReferenceLedger::Append(Record record, Wallets wallets, const std::vector<string>& names) {
  record.reply.seq = last_seq() + 1;
  record.reply.time = now_;
  if (record.reply.ok()) {
    for (const HeldLeg& leg : record.legs) record.reply.amounts.push_back(leg.amount);
    record.refunded.resize(record.legs.size());
    for (const string& name : names) {
      Wallet& wallet = wallets.at(name);
      ++wallet.version;
      record.after[name] = wallet;
      record.reply.accounts.push_back({name, wallet.balance, Available(wallet), wallet.version});
    }
    wallets_ = std::move(wallets);
    RollWindows();
  }
  history_.push_back(std::move(record));
}

Status ReferenceLedger::RunLeg(Wallets& wallets, const HeldLeg& leg, Kind kind) {
  const bool pays = leg.from != kOutside;
  const bool paid = leg.to != kOutside;
  if ((pays && !wallets.contains(leg.from)) || (paid && !wallets.contains(leg.to)))
    return Status::kUnknownAccount;
  Wallet outside;
  Wallet& from = pays ? wallets[leg.from] : outside;
  Wallet& to = paid ? wallets[leg.to] : outside;
  if (pays && paid && from.asset != to.asset) return Status::kAssetMismatch;
  if (kind != Kind::kRefund &&
      (from.settings.frozen != Frozen::kNone || to.settings.frozen == Frozen::kAll)) {
    return Status::kFrozen;
  }
  const bool counted = kind == Kind::kPay || kind == Kind::kReserve;
  if (counted || kind == Kind::kExcessCapture) {
    if (leg.amount > from.settings.max_debit ||
        from.spent + from.held + leg.amount > from.settings.window_amount ||
        (counted && from.legs_out + 1 > from.settings.window_count)) {
      return Status::kLimitExceeded;
    }
  }
  if (pays && kind != Kind::kCoveredCapture && leg.amount > Available(from))
    return Status::kInsufficientFunds;
  if (paid && to.balance + leg.amount > kMaxAmount) return Status::kOverflow;

  if (HasWindow(from.settings) && counted) ++from.legs_out;
  if (kind == Kind::kReserve) {
    from.held += leg.amount;
    return Status::kOk;
  }
  if (HasWindow(from.settings) && kind != Kind::kRefund) from.spent += leg.amount;
  from.balance -= leg.amount;
  to.balance += leg.amount;
  return Status::kOk;
}

Reply ReferenceLedger::RunLegs(Wallets& wallets, const Legs& legs, Kind kind) {
  for (size_t step = 0; step < legs.size(); ++step) {
    const size_t leg = kind == Kind::kRefund ? legs.size() - 1 - step : step;
    const Status status = legs[leg].amount == 0 ? Status::kOk : RunLeg(wallets, legs[leg], kind);
    if (status != Status::kOk) return {.status = status, .leg = leg};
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

Reply ReferenceLedger::Do(const Hold& hold, Work& work) const {
  work.record.deadline = now_ + std::chrono::milliseconds(hold.ttl_ms);
  return Pay(work, Owned(hold.legs), Kind::kReserve);
}

Reply ReferenceLedger::Do(const Cancel& /*cancel*/, Work& /*work*/) {
  return {.status = Status::kCancelled};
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
    wallet.legs_out = 0;
  }
  return {};
}

Reply ReferenceLedger::Do(const Capture& capture, Work& work) {
  Record* hold = Find(capture.hold);
  if (Reply freed = FreeHold(work.wallets, hold); !freed.ok()) return freed;
  Legs legs = hold->legs;
  if (!capture.amounts.empty() && capture.amounts.size() != legs.size())
    return {.status = Status::kLegMismatch};
  Kind kind = Kind::kCoveredCapture;
  for (size_t leg = 0; leg < capture.amounts.size(); ++leg) {
    if (capture.amounts[leg] > legs[leg].amount) kind = Kind::kExcessCapture;
    if (kind == Kind::kExcessCapture && !capture.allow_excess)
      return {.status = Status::kCaptureExceeds, .leg = leg};
    legs[leg].amount = capture.amounts[leg];
  }
  Reply reply = Pay(work, legs, kind);
  if (reply.ok()) hold->closed_by = "capture";
  return reply;
}

Reply ReferenceLedger::Do(const Release& release, Work& work) {
  Record* hold = Find(release.hold);
  if (Reply freed = FreeHold(work.wallets, hold); !freed.ok()) return freed;
  hold->closed_by = "release";
  work.record.legs = hold->legs;
  work.names = NamesIn(hold->legs);
  return {};
}

Reply ReferenceLedger::Do(const Refund& refund, Work& work) {
  Record* of = Find(refund.of);
  if (of == nullptr || !of->reply.ok() ||
      (of->op != "credit" && of->op != "deduct" && of->op != "transfer" && of->op != "capture")) {
    return {.status = Status::kNotRefundable};
  }
  if (!refund.amounts.empty() && refund.amounts.size() != of->legs.size())
    return {.status = Status::kLegMismatch};
  Legs back;
  for (size_t leg = 0; leg < of->legs.size(); ++leg) {
    const Amount remains = of->legs[leg].amount - of->refunded[leg];
    back.push_back({of->legs[leg].to, of->legs[leg].from,
                    refund.amounts.empty() ? remains : refund.amounts[leg]});
    if (back.back().amount > remains) return {.status = Status::kRefundExceeds, .leg = leg};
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
                      .after = {{name, wallets_[name]}}});
  return history_.back().reply;
}

}  // namespace hotledger
