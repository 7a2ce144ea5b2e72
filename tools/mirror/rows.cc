#include "tools/mirror/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "absl/strings/str_replace.h"
#include "engine/format/command_codec.h"
#include "engine/format/feed_schema.h"
#include "engine/json/json_writer.h"

namespace hotledger {
namespace {

// A row without its account's name would make the mirror's balances silently wrong.
bool LacksAName(const FeedEntry& entry) {
  const auto* const open = std::get_if<Open>(&entry.command);
  return (open != nullptr && open->account.empty()) ||
         std::any_of(entry.legs.begin(), entry.legs.end(),
                     [](const Leg& leg) { return leg.from.empty() || leg.to.empty(); }) ||
         std::any_of(entry.accounts.begin(), entry.accounts.end(),
                     [](const FeedAccount& one) { return one.account.empty(); });
}

// Returns the empty cell for a time that some database can't hold. A caller chooses `happened_at`,
// and must not be able to stop the mirror with it.
std::string_view TimeCell(Time time, std::string& cell) {
  using std::chrono::year;
  if (time < std::chrono::sys_days(year(1000) / 1 / 1) ||
      time >= std::chrono::sys_days(year(10'000) / 1 / 1)) {
    return "";
  }
  cell = TimeText(time);
  cell[cell.find('T')] = ' ';
  cell.pop_back();
  return cell;
}

// PostgreSQL can't hold a NUL, in text or in jsonb. The command column keeps it, escaped.
std::string WithoutNul(std::string_view text) {
  return absl::StrReplaceAll({text.data(), text.size()}, {{{"\0", 1}, "\uFFFD"}});
}

std::string_view TagsCell(const Tags& tags, std::string& cell) {
  cell.clear();
  for (const Tag& tag : tags.Unpack()) {
    cell += cell.empty() ? '{' : ',';
    AppendJsonString(cell, tag.name);
    cell += ':';
    AppendJsonString(cell, WithoutNul(tag.value));
  }
  if (!cell.empty()) cell += '}';
  return cell;
}

}  // namespace

void GrantRow::AddTo(SqlCells& cells, Seq seq) const {
  std::string time;
  cells.Add(seq).Add(account).Add(key).Add(priority);
  cells.Add(expires_at ? TimeCell(*expires_at, time) : "").Add(remaining).Add(held).Add(last_seq);
}

void GrantRows::Add(const FeedEntry& entry) {
  for (const FeedAccount& owner : entry.accounts) {
    for (const FeedGrant& grant : owner.grants) {
      GrantRow& row = by_seq[grant.seq];
      row.account = owner.account;
      if (!grant.key.empty()) row.key = grant.key;
      row.priority = grant.priority;
      row.expires_at = grant.expires_at;
      row.remaining = grant.remaining;
      row.held = grant.held;
      row.last_seq = entry.seq;
    }
  }
}

absl::Status MirrorRows::Add(const FeedEntry& entry) {
  RETURN_IF_ERROR(AddStatesOf(entry));
  AddEntry(entry);
  AddLegs(entry);
  return absl::OkStatus();
}

void MirrorRows::AddEntry(const FeedEntry& entry) {
  const auto add_seq = [&](Seq seq) { seq != 0 ? entries_.Add(seq) : entries_.Add(""); };
  const CommandLabels labels =
      std::visit([](const auto& command) { return LabelsOfFields(command); }, entry.command);
  entries_.Add(entry.seq).Add(TimeCell(entry.time, scratch_));
  entries_.Add(OpName(OpOf(entry))).Add(StatusName(entry.status)).Add(labels.key);
  if (labels.memo.find('\0') == std::string_view::npos) {
    entries_.Add(labels.memo);
  } else {
    entries_.Add(WithoutNul(labels.memo));
  }
  add_seq(entry.original);
  scratch_.clear();
  AppendJson(scratch_, entry.command);
  entries_.Add(scratch_);
  entries_.Add(labels.happened_at ? TimeCell(*labels.happened_at, scratch_) : "");
  entries_.Add(entry.tags.empty() ? "" : TagsCell(entry.tags, scratch_));
  add_seq(entry.group);
  entries_.Add(entry.by);
}

void MirrorRows::AddLegs(const FeedEntry& entry) {
  // A lapse moves money but is no leg of the command, so it gets a row with a negative number.
  int64_t place = -std::count_if(entry.accounts.begin(), entry.accounts.end(),
                                 [](const FeedAccount& one) { return one.lapsed != 0; });
  for (const FeedAccount& one : entry.accounts) {
    if (one.lapsed == 0) continue;
    legs_.Add(entry.seq).Add(place++).Add(one.account).Add(kOutside).Add(one.lapsed);
    legs_.Add(LegEffectName(LegEffect::kMoved));
  }
  // An adjust's legs replace those of its hold, so a sum of what was reserved must leave them out.
  const Op op = OpOf(entry);
  const std::string_view effect = op == kOp<Adjust> ? "adjusted" : LegEffectName(LegEffectOf(op));
  for (const Leg& leg : entry.legs) {
    legs_.Add(entry.seq).Add(place++).Add(leg.from).Add(leg.to).Add(leg.amount).Add(effect);
  }
}

void MirrorRows::AddAccount(const AccountState& state, Seq seq) {
  const Amount held = state.held.value_or(0);
  accounts_[state.account] = {
      state.asset, state.balance, held, state.available - state.balance + held, state.version, seq};
}

absl::Status MirrorRows::AddStatesOf(const FeedEntry& entry) {
  if (LacksAName(entry)) {
    return absl::DataLossError(
        fmt::format("the ledger sent seq {} without the name of an account, so it was not used; "
                    "run this again, and upgrade the daemon if it is older than this program",
                    entry.seq));
  }
  if (const auto* open = std::get_if<Open>(&entry.command)) {
    accounts_[std::string(open->account)] = {.asset = std::string(open->asset), .seq = entry.seq};
  }
  for (const FeedAccount& one : entry.accounts) {
    Latest& latest = accounts_[absl::string_view(one.account.data(), one.account.size())];
    latest = {std::move(latest.asset), one.balance, one.held,
              one.overdraft(),         one.version, entry.seq};
  }
  grants_.Add(entry);
  return absl::OkStatus();
}

void MirrorRows::GetAccounts(SqlCells& opened, SqlCells& changed) const {
  // Sorting by name lets the server walk its primary key's index once.
  std::vector<const decltype(accounts_)::value_type*> sorted;
  sorted.reserve(accounts_.size());
  for (const auto& account : accounts_) sorted.push_back(&account);
  std::sort(sorted.begin(), sorted.end(), [](auto* a, auto* b) { return a->first < b->first; });
  for (const auto* account : sorted) {
    const auto& [asset, balance, held, overdraft, version, seq] = account->second;
    SqlCells& cells = asset.empty() ? changed : opened;
    cells.Add(account->first)
        .Add(asset)
        .Add(balance)
        .Add(held)
        .Add(overdraft)
        .Add(version)
        .Add(seq);
  }
}

}  // namespace hotledger
