#include "engine/queries/present.h"

#include <algorithm>
#include <limits>

namespace hotledger {

namespace {

constexpr size_t kListedGrants = 100;

}  // namespace

std::optional<int64_t> ScaleOf(const Books& books, std::string_view asset) {
  const AssetScale* const defined = books.FindScale(asset);
  return defined != nullptr ? std::optional(defined->scale) : std::nullopt;
}

AccountState ListedState(const Books& books, AccountId id) {
  const Account& account = books.accounts()[id];
  const std::string& asset = books.assets()[account.asset].name;
  return {.account = std::string(account.name()),
          .balance = account.balance,
          .available = account.balance - account.held + account.overdraft(),
          .version = account.version,
          .asset = asset,
          .held = account.held,
          .scale = ScaleOf(books, asset)};
}

AccountState FullState(const Books& books, AccountId id, Time now, bool all_grants) {
  const Account& account = books.accounts()[id];
  AccountState state = ListedState(books, id);
  state.settings = account.settings();
  if (CountsUsage(*state.settings)) {
    const bool used = account.controls->HasUsageAt(now);
    state.window_spent = used ? account.controls->window_spent : 0;
    state.window_commands = used ? account.controls->window_commands : 0;
    state.window_ends = used ? account.controls->window_ends : WindowEnd(*state.settings, now);
  }
  if (account.grants == nullptr) return state;
  account.grants->ForEach([&](const GrantRank& rank, const GrantFunds& funds) {
    state.grants.push_back({std::string(funds.key()), funds.remaining, funds.held, rank.priority,
                            rank.deadline, all_grants ? std::optional(rank.seq) : std::nullopt});
    return all_grants || state.grants.size() < kListedGrants;
  });
  return state;
}

Reply ReadHolds(const Books& books, AccountId account, const Holds& query) {
  Reply reply{.listed = Listed::kHolds};
  const auto limit = static_cast<size_t>(query.limit);
  const Seq before_seq = query.before_seq.value_or(std::numeric_limits<Seq>::max());
  // The ledger waits while this is built, so a page of large holds ends early.
  constexpr size_t kPageLegs = 30'000;
  size_t legs = 0;
  Entry entry;
  Hold hold;
  for (const Seq seq : books.holds().DrawingOn(account, before_seq, limit + 1)) {
    if (reply.holds.size() == limit || legs >= kPageLegs) {
      reply.next = reply.holds.back().seq;
      break;
    }
    const Time deadline = books.holds().Get(seq, entry).value();
    INVARIANT(DecodeCommand(entry.command, hold));
    legs += hold.legs.size();
    OpenHold& listed = reply.holds.emplace_back(OpenHold{.seq = seq,
                                                         .time = entry.time,
                                                         .key = std::string(hold.key),
                                                         .deadline = deadline,
                                                         .memo = std::string(hold.memo)});
    for (const Leg& leg : hold.legs) {
      listed.legs.push_back({std::string(leg.from), std::string(leg.to),
                             books.holds().Reserved(entry, listed.legs.size())});
    }
  }
  return reply;
}

AssetTotals TotalsOf(const Books& books, std::string_view asset, const Turnover& turnover) {
  return {std::string(asset), turnover.entered - turnover.left, turnover.entered, turnover.left,
          ScaleOf(books, asset)};
}

Reply ReadTotals(const Books& books, const Totals& query) {
  Reply reply{.listed = Listed::kAssets};
  const auto& ids = books.asset_ids();
  reply.assets.reserve(std::min(ids.size(), static_cast<size_t>(query.limit)));
  for (auto at = ids.upper_bound(std::string_view(query.after)); at != ids.end(); ++at) {
    if (std::ssize(reply.assets) == query.limit) {
      reply.next_account = reply.assets.back().asset;
      break;
    }
    reply.assets.push_back(TotalsOf(books, at->first, books.TurnoverOf(at->second)));
  }
  return reply;
}

Reply ReadAsset(const Books& books, std::string_view asset) {
  const auto found = books.asset_ids().find(asset);
  const Turnover turnover =
      found != books.asset_ids().end() ? books.TurnoverOf(found->second) : Turnover{};
  return {.listed = Listed::kAssets, .assets = {TotalsOf(books, asset, turnover)}};
}

bool NeedsScanForState(const Original& fate) {
  return fate.entry != nullptr && fate.entry->author.kind == Author::Kind::kUnrecorded &&
         fate.entry->ok() && fate.entry->effect() == Effect::kPlacesHold && !fate.open &&
         fate.last_sequel == nullptr;
}

void DescribeFate(const Original& fate, const Books& books, Reply& reply) {
  if (fate.entry == nullptr || !fate.entry->ok()) return;
  const Entry& entry = *fate.entry;
  if (entry.effect() == Effect::kPlacesHold && !fate.open) {
    return DescribeClosedHold(
        entry, fate.last_sequel != nullptr ? fate.last_sequel->op() : kOp<Capture>, reply);
  }
  if (fate.open) reply.state = "open";
  for (size_t leg = 0; (fate.open || IsRefundable(entry)) && leg < entry.moves.size(); ++leg) {
    reply.remaining.push_back(fate.open ? books.holds().Reserved(entry, leg)
                                        : Refundable(fate, leg, books));
  }
}

void DescribeClosedHold(const Entry& hold, Op closer, Reply& reply) {
  reply.state = closer == kOp<Capture>   ? "captured"
                : closer == kOp<Release> ? "released"
                                         : "expired";
  reply.remaining.resize(hold.moves.size());
}

}  // namespace hotledger
