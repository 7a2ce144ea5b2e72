#include "engine/queries/present.h"

#include <algorithm>
#include <limits>

namespace hotledger {

AccountState ListedState(const Books& books, AccountId id) {
  const Account& account = books.accounts()[id];
  return {.account = std::string(account.name()),
          .balance = account.balance,
          .available = account.balance - account.held + account.overdraft(),
          .version = account.version,
          .asset = books.assets()[account.asset].name,
          .held = account.held};
}

AccountState FullState(const Books& books, AccountId id, Time now) {
  const Account& account = books.accounts()[id];
  AccountState state = ListedState(books, id);
  state.settings = account.settings();
  if (CountsUsage(*state.settings)) {
    const bool used = HasUsageAt(*account.controls, now);
    state.window_spent = used ? account.controls->window_spent : 0;
    state.window_commands = used ? account.controls->window_commands : 0;
    state.window_ends = WindowEnd(*state.settings, now);
  }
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
      listed.legs.push_back({std::string(leg.from), std::string(leg.to), leg.amount});
    }
  }
  return reply;
}

Reply ReadTotals(std::span<const Asset> assets, std::span<const Turnover> turnovers, Seq seq) {
  Reply reply{.listed = Listed::kAssets};
  for (size_t id = 0; id < assets.size() && assets[id].first_seq <= seq; ++id) {
    const Turnover turnover = id < turnovers.size() ? turnovers[id] : Turnover{};
    reply.assets.push_back(
        {assets[id].name, turnover.entered - turnover.left, turnover.entered, turnover.left});
  }
  std::sort(reply.assets.begin(), reply.assets.end(),
            [](const AssetTotals& a, const AssetTotals& b) { return a.asset < b.asset; });
  return reply;
}

}  // namespace hotledger
