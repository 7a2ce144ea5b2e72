// The reads of ReferenceLedger.

#include <algorithm>

#include "tests/support/reference_ledger.h"

namespace hotledger {
namespace {

template <class Wallet>
AccountState StateOf(const std::string& name, const Wallet& wallet) {
  return {name,           wallet.balance, wallet.balance - wallet.held + wallet.settings.overdraft,
          wallet.version, wallet.asset,   wallet.held};
}

template <class Item>
void CutPage(std::vector<Item>& items, int64_t limit, std::optional<Seq>& next) {
  std::reverse(items.begin(), items.end());
  if (std::ssize(items) <= limit) return;
  items.resize(static_cast<size_t>(limit));
  next = items.back().seq;
}

}  // namespace

ReferenceLedger::Wallets ReferenceLedger::WalletsAt(Seq seq) const {
  Wallets wallets;
  for (const Record& record : history_) {
    if (record.reply.seq > seq) break;
    for (const auto& [name, wallet] : record.after) wallets[name] = wallet;
  }
  return wallets;
}

Reply ReferenceLedger::Answer(const Balance& query) const {
  if (query.at_seq > last_seq()) return {.status = Status::kInvalid};
  const bool present = !query.at_seq && !query.at_time;
  const Wallets wallets =
      present ? WalletsNow() : WalletsAt(query.at_time ? SeqAt(*query.at_time) : *query.at_seq);
  const auto found = wallets.find(std::string(query.account));
  if (found == wallets.end()) return {.status = Status::kUnknownAccount};
  Reply reply{.accounts = {StateOf(found->first, found->second)}, .listed = Listed::kAccounts};
  if (!present) return reply;
  const Wallet& wallet = found->second;
  AccountState& state = reply.accounts.front();
  state.settings = wallet.settings;
  if (wallet.settings.window_amount != kNoLimit || wallet.settings.window_count != kNoLimit) {
    state.window_spent = static_cast<Amount>(std::min<absl::int128>(wallet.spent, kMaxAmount + 1));
    state.window_commands = wallet.commands;
    state.window_ends = WindowEnd(wallet.settings, now_);
  }
  return reply;
}

Reply ReferenceLedger::Answer(const Lookup& query) {
  const Record* record = Find(query.key);
  if (record == nullptr) return {.status = Status::kNotFound};
  return {.command = {record->command}, .reply = std::make_shared<Reply>(record->reply)};
}

Reply ReferenceLedger::Answer(const Statement& query) const {
  const std::string name(query.account);
  if (!wallets_.contains(name)) return {.status = Status::kUnknownAccount};
  Reply reply{.listed = Listed::kLines};
  Amount before = 0;
  for (const Record& record : history_) {
    if (record.op == "open" || !record.after.contains(name)) continue;
    const Wallet& wallet = record.after.at(name);
    const Amount change = wallet.balance - std::exchange(before, wallet.balance);
    const Reply when{.seq = record.reply.seq, .time = record.true_time};
    if ((query.before_seq && when.seq >= query.before_seq) ||
        (query.since && when.time < query.since) || (query.until && when.time >= query.until)) {
      continue;
    }
    reply.lines.push_back({when.seq, when.time, record.op, record.key, change, wallet.balance,
                           wallet.version, record.memo, record.sender.token, record.happened_at});
  }
  CutPage(reply.lines, query.limit, reply.next);
  return reply;
}

Reply ReferenceLedger::Answer(const Holds& query) const {
  if (!wallets_.contains(std::string(query.account))) return {.status = Status::kUnknownAccount};
  Reply reply{.listed = Listed::kHolds};
  for (const Record& record : history_) {
    if (record.op == "hold" && record.reply.ok() && record.closed_by.empty() &&
        record.reply.seq < query.before_seq.value_or(kMaxAmount) &&
        std::any_of(record.legs.begin(), record.legs.end(),
                    [&](const HeldLeg& leg) { return leg.from == query.account; })) {
      reply.holds.push_back({record.reply.seq, record.true_time, record.key, record.deadline(),
                             record.legs, record.memo});
    }
  }
  CutPage(reply.holds, query.limit, reply.next);
  return reply;
}

Reply ReferenceLedger::Answer(const Accounts& query) const {
  if (query.at_seq > last_seq()) return {.status = Status::kInvalid};
  Reply reply{.listed = Listed::kAccounts};
  for (const auto& [name, wallet] : WalletsAt(query.at_seq.value_or(last_seq()))) {
    if (!name.starts_with(query.prefix) || name <= query.after) continue;
    if (std::ssize(reply.accounts) == query.limit) {
      reply.next_account = reply.accounts.back().account;
      break;
    }
    reply.accounts.push_back(StateOf(name, wallet));
  }
  return reply;
}

Reply ReferenceLedger::Answer(const Totals& query) const {
  if (query.at_seq > last_seq()) return {.status = Status::kInvalid};
  const Seq seq = query.at_seq.value_or(last_seq());
  std::map<std::string, AssetTotals> totals;
  for (const auto& [name, wallet] : WalletsAt(seq)) {
    totals[wallet.asset].asset = wallet.asset;
    totals[wallet.asset].balance += wallet.balance;
  }
  for (const Record& record : history_) {
    if (record.reply.seq > seq || !record.reply.ok() || record.op == "hold" ||
        record.op == "release" || record.op == "expire") {
      continue;
    }
    for (const HeldLeg& leg : record.legs) {
      if (leg.from == kOutside) totals[wallets_.at(leg.to).asset].entered += leg.amount;
      if (leg.to == kOutside) totals[wallets_.at(leg.from).asset].left += leg.amount;
    }
  }
  Reply reply{.listed = Listed::kAssets};
  for (const auto& [asset, one] : totals) reply.assets.push_back(one);
  return reply;
}

}  // namespace hotledger
