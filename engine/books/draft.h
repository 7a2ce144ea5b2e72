// An entry in the making, and the checks that each of its legs must pass. The rules are written in
// these terms. It is all in this header, so that a rule compiles into one function.

#ifndef ENGINE_BOOKS_DRAFT_H_
#define ENGINE_BOOKS_DRAFT_H_

#include <algorithm>
#include <optional>
#include <string_view>

#include "engine/books/grant_draft.h"
#include "engine/format/tags.h"
#include "engine/journal/entry.h"

namespace hotledger {

inline constexpr Party kUnknownParty = -1;

// Which checks apply to a leg, and what it does to the account that pays.
struct Terms {
  bool meets_freeze = false;
  bool meets_amount_limits = false;
  bool is_counted = false;  // Is checked against `window_count`, and counts towards it.
  bool needs_funds = false;
  bool is_spent = false;  // Adds to what was spent in a window.
  bool only_reserves = false;
  bool is_return = false;  // It can't be refunded, so what it draws on is not recorded.
  bool is_forced = false;  // It passes the freezes, the limits and the funds check.

  constexpr Terms ForcedIf(bool force) const {
    Terms terms = *this;
    terms.is_forced = force;
    return terms;
  }
};

inline constexpr Terms kPayment = {.meets_freeze = true,
                                   .meets_amount_limits = true,
                                   .is_counted = true,
                                   .needs_funds = true,
                                   .is_spent = true};
inline constexpr Terms kReservation = {.meets_freeze = true,
                                       .meets_amount_limits = true,
                                       .is_counted = true,
                                       .needs_funds = true,
                                       .only_reserves = true};
inline constexpr Terms kCoveredCapture = {.meets_freeze = true, .is_spent = true};
inline constexpr Terms kExcessCapture = {
    .meets_freeze = true, .meets_amount_limits = true, .needs_funds = true, .is_spent = true};
inline constexpr Terms kRaise = {
    .meets_freeze = true, .meets_amount_limits = true, .needs_funds = true, .only_reserves = true};
inline constexpr Terms kReturn = {.needs_funds = true, .is_return = true};

// All that a rule may look at, besides its command.
struct Context {
  const Books& books;
  Original original{};
  const Atomic* group = nullptr;   // Set for a step of an atomic group.
  const Rewind* rewind = nullptr;  // Set for a `set_clock` that takes the time back.
};

// The entry's postings are working copies of the accounts that it names, so each leg sees the ones
// before it, and a refusal has nothing to undo. Methods that return a bool return false once they
// have refused.
class Draft {
 public:
  Draft(const Context& context, Entry& entry)
      : context_(context),
        accounts_(context.books.accounts()),
        entry_(entry),
        grants_(context.books, context.original, entry) {
    Reset(Status::kOk);
  }

  const Context& context() const { return context_; }
  const Original& original() const { return context_.original; }
  Entry& entry() { return entry_; }
  GrantDraft& grants() { return grants_; }
  const Account& AccountOf(Party party) const { return accounts_[entry_.posting(party).account]; }

  void Refuse(Status status) { Reset(status); }

  // Refuses because of one leg, and names the account that pays it, or else the one that is paid.
  void RefuseLeg(Status status, size_t leg, Limit limit = Limit::kNone) {
    const Move& move = entry_.moves[leg];
    Fail(status, leg, {NameOf(move.from != kOutsideParty ? move.from : move.to), limit});
  }

  // Names an account that the entry has not named yet.
  Party AddPosting(AccountId id) {
    const Account& account = accounts_[id];
    Posting& posting = entry_.postings.emplace_back();
    posting.account = id;
    posting.balance = account.balance;
    posting.version = account.version + 1;
    posting.back = entry_.seq - account.last_seq;
    posting.held = account.held;
    meets_grants_ = meets_grants_ || account.grants != nullptr;
    if (const Controls* const controls = account.controls) {
      posting.overdraft = controls->settings.overdraft;
      meets_alerts_ = meets_alerts_ || controls->settings.alert_below;
      if (controls->HasUsageAt(entry_.time)) {
        posting.window_spent = controls->window_spent;
        posting.window_commands = controls->window_commands;
      }
    }
    return std::ssize(entry_.postings);
  }

  Party Name(std::string_view name) {
    if (name == kOutside) return kOutsideParty;
    const AccountId id = accounts_.Find(name);
    if (id == kNoAccount) {
      if (unknown_name_.empty()) unknown_name_ = name;
      return kUnknownParty;
    }
    const Party known = entry_.PartyOf(id);
    return known != kOutsideParty ? known : AddPosting(id);
  }

  // Names the accounts of the original and copies its moves, so that its Party numbers mean the
  // same in this entry.
  void Follow() {
    const Entry& original = *context_.original.entry;
    entry_.inherited_tags = TagsOf(original);
    for (const Posting& posting : original.postings) AddPosting(posting.account);
    entry_.moves = original.moves;
    entry_.original = original.seq;
  }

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
    for (size_t leg = 0; leg < legs.size(); ++leg) {
      if (!legs[leg].expected_version) continue;
      const AccountId id = accounts_.Find(legs[leg].from);
      if (id != kNoAccount && accounts_[id].version == legs[leg].expected_version) continue;
      Fail(id == kNoAccount ? Status::kUnknownAccount : Status::kVersionConflict, leg,
           {legs[leg].from});
      return;
    }
    Party from = kOutsideParty;
    for (const Leg& leg : legs) {
      // One account often pays several legs in a row.
      if (&leg == legs.data() || leg.from != (&leg - 1)->from) from = Name(leg.from);
      if (!AddLeg(from, Name(leg.to), leg.amount, terms)) return;
    }
  }

  // The order of the checks is documented in docs/commands.md. `drawn` is how much of the leg the
  // rule has already found a source for.
  bool RunLeg(size_t leg, const Terms& terms, Amount drawn = 0) {
    const auto& [from, to, amount] = entry_.moves[leg];
    if (from == kUnknownParty || to == kUnknownParty) {
      return Fail(Status::kUnknownAccount, leg, {unknown_name_});
    }
    Posting* const payer = from != kOutsideParty ? &entry_.posting(from) : nullptr;
    Posting* const payee = to != kOutsideParty ? &entry_.posting(to) : nullptr;
    const Account* const paying = payer != nullptr ? &accounts_[payer->account] : nullptr;
    const Account* const paid = payee != nullptr ? &accounts_[payee->account] : nullptr;
    if (paying != nullptr && paid != nullptr && paying->asset != paid->asset) {
      return Fail(Status::kAssetMismatch, leg, {paid->name()});
    }
    if (amount == 0) return true;
    const bool meets_freeze = terms.meets_freeze && !terms.is_forced;
    if (meets_freeze && paying != nullptr && FreezeOf(*paying) != Frozen::kNone) {
      return Fail(Status::kFrozen, leg, {paying->name()});
    }
    if (meets_freeze && paid != nullptr && FreezeOf(*paid) == Frozen::kAll) {
      return Fail(Status::kFrozen, leg, {paid->name()});
    }
    if (payer != nullptr && !Debit(leg, *payer, *paying, terms, drawn)) return false;
    if (payee == nullptr) return true;
    if (payee->balance + amount > kMaxAmount) return Fail(Status::kOverflow, leg, {paid->name()});
    if (!terms.only_reserves) payee->balance += amount;
    return true;
  }

  // Makes `max_debit` count `amount` as taken from the account by this command.
  void CountAsTaken(Party party, Amount amount) {
    TakenFrom(party) = AddUsage(TakenFrom(party), amount);
  }

  // Does what follows every rule.
  void Finish() {
    if (context_.group != nullptr && !context_.group->tags.empty()) {
      entry_.inherited_tags = MergeTags(entry_.inherited_tags, context_.group->tags);
    }
    if (!entry_.ok()) return;
    if (meets_grants_ || !entry_.grants.empty()) {
      grants_.PayDebts();
      // What a hold has reserved can always be freed.
      if (entry_.effect() != Effect::kFreesHold && grants_.IsTooLarge()) {
        Reset(Status::kLimitExceeded);
        entry_.cause = {.limit = Limit::kSize};
      }
    }
    if (!meets_alerts_) return;
    for (Posting& posting : entry_.postings) {
      const Account& before = accounts_[posting.account];
      if (before.controls != nullptr) MarkIfLow(posting, before.controls->settings);
    }
  }

  // Marks the posting by `settings`, and spares it Finish's marking by the account's own.
  void MarkIfLow(Posting& posting, const Settings& settings) {
    const Account& before = accounts_[posting.account];
    posting.low = settings.alert_below &&
                  before.balance - before.held + before.overdraft() >= *settings.alert_below &&
                  posting.available() < *settings.alert_below;
    meets_alerts_ = false;
  }

  bool CheckLegCount(const List<Amount>& amounts) {
    if (amounts.empty() || amounts.size() == entry_.moves.size()) return true;
    Refuse(Status::kLegMismatch);
    return false;
  }

 private:
  // Usage stops just above the highest limit, where it already refuses everything.
  static int64_t AddUsage(int64_t used, int64_t more) {
    return std::min(used + more, kMaxAmount + 1);
  }

  Amount& TakenFrom(Party party) {
    taken_.resize(entry_.postings.size());
    return taken_[static_cast<size_t>(party - 1)];
  }

  std::string_view NameOf(Party party) const { return AccountOf(party).name(); }

  static Frozen FreezeOf(const Account& account) {
    return account.controls != nullptr ? account.controls->settings.frozen : Frozen::kNone;
  }

  void Reset(Status status) {
    entry_.status = status;
    entry_.leg.reset();
    entry_.cause.reset();
    entry_.rewind.reset();
    // Unlike clear(), erase() keeps the memory for the next entry.
    entry_.moves.erase(entry_.moves.begin(), entry_.moves.end());
    entry_.postings.erase(entry_.postings.begin(), entry_.postings.end());
    if (!entry_.refunded.empty()) entry_.refunded.clear();
    entry_.original = 0;
    entry_.sequel = 0;
    if (!entry_.grants.empty()) entry_.grants.clear();
    if (!entry_.draws.empty()) entry_.draws.clear();
    entry_.reservation.reset();
    entry_.inherited_tags.clear();
    if (!entry_.refused.empty()) entry_.refused.clear();
  }

  bool Fail(Status status, size_t leg, const Cause& cause) {
    Reset(status);
    entry_.leg = leg;
    entry_.cause = cause;
    return false;
  }

  // Takes a leg's amount from the account that pays it, if its limits and its funds allow that.
  bool Debit(size_t leg, Posting& from, const Account& account, const Terms& terms, Amount drawn) {
    const auto& [party, to, amount] = entry_.moves[leg];
    if (const Controls* const controls = account.controls) {
      const Limit passed = CountUsage(party, controls->settings, amount, terms);
      // Only an audit decides entries of format 1. It doesn't check their limits again, because
      // that format counted legs rather than commands.
      if (passed != Limit::kNone && !terms.is_forced &&
          entry_.author.kind != Author::Kind::kUnrecorded) {
        return Fail(Status::kLimitExceeded, leg, {NameOf(party), passed});
      }
    }
    if (terms.needs_funds && !terms.is_forced && amount > from.available()) {
      return Fail(Status::kInsufficientFunds, leg, {NameOf(party), Limit::kNone, from.available()});
    }
    if (terms.only_reserves) {
      from.held += amount;
    } else if ((from.balance -= amount) < -kMaxAmount) {
      return Fail(Status::kOverflow, leg, {NameOf(party)});
    }
    if (!grants_.MayHaveGrants(account)) return true;
    if (amount > drawn) {
      using Use = GrantDraft::Use;
      grants_.Take(party, leg, amount - drawn,
                   terms.only_reserves ? Use::kPin
                   : terms.is_return   ? Use::kReturn
                                       : Use::kSpend);
    }
    // Pinned grants may yet lapse, which nothing can refuse, so they don't count towards the floor.
    return grants_.PlainBalanceOf(party) >= -kMaxAmount ||
           Fail(Status::kOverflow, leg, {NameOf(party)});
  }

  // Adds a leg to the usage of the account that pays it. Returns the first limit that the leg
  // exceeds.
  Limit CountUsage(Party party, const Settings& limits, Amount amount, const Terms& terms) {
    Posting& from = entry_.posting(party);
    Amount& taken = TakenFrom(party);
    const bool counts = terms.is_counted && taken == 0;
    taken = AddUsage(taken, amount);

    Limit passed = Limit::kNone;
    if (terms.meets_amount_limits && taken > limits.max_debit) {
      passed = Limit::kMaxDebit;
    } else if (terms.meets_amount_limits &&
               from.window_spent + from.held + amount > limits.window_amount) {
      passed = Limit::kWindowAmount;
    } else if (counts && from.window_commands >= limits.window_count) {
      passed = Limit::kWindowCount;
    }
    if (CountsUsage(limits)) {
      if (terms.is_spent) from.window_spent = AddUsage(from.window_spent, amount);
      if (counts) from.window_commands = AddUsage(from.window_commands, 1);
    }
    return passed;
  }

  const Context& context_;
  const AccountTable& accounts_;
  Entry& entry_;
  GrantDraft grants_;
  bool meets_grants_ = false;
  bool meets_alerts_ = false;
  std::string_view unknown_name_;  // The first name that is no account's.
  List<Amount> taken_;  // By posting: what the legs so far take from each configured account.
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_DRAFT_H_
