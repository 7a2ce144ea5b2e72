#include "engine/books/rules.h"

#include <algorithm>
#include <optional>

#include "engine/books/draft.h"

namespace hotledger {

bool IsRefundable(const Entry& entry) {
  return entry.ok() && entry.moves_money() && entry.effect() != Effect::kRefunds;
}

void Decide(const Open& /*open*/, const AccountTable& accounts, Entry& entry) {
  const Draft nothing_to_check(accounts, entry);
}

[[gnu::flatten]] void Decide(const Credit& credit, const AccountTable& accounts, Entry& entry) {
  Draft draft(accounts, entry);
  const Party to = draft.Name(credit.account);
  if (credit.expected_version && !draft.CheckVersion(to, credit.expected_version)) return;
  draft.AddLeg(kOutsideParty, to, credit.amount, kPayment);
}

[[gnu::flatten]] void Decide(const Deduct& deduct, const AccountTable& accounts, Entry& entry) {
  Draft draft(accounts, entry);
  const Party from = draft.Name(deduct.account);
  if (deduct.expected_version && !draft.CheckVersion(from, deduct.expected_version)) return;
  Amount amount = deduct.amount;
  if (deduct.up_to && from != kUnknownParty && entry.posting(from).available() > 0) {
    amount = std::min(amount, entry.posting(from).available());
  }
  draft.AddLeg(from, kOutsideParty, amount, kPayment);
}

[[gnu::flatten]] void Decide(const Transfer& transfer, const AccountTable& accounts, Entry& entry) {
  Draft(accounts, entry).AddLegs(transfer.legs, kPayment);
}

void Decide(const Hold& hold, const AccountTable& accounts, Entry& entry) {
  Draft(accounts, entry).AddLegs(hold.legs, kReservation);
}

void Decide(const Cancel& /*cancel*/, const AccountTable& accounts, Entry& entry) {
  Draft(accounts, entry).Refuse(Status::kCancelled);
}

void Decide(const Adopt& /*adopt*/, const AccountTable& accounts, Entry& entry) {
  Draft(accounts, entry).Refuse(Status::kAdopted);
}

void Decide(const Retain& /*retain*/, const AccountTable& accounts, Entry& entry) {
  const Draft nothing_to_check(accounts, entry);
}

void Decide(const Configure& configure, const AccountTable& accounts, Entry& entry) {
  Draft draft(accounts, entry);
  const Party party = draft.Name(configure.account);
  if (!draft.CheckVersion(party, configure.expected_version)) return;
  Posting& posting = entry.posting(party);
  const Settings before = accounts[posting.account].settings();
  const Settings after = Configured(before, configure);
  posting.overdraft = after.overdraft;
  if (!CountsUsage(after) || after.window_ms != before.window_ms ||
      after.window_offset_ms != before.window_offset_ms) {
    posting.window_spent = 0;
    posting.window_commands = 0;
  }
}

void Decide(const AdvanceClock& /*advance*/, const AccountTable& accounts, Entry& entry) {
  const Draft nothing_to_check(accounts, entry);
}

void Decide(const SetClock& /*set*/, const std::optional<Rewind>& rewind,
            const AccountTable& accounts, Entry& entry) {
  const Draft nothing_to_check(accounts, entry);
  entry.rewind = rewind;
}

void Decide(const Capture& capture, const Original& hold, const AccountTable& accounts,
            Entry& entry) {
  Draft draft(accounts, entry);
  if (!draft.CloseHold(hold) || !draft.CheckLegCount(capture.amounts)) return;
  bool excess = false;
  for (size_t leg = 0; leg < capture.amounts.size(); ++leg) {
    if (capture.amounts[leg] > entry.moves[leg].amount) {
      if (!capture.allow_excess) return draft.RefuseLeg(Status::kCaptureExceeds, leg);
      excess = true;
    }
    entry.moves[leg].amount = capture.amounts[leg];
  }
  for (size_t leg = 0; leg < entry.moves.size(); ++leg) {
    if (!draft.RunLeg(leg, excess ? kExcessCapture : kCoveredCapture)) return;
  }
}

void Decide(const Release& /*release*/, const Original& hold, const AccountTable& accounts,
            Entry& entry) {
  Draft(accounts, entry).CloseHold(hold);
}

void Decide(const Expire& /*expire*/, const Original& hold, const AccountTable& accounts,
            Entry& entry) {
  if (Draft(accounts, entry).CloseHold(hold)) entry.sequel = 1;
}

void Decide(const Refund& refund, const Original& of, const AccountTable& accounts, Entry& entry) {
  Draft draft(accounts, entry);
  if (of.entry == nullptr || !IsRefundable(*of.entry)) return draft.Refuse(Status::kNotRefundable);
  draft.Follow(*of.entry);
  if (!draft.CheckLegCount(refund.amounts)) return;

  bool any = false;
  for (size_t leg = 0; leg < entry.moves.size(); ++leg) {
    Move& move = entry.moves[leg];
    const Amount remains = Unrefunded(of, leg);
    const Amount amount = refund.amounts.empty() ? remains : refund.amounts[leg];
    entry.refunded.push_back(move.amount - remains + amount);
    move = {.from = move.to, .to = move.from, .amount = amount};
    if (amount > remains) return draft.RefuseLeg(Status::kRefundExceeds, leg);
    any = any || amount > 0;
  }
  if (!any) return draft.Refuse(Status::kRefundExceeds);
  entry.sequel = of.last_sequel != nullptr ? of.last_sequel->sequel + 1 : 1;
  for (size_t leg = entry.moves.size(); leg-- > 0;) {
    if (!draft.RunLeg(leg, kReturn)) return;
  }
}

}  // namespace hotledger
