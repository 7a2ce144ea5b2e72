#include "engine/books/rules.h"

#include <algorithm>
#include <optional>

namespace hotledger {
namespace {

constexpr Party kUnknownParty = -1;

// Which checks a leg meets, and what it does to the account that pays.
struct Terms {
  bool meets_freeze = false;
  bool meets_amount_limits = false;
  bool is_counted = false;  // Meets, and adds to, the count of legs in a window.
  bool needs_funds = false;
  bool is_spent = false;  // Adds to what was spent in a window.
  bool only_reserves = false;
};

constexpr Terms kPayment = {.meets_freeze = true,
                            .meets_amount_limits = true,
                            .is_counted = true,
                            .needs_funds = true,
                            .is_spent = true};
constexpr Terms kReservation = {.meets_freeze = true,
                                .meets_amount_limits = true,
                                .is_counted = true,
                                .needs_funds = true,
                                .only_reserves = true};
constexpr Terms kCoveredCapture = {.meets_freeze = true, .is_spent = true};
constexpr Terms kExcessCapture = {
    .meets_freeze = true, .meets_amount_limits = true, .needs_funds = true, .is_spent = true};
constexpr Terms kReturn = {.needs_funds = true};

// Usage stops just above the highest limit, where it already refuses everything.
int64_t AddUsage(int64_t used, int64_t more) { return std::min(used + more, kMaxAmount + 1); }

// An entry in the making. Its postings are working copies of the accounts that it names, so each
// leg sees the ones before it, and a refusal has nothing to undo.
class Draft {
 public:
  Draft(const AccountTable& accounts, Entry& entry) : accounts_(accounts), entry_(entry) {
    Reset(Status::kOk, std::nullopt);
  }

  void Refuse(Status status, std::optional<size_t> leg = std::nullopt) { Reset(status, leg); }

  Party Name(std::string_view name) {
    if (name == kOutside) return kOutsideParty;
    const AccountId id = accounts_.Find(name);
    if (id == kNoAccount) return kUnknownParty;
    const Party known = entry_.PartyOf(id);
    return known != kOutsideParty ? known : AddPosting(id);
  }

  // Names the accounts of `original` and copies its moves, so that its parties hold here too.
  void Follow(const Entry& original) {
    for (const Posting& posting : original.postings) AddPosting(posting.account);
    entry_.moves = original.moves;
    entry_.original = original.seq;
  }

  // Like the rest, returns false once it has refused.
  bool CheckVersion(Party party, std::optional<int64_t> expected) {
    Status status = Status::kOk;
    if (party == kUnknownParty) {
      status = Status::kUnknownAccount;
    } else if (expected && *expected != entry_.posting(party).version - 1) {
      status = Status::kVersionConflict;
    }
    if (status != Status::kOk) Refuse(status);
    return status == Status::kOk;
  }

  bool AddLeg(Party from, Party to, Amount amount, const Terms& terms) {
    entry_.moves.emplace_back() = {from, to, amount};
    return RunLeg(entry_.moves.size() - 1, terms);
  }

  void AddLegs(const List<Leg>& legs, const Terms& terms) {
    for (const Leg& leg : legs) {
      const Party from = Name(leg.from);
      if (!AddLeg(from, Name(leg.to), leg.amount, terms)) return;
    }
  }

  bool RunLeg(size_t leg, const Terms& terms) {
    const Move& move = entry_.moves[leg];
    if (move.amount == 0) return true;
    if (const Status status = Check(move, terms); status != Status::kOk) {
      Refuse(status, leg);
      return false;
    }
    if (move.from != kOutsideParty) Debit(entry_.posting(move.from), move.amount, terms);
    if (move.to != kOutsideParty && !terms.only_reserves) {
      entry_.posting(move.to).balance += move.amount;
    }
    return true;
  }

  // Frees all that `hold` reserved, if it is open.
  bool CloseHold(const Original& hold) {
    if (!hold.open) {
      const bool was_hold =
          hold.entry != nullptr && hold.entry->op() == kOp<Hold> && hold.entry->ok();
      Refuse(!was_hold                     ? Status::kUnknownHold
             : hold.last_sequel != nullptr ? Status::kHoldExpired
                                           : Status::kHoldClosed);
      return false;
    }
    Follow(*hold.entry);
    for (const Move& move : entry_.moves) entry_.posting(move.from).held -= move.amount;
    return true;
  }

  bool CheckLegCount(const List<Amount>& amounts) {
    if (amounts.empty() || amounts.size() == entry_.moves.size()) return true;
    Refuse(Status::kLegMismatch);
    return false;
  }

 private:
  void Reset(Status status, std::optional<size_t> leg) {
    entry_.status = status;
    entry_.leg = leg;
    // Unlike clear(), erase() keeps the memory for the next entry.
    entry_.moves.erase(entry_.moves.begin(), entry_.moves.end());
    entry_.postings.erase(entry_.postings.begin(), entry_.postings.end());
    if (!entry_.refunded.empty()) entry_.refunded.clear();
    entry_.original = 0;
    entry_.sequel = 0;
  }

  Party AddPosting(AccountId id) {
    const Account& account = accounts_[id];
    Posting& posting = entry_.postings.emplace_back();
    posting.account = id;
    posting.balance = account.balance;
    posting.version = account.version + 1;
    posting.back = entry_.seq - account.last_seq;
    posting.held = account.held;
    if (const Controls* const controls = account.controls) {
      const Settings& settings = controls->settings;
      posting.overdraft = settings.overdraft;
      if (CountsUsage(settings) &&
          WindowAt(settings, controls->counted_at) == WindowAt(settings, entry_.time)) {
        posting.window_spent = controls->window_spent;
        posting.window_legs = controls->window_legs;
      }
    }
    return std::ssize(entry_.postings);
  }

  // The order of the checks is part of the contract.
  Status Check(const Move& move, const Terms& terms) const {
    if (move.from == kUnknownParty || move.to == kUnknownParty) return Status::kUnknownAccount;
    const Posting* from = move.from != kOutsideParty ? &entry_.posting(move.from) : nullptr;
    const Posting* to = move.to != kOutsideParty ? &entry_.posting(move.to) : nullptr;
    if (from != nullptr && to != nullptr &&
        accounts_[from->account].asset != accounts_[to->account].asset) {
      return Status::kAssetMismatch;
    }
    if (terms.meets_freeze && (FreezeOf(from) != Frozen::kNone || FreezeOf(to) == Frozen::kAll)) {
      return Status::kFrozen;
    }
    if (from != nullptr && PassesLimit(*from, move.amount, terms)) return Status::kLimitExceeded;
    if (from != nullptr && terms.needs_funds && move.amount > from->available()) {
      return Status::kInsufficientFunds;
    }
    if (to != nullptr && to->balance + move.amount > kMaxAmount) return Status::kOverflow;
    return Status::kOk;
  }

  Frozen FreezeOf(const Posting* posting) const {
    const Controls* controls = posting != nullptr ? accounts_[posting->account].controls : nullptr;
    return controls != nullptr ? controls->settings.frozen : Frozen::kNone;
  }

  bool PassesLimit(const Posting& from, Amount amount, const Terms& terms) const {
    const Controls* const controls = accounts_[from.account].controls;
    if (controls == nullptr) return false;
    const Settings& limits = controls->settings;
    if (terms.is_counted && from.window_legs >= limits.window_count) return true;
    return terms.meets_amount_limits &&
           (amount > limits.max_debit ||
            from.window_spent + from.held + amount > limits.window_amount);
  }

  void Debit(Posting& from, Amount amount, const Terms& terms) {
    if (terms.only_reserves) {
      from.held += amount;
    } else {
      from.balance -= amount;
    }
    const Controls* const controls = accounts_[from.account].controls;
    if (controls == nullptr || !CountsUsage(controls->settings)) return;
    if (terms.is_spent) from.window_spent = AddUsage(from.window_spent, amount);
    if (terms.is_counted) from.window_legs = AddUsage(from.window_legs, 1);
  }

  const AccountTable& accounts_;
  Entry& entry_;
};

bool IsRefundable(const Entry& entry) {
  const Op op = entry.op();
  return entry.ok() &&
         (op == kOp<Credit> || op == kOp<Deduct> || op == kOp<Transfer> || op == kOp<Capture>);
}

}  // namespace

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
    posting.window_legs = 0;
  }
}

void Decide(const Capture& capture, const Original& hold, const AccountTable& accounts,
            Entry& entry) {
  Draft draft(accounts, entry);
  if (!draft.CloseHold(hold) || !draft.CheckLegCount(capture.amounts)) return;
  bool excess = false;
  for (size_t leg = 0; leg < capture.amounts.size(); ++leg) {
    if (capture.amounts[leg] > entry.moves[leg].amount) {
      if (!capture.allow_excess) return draft.Refuse(Status::kCaptureExceeds, leg);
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
    const Amount returned = of.last_sequel != nullptr ? of.last_sequel->refunded[leg] : 0;
    const Amount remains = move.amount - returned;
    const Amount amount = refund.amounts.empty() ? remains : refund.amounts[leg];
    if (amount > remains) return draft.Refuse(Status::kRefundExceeds, leg);
    move = {.from = move.to, .to = move.from, .amount = amount};
    entry.refunded.push_back(returned + amount);
    any = any || amount > 0;
  }
  if (!any) return draft.Refuse(Status::kRefundExceeds);
  entry.sequel = of.last_sequel != nullptr ? of.last_sequel->sequel + 1 : 1;
  for (size_t leg = entry.moves.size(); leg-- > 0;) {
    if (!draft.RunLeg(leg, kReturn)) return;
  }
}

}  // namespace hotledger
