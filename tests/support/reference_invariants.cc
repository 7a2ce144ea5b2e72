#include "tests/support/reference_invariants.h"

namespace hotledger {
namespace {

std::string_view BrokenForAccount(const reference::Record& record, const std::string& name,
                                  const reference::Wallet& before) {
  const reference::Wallet& after = record.after.at(name);
  absl::int128 balance = before.Balance() - after.lapsed;
  for (const HeldLeg& leg : record.legs) {
    if (record.MovesMoney() && leg.from == name) balance -= leg.amount;
    if (record.MovesMoney() && leg.to == name) balance += leg.amount;
  }
  if (balance != after.Balance()) return "money was made or lost";
  if (balance < -kMaxAmount || balance > kMaxAmount) return "a balance is out of range";

  Amount pinned = 0;
  for (const reference::Grant& grant : after.grants) {
    pinned += grant.pinned;
    if (grant.free < 0 || grant.pinned < 0) return "a grant is overdrawn";
    if (grant.deadline > record.reply.time) {
      if (grant.free > 0 && after.plain < 0) return "a grant has left a debt unpaid";
      continue;
    }
    const reference::Grant& was = *before.FindGrant(grant.seq);
    if (grant.free > was.free || grant.pinned > was.pinned) return "an expired grant has grown";
    const Amount spent = was.remaining() + was.lapsed - grant.remaining() - grant.lapsed;
    if (spent > (record.op == "capture" ? was.pinned - grant.pinned : 0))
      return "expired credit was spent";
  }
  return pinned > after.held ? "more is pinned than is held" : "";
}

}  // namespace

std::string_view BrokenInvariant(const ReferenceLedger& ledger, Seq seq) {
  const reference::Record& record = ledger.At(seq);
  for (const auto& [name, wallet] : record.after) {
    if (wallet.previous == 0) continue;
    const std::string_view broken =
        BrokenForAccount(record, name, ledger.At(wallet.previous).after.at(name));
    if (!broken.empty()) return broken;
  }
  for (Seq earlier = 1; !record.key.empty() && record.happened_at && earlier < seq; ++earlier) {
    if (ledger.At(earlier).command == record.command) return "a command with happened_at ran twice";
  }
  for (Seq earlier = 1; !record.key.empty() && earlier < seq; ++earlier) {
    if (ledger.At(earlier).kept && ledger.At(earlier).key == record.key)
      return "a kept key was used again";
  }
  return "";
}

}  // namespace hotledger
