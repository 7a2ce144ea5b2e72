#include "engine/books/rules.h"

#include <algorithm>
#include <optional>
#include <string>

namespace hotledger {
namespace {

constexpr int64_t kUsualPriority = 50;

[[gnu::noinline]] void MakeGrant(const Credit& credit, Party to, Draft& draft) {
  Entry& entry = draft.entry();
  GrantRank rank{entry.seq, credit.priority.value_or(kUsualPriority), credit.expires_at};
  if (credit.ttl_ms) rank.deadline = entry.time + std::chrono::milliseconds(*credit.ttl_ms);
  if (rank.HasExpiredBy(entry.time)) return draft.Refuse(Status::kGrantExpired);
  if (!draft.AddLeg(kOutsideParty, to, credit.amount, kPayment)) return;
  const AccountGrants* const others = draft.AccountOf(to).grants;
  if (others != nullptr && others->size() >= kMaxGrantsOfAccount) {
    return draft.RefuseLeg(Status::kLimitExceeded, 0, Limit::kGrants);
  }
  const Atomic* const group = draft.context().group;
  std::string label(credit.key.empty() && group != nullptr ? group->key : credit.key);
  label += '\0';
  label += MergeTags(group != nullptr ? group->tags : Tags(), credit.tags);
  draft.grants().Add(to, rank, {.remaining = credit.amount, .label = InlineString(label)});
}

// Lowers the account's usage by what it got back, if the original ran in its present window.
void RestoreUsage(Party party, Amount amount, Draft& draft) {
  const Controls* const controls = draft.AccountOf(party).controls;
  if (controls == nullptr || !controls->HasUsageAt(draft.entry().time)) return;
  const Entry& original = *draft.original().entry;
  const Time ran_at = CorrectedTime(*draft.context().books.rewinds(), original.seq, original.time);
  if (WindowEnd(controls->settings, ran_at) != controls->window_ends) return;
  Amount& spent = draft.entry().posting(party).window_spent;
  spent = std::max<Amount>(spent - amount, 0);
}

}  // namespace

void Rule(const Credit& credit, Draft& draft) {
  const Party to = draft.Name(credit.account);
  if (credit.expected_version && !draft.CheckVersion(to, credit.expected_version)) return;
  if (IsGrant(credit)) return MakeGrant(credit, to, draft);
  draft.AddLeg(kOutsideParty, to, credit.amount, kPayment);
}

void Rule(const Deduct& deduct, Draft& draft) {
  const Party from = draft.Name(deduct.account);
  if (deduct.expected_version && !draft.CheckVersion(from, deduct.expected_version)) return;
  Amount amount = deduct.amount;
  Terms terms = kPayment.ForcedIf(deduct.force);
  if (deduct.up_to && from != kUnknownParty) {
    const Amount available = draft.entry().posting(from).available();
    if (available > 0) amount = std::min(amount, available);
    // Even by force, `up_to` takes only what is there.
    if (available <= 0 && deduct.force) terms = kReturn;
  }
  draft.AddLeg(from, kOutsideParty, amount, terms);
}

void Rule(const Transfer& transfer, Draft& draft) {
  draft.AddLegs(transfer.legs, kPayment.ForcedIf(transfer.force));
}

template void Decide(const Credit&, const Context&, Entry&);
template void Decide(const Deduct&, const Context&, Entry&);
template void Decide(const Transfer&, const Context&, Entry&);

void Rule(const Cancel& /*cancel*/, Draft& draft) { draft.Refuse(Status::kCancelled); }
void Rule(const Adopt& /*adopt*/, Draft& draft) { draft.Refuse(Status::kAdopted); }

void Rule(const SetClock& /*set*/, Draft& draft) {
  if (const Rewind* const rewind = draft.context().rewind) draft.entry().rewind = *rewind;
}

void Rule(const Configure& configure, Draft& draft) {
  const Party party = draft.Name(configure.account);
  if (!draft.CheckVersion(party, configure.expected_version)) return;
  Posting& posting = draft.entry().posting(party);
  const Settings before = draft.AccountOf(party).settings();
  const Settings after = Configured(before, configure);
  posting.overdraft = after.overdraft;
  if (!CountsUsage(after) || !HaveSameWindows(before, after)) {
    posting.window_spent = 0;
    posting.window_commands = 0;
  }
  draft.MarkIfLow(posting, after);
}

void Rule(const Refund& refund, Draft& draft) {
  const Original& of = draft.original();
  Entry& entry = draft.entry();
  if (of.entry == nullptr || !IsRefundable(*of.entry)) return draft.Refuse(Status::kNotRefundable);
  draft.Follow();
  if (!draft.CheckLegCount(refund.amounts)) return;

  bool any = false;
  for (size_t leg = 0; leg < entry.moves.size(); ++leg) {
    Move& move = entry.moves[leg];
    const Amount remains = Refundable(of, leg, draft.context().books);
    const Amount amount = refund.amounts.empty() ? remains : refund.amounts[leg];
    entry.refunded.push_back((of.last_sequel != nullptr ? of.last_sequel->refunded[leg] : 0) +
                             amount);
    move = {.from = move.to, .to = move.from, .amount = amount};
    if (amount > remains) return draft.RefuseLeg(Status::kRefundExceeds, leg);
    any = any || amount > 0;
  }
  if (!any) return draft.Refuse(Status::kRefundExceeds);
  entry.sequel = of.last_sequel != nullptr ? of.last_sequel->sequel + 1 : 1;

  const GrantRank* const grant = GrantMadeBy(*of.entry);
  const std::vector<Piece> drawn = PiecesOf(*of.entry);
  for (size_t leg = entry.moves.size(); leg-- > 0;) {
    const auto [from, to, amount] = entry.moves[leg];
    const Amount of_grant = grant != nullptr ? draft.grants().TakeFrom(from, *grant, amount) : 0;
    if (!draft.RunLeg(leg, kReturn.ForcedIf(refund.force), of_grant)) return;
    if (to == kOutsideParty) continue;
    const Amount still_spent = of.entry->moves[leg].amount - entry.refunded[leg];
    if (!drawn.empty())
      draft.grants().GiveBack(to, SliceOf(drawn, leg, still_spent, still_spent + amount));
    if (refund.restore_usage) RestoreUsage(to, amount, draft);
  }
}

void LinkRefused(const AccountTable& accounts, const Entry* original, Entry& entry) {
  List<RefusalLink>& links = entry.refused;
  if (original != nullptr) {
    for (const Posting& posting : original->postings) links.push_back({posting.account});
  }
  for (RefusalLink& link : links) link.back = entry.seq - accounts[link.account].last_refusal();
  if (links.size() < 2) return;
  std::sort(links.begin(), links.end(),
            [](const RefusalLink& a, const RefusalLink& b) { return a.account < b.account; });
  links.erase(std::unique(links.begin(), links.end()), links.end());
}

const GrantFunds* MakeStandInForGrant(const AccountTable& accounts, AccountId account,
                                      const GrantRank& rank, Entry& stand_in) {
  stand_in.postings = {{.account = account}};
  stand_in.grants = {{.party = 1, .rank = rank}};
  return FindOpenGrant(accounts[account], rank);
}

void Rule(const ExpireGrant& /*expire*/, Draft& draft) {
  const Entry& stand_in = *draft.original().entry;
  const GrantRank& rank = stand_in.grants.front().rank;
  Entry& entry = draft.entry();
  const Party party = draft.AddPosting(stand_in.postings.front().account);
  entry.inherited_tags = FindOpenGrant(draft.AccountOf(party), rank)->tags();
  entry.original = rank.seq;
  const Amount amount = draft.grants().Expire(party, rank);
  entry.moves.push_back({party, kOutsideParty, amount});
  entry.posting(party).balance -= amount;
}

}  // namespace hotledger
