// The reads of ReferenceLedger.

#include <algorithm>

#include "tests/support/reference_ledger.h"

namespace hotledger {
namespace {

template <class Item>
void CutPage(std::vector<Item>& items, int64_t limit, std::optional<Seq>& next) {
  if (std::ssize(items) <= limit) return;
  items.resize(static_cast<size_t>(limit));
  next = items.back().seq;
}

template <class Query>
bool IsInPeriod(Time time, const Query& query) {
  return (!query.since || time >= *query.since) && (!query.until || time < *query.until);
}

}  // namespace

std::map<std::string, const reference::Wallet*> ReferenceLedger::WalletsAt(Seq seq) const {
  std::map<std::string, const Wallet*> wallets;
  for (seq = EndOfGroup(seq); seq > 0; --seq) {
    for (const auto& [name, wallet] : At(seq).after) wallets.try_emplace(name, &wallet);
  }
  return wallets;
}

std::string ReferenceLedger::KeyShownFor(const Record& record) const {
  if (record.op == "expire") return KeyShownFor(At(record.original));
  return record.key.empty() && record.group != 0 ? At(record.group).key : record.key;
}

std::optional<int64_t> ReferenceLedger::ScaleOf(const std::string& asset) const {
  const auto found = present_.scales.find(asset);
  if (found == present_.scales.end()) return std::nullopt;
  return found->second->scale->second;
}

AccountState ReferenceLedger::StateOf(const std::string& name, const Wallet& wallet) const {
  return {.account = name,
          .balance = wallet.Balance(),
          .available = wallet.Available(),
          .version = wallet.version,
          .asset = wallet.asset,
          .held = wallet.held,
          .scale = ScaleOf(wallet.asset)};
}

Reply ReferenceLedger::Answer(const Balance& query) const {
  if (query.at_seq > last_seq()) return {.status = Status::kInvalid};
  const std::string name(query.account);
  const bool present = !query.at_seq && !query.at_time;
  const auto wallets =
      present ? present_.wallets : WalletsAt(query.at_time ? SeqAt(*query.at_time) : *query.at_seq);
  if (!wallets.contains(name)) return {.status = Status::kUnknownAccount};
  Reply reply{.accounts = {StateOf(name, *wallets.at(name))}, .listed = Listed::kAccounts};
  if (!present) return reply;
  const Wallet wallet = WalletNow(name);
  AccountState& state = reply.accounts.front();
  state.settings = wallet.settings;
  if (wallet.HasWindow()) {
    state.window_spent = wallet.spent;
    state.window_commands = wallet.commands;
    state.window_ends = reference::EndOfWindow(wallet.settings, now_);
  }
  for (const reference::Grant& grant : wallet.grants) {
    if (grant.remaining() == 0 || state.grants.size() == 100) continue;
    state.grants.push_back(
        {KeyShownFor(At(grant.seq)), grant.remaining(), grant.pinned, grant.priority,
         grant.deadline != Time::max() ? std::optional(grant.deadline) : std::nullopt});
  }
  return reply;
}

Reply ReferenceLedger::Answer(const Lookup& query) const {
  const Record* const record = Find(query.key);
  if (record == nullptr) return {.status = Status::kNotFound};
  Reply reply{.command = {record->command}, .reply = std::make_shared<Reply>(record->reply)};
  const bool open = present_.open_holds.contains(record->seq());
  if (record->seq() <= base_seq && !open) return reply;
  if (record->op == "hold" && record->hold) {
    const reference::HoldState& hold = *Latest(*record).hold;
    reply.state = hold.state;
    for (const Parts& leg : hold.reserved)
      reply.remaining.push_back(open ? reference::Sum(leg) : 0);
  }
  for (size_t leg = 0; record->IsRefundable() && leg < record->legs.size(); ++leg)
    reply.remaining.push_back(RefundableOf(*record, leg));
  return reply;
}

StatementLine ReferenceLedger::LineOf(const Record& record, const std::string& name,
                                      const Wallet& before) const {
  const bool refused = !record.reply.ok();
  const Wallet& after = refused ? before : record.after.at(name);
  const Record& group = record.group != 0 ? At(record.group) : record;
  StatementLine line{record.seq(),
                     TrueTime(record.seq()),
                     record.op,
                     KeyShownFor(record),
                     after.Balance() - before.Balance(),
                     after.Balance(),
                     after.version,
                     record.memo.empty() ? group.memo : record.memo,
                     record.sender.token,
                     record.happened_at ? record.happened_at : group.happened_at};
  for (const auto& [tag, value] : record.tags) line.tags.push_back({tag, value});
  if (!refused && after.lapsed > 0) line.lapsed = after.lapsed;
  if (record.group != 0) line.group = record.group;
  line.held_change = after.held - before.held;
  for (const HeldLeg& leg : refused ? record.wanted : record.legs) {
    const std::string& other = leg.from == name ? leg.to : leg.from;
    if ((leg.from == name || leg.to == name) &&
        (refused || leg.amount > 0 || !record.MovesMoney()) &&
        std::ranges::count(line.counterparties, other) == 0)
      line.counterparties.push_back(other);
  }
  if (!refused) return line;
  line.status = record.reply.status;
  line.account = record.reply.account;
  line.limit = record.reply.limit;
  line.available = record.reply.available;
  return line;
}

Reply ReferenceLedger::Answer(const Statement& query) const {
  const std::string name(query.account);
  if (!present_.wallets.contains(name)) return {.status = Status::kUnknownAccount};
  Reply reply{.listed = Listed::kLines};
  const Wallet* wallet = present_.wallets.at(name);
  // One line more than the page takes shows that there is another page.
  for (Seq seq = last_seq();
       (wallet->version > 0 || seq > wallet->seq) && std::ssize(reply.lines) <= query.limit;
       --seq) {
    if (seq == wallet->seq) {
      wallet = &At(wallet->previous).after.at(name);
    } else if (!query.refusals || !At(seq).refused_for.contains(name)) {
      continue;
    }
    if ((!query.before_seq || seq < query.before_seq) && IsInPeriod(TrueTime(seq), query))
      reply.lines.push_back(LineOf(At(seq), name, *wallet));
  }
  CutPage(reply.lines, query.limit, reply.next);
  return reply;
}

Reply ReferenceLedger::Answer(const Sums& query) const {
  const std::string name(query.account);
  if (!present_.wallets.contains(name)) return {.status = Status::kUnknownAccount};
  const std::string by(query.by);
  std::map<std::string, SumGroup> groups;
  if (by.empty()) groups[""];
  for (const auto& record : history_) {
    if (!record->after.contains(name) || !IsInPeriod(TrueTime(record->seq()), query)) continue;
    std::string label;
    if (by == "day") {
      label = absl::FormatCivilTime(
          reference::LocalDay(std::string(query.zone.value_or("")), TrueTime(record->seq())));
    } else if (by.starts_with("tag:") && record->tags.contains(by.substr(4))) {
      label = record->tags.at(by.substr(4));
    }
    const auto with = [&](std::string_view other) -> SumGroup& {
      return groups[by == "counterparty" ? std::string(other) : label];
    };
    with(kOutside).out += record->after.at(name).lapsed;
    if (!record->MovesMoney()) continue;
    const bool refund = record->op == "refund";
    for (const auto& [from, to, amount] : record->legs) {
      if (to == name) refund ? with(from).out -= amount : with(from).in += amount;
      if (from == name) refund ? with(to).in -= amount : with(to).out += amount;
    }
  }
  Reply reply{.listed = Listed::kGroups};
  for (const auto& [group, sums] : groups) {
    if (by.empty() || sums.in != 0 || sums.out != 0)
      reply.groups.push_back({group, sums.in, sums.out});
  }
  if (by != "day") {
    std::ranges::stable_sort(reply.groups, std::greater(),
                             [](const SumGroup& one) { return one.in + one.out; });
  }
  reply.more = std::ssize(reply.groups) > query.limit;
  if (reply.more) reply.groups.resize(static_cast<size_t>(query.limit));
  return reply;
}

Reply ReferenceLedger::Answer(const Holds& query) const {
  const std::string name(query.account);
  if (!present_.wallets.contains(name)) return {.status = Status::kUnknownAccount};
  Reply reply{.listed = Listed::kHolds};
  for (const auto& [seq, hold] : present_.open_holds) {
    Legs legs = At(seq).legs;
    if (seq >= query.before_seq.value_or(kMaxAmount) ||
        std::ranges::find(legs, name, &HeldLeg::from) == legs.end())
      continue;
    for (size_t leg = 0; leg < legs.size(); ++leg)
      legs[leg].amount = reference::Sum(hold->reserved[leg]);
    reply.holds.insert(reply.holds.begin(),
                       {seq, TrueTime(seq), At(seq).key, DeadlineOf(*hold), legs, At(seq).memo});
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
    reply.accounts.push_back(StateOf(name, *wallet));
  }
  return reply;
}

// The balances come from the accounts, and the rest from the legs.
std::map<std::string, AssetTotals> ReferenceLedger::TotalsAt(Seq seq) const {
  std::map<std::string, AssetTotals> totals;
  for (const auto& [name, wallet] : WalletsAt(seq)) {
    totals.try_emplace(wallet->asset, AssetTotals{wallet->asset, 0, 0, 0, ScaleOf(wallet->asset)})
        .first->second.balance += wallet->Balance();
  }
  for (seq = EndOfGroup(seq); seq > 0; --seq) {
    const Record& record = At(seq);
    for (const auto& [name, wallet] : record.after) totals[wallet.asset].left += wallet.lapsed;
    if (!record.MovesMoney()) continue;
    for (const HeldLeg& leg : record.legs) {
      if (leg.from == kOutside) totals[record.after.at(leg.to).asset].entered += leg.amount;
      if (leg.to == kOutside) totals[record.after.at(leg.from).asset].left += leg.amount;
    }
  }
  return totals;
}

Reply ReferenceLedger::Answer(const Totals& query) const {
  if (query.at_seq > last_seq()) return {.status = Status::kInvalid};
  Reply reply{.listed = Listed::kAssets};
  const Seq seq = query.at_time ? SeqAt(*query.at_time) : query.at_seq.value_or(last_seq());
  std::map<std::string, AssetTotals> all;
  if (query.prefix.empty()) all = TotalsAt(seq);
  for (const auto& [name, wallet] : WalletsAt(seq)) {
    if (query.prefix.empty() || !name.starts_with(query.prefix)) continue;
    const AssetTotals none{.asset = wallet->asset, .scale = ScaleOf(wallet->asset), .scoped = true};
    all.try_emplace(wallet->asset, none).first->second.balance += wallet->Balance();
  }
  for (const auto& [asset, totals] : all) {
    if (asset <= query.after) continue;
    if (std::ssize(reply.assets) == query.limit) {
      reply.next_account = reply.assets.back().asset;
      break;
    }
    reply.assets.push_back(totals);
  }
  return reply;
}

Reply ReferenceLedger::Answer(const AssetInfo& query) const {
  AssetTotals totals = TotalsAt(last_seq())[std::string(query.asset)];
  totals.asset = query.asset;
  totals.scale = ScaleOf(totals.asset);
  return {.listed = Listed::kAssets, .assets = {totals}};
}

}  // namespace hotledger
