// The rules of docs/commands.md, written as plainly as they can be, with nothing of the engine in
// them. The history is the only state: a record never changes, and holds a copy of each account
// that it names, so cutting the history short undoes everything.

#ifndef TESTS_SUPPORT_REFERENCE_LEDGER_H_
#define TESTS_SUPPORT_REFERENCE_LEDGER_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/support/reference_wallet.h"

namespace hotledger {
namespace reference {

using Wallets = std::map<std::string, Wallet>;
using Legs = std::vector<HeldLeg>;

// Who sends a command.
struct Sender {
  std::string token{};
  bool admin = true;
};

// A hold, as the entry that placed or last changed it left it.
struct HoldState {
  std::string state{};
  std::vector<Parts> reserved{};  // By leg. A closed hold keeps what it reserved until then.
  Seq timed_by = 0;               // The entry from whose time `ttl` counts.
  Time::duration ttl{};
};

struct KeyRetention {
  int64_t keys_ms = kNoLimit;
  int64_t history_ms = kNoLimit;
  std::optional<Time> too_late_before{};
};

// The times after `to` were `by` too late, but none was before `last_true`.
struct Correction {
  Time to{};
  Time::duration by{};
  Time last_true{};
};

struct Record {
  Seq seq() const { return reply.seq; }
  bool IsRefundable() const { return reply.ok() && op != "refund" && !refundable.empty(); }
  bool MovesMoney() const { return !hold || op == "capture"; }

  std::string op{};
  std::string key{};  // Empty for an expiry.
  std::string memo{};
  std::string command{};  // In binary, as Batch::Add writes it.
  std::optional<Time> happened_at{};
  std::map<std::string, std::string> tags{};  // Its own, and those that it inherits.
  Sender sender{};
  bool kept = false;
  Seq group = 0;  // For a step: its group's record.
  Seq end = 0;    // For a group: the last of its entries.

  Reply reply{};
  Legs legs{};      // As they moved, reserved or freed.
  Wallets after{};  // The accounts that it names, if it succeeded.
  // If it was refused: the accounts that it named, and the legs that it asked for.
  std::set<std::string> refused_for{};
  Legs wanted{};
  Seq original = 0;
  std::vector<Parts> refundable{};  // For a payment, and for each refund of it. By leg.
  std::optional<HoldState> hold{};
  std::optional<std::pair<std::string, int64_t>> scale{};
  std::optional<KeyRetention> retention{};
  std::optional<Correction> correction{};
};

// An open hold, or a grant with a free part, whose deadline has passed.
struct Overdue {
  Time deadline{};
  Seq seq = 0;
  std::set<std::string> accounts{};  // Those that it draws on.
};

}  // namespace reference

// Takes only valid commands. Its replies have no messages. It knows nothing of the limits on an
// entry's size, on an account's grants, and on how many of them `balance` lists.
class ReferenceLedger {
 public:
  using Record = reference::Record;
  using Sender = reference::Sender;

  Seq last_seq() const { return std::ssize(history_); }
  const Record& At(Seq seq) const { return *history_.at(static_cast<size_t>(seq - 1)); }

  // The last seq of the atomic group that `seq` is in, or else `seq`.
  Seq EndOfGroup(Seq seq) const;

  // Sets the clock. Nothing expires by itself, because a ledger has some freedom in when it does.
  void PassTime(Time now) { now_ = now; }

  // In order of deadline and seq.
  std::vector<reference::Overdue> AllOverdue() const;
  // Whether something has to expire before `command` may run.
  bool MustWait(const Command& command) const;
  // `seq` must be that of an overdue hold or grant.
  void ExpireNow(Seq seq);

  Reply Run(const Command& command, const Sender& sender = {});

  void ForgetAfter(Seq seq);

  bool test_clock = false;
  bool has_archive = false;
  Seq base_seq = 0;  // The entries up to here have left the node.
  Time wall{};       // What the machine's clock shows.

 private:
  using Wallet = reference::Wallet;
  using Parts = reference::Parts;
  using Legs = reference::Legs;

  // An entry in the making. Its record's `after` has the working copies of its accounts.
  struct Work {
    Record record;
    std::vector<std::string> names{};  // In order of first mention.
    bool force = false;
    std::map<std::string, absl::int128> taken{};  // What it has taken from each account so far.
  };

  // What follows from the history, kept only to spare searches.
  struct Present {
    std::map<std::string, const Wallet*> wallets;
    std::map<Seq, const reference::HoldState*> open_holds;
    std::map<std::string, const Record*> scales;
    std::vector<const Record*> rewinds;
    reference::KeyRetention retention;
  };

  // Keys, groups and the history, in reference_ledger.cc.
  const Record* Find(std::string_view key) const;
  const Record* FindRepeated(std::string_view key) const;
  const Record* FindOriginal(const Command& command) const;
  const Record& Latest(const Record& original) const;
  std::optional<Time> TooLateBefore() const;
  bool IsTooLate(const Record& record) const;
  bool OnlyAdminMay(const Command& command) const;
  Record Describe(const Command& command, const Sender& sender, const Record* group) const;
  Reply Write(const Command& command, const Sender& sender, const Record* group);
  Reply WriteGroup(const Atomic& atomic, const Record& described);
  Reply Refuse(const Command& command, Record described, Reply reply,
               std::set<std::string> names = {});
  Reply Append(Work work);
  void Note(const Record& record);

  // The rules that move money, in reference_rules.cc. Each fills in `work`.
  enum class Kind { kPay, kReserve, kReserveMore, kSettle, kSettleExcess, kRefund };
  Wallet WalletNow(const std::string& name) const;
  void Name(Work& work, const Legs& legs) const;
  void Follow(Work& work, const Record& original) const;
  Reply CheckVersion(std::string_view account, std::optional<int64_t> expected) const;
  static Reply CheckLeg(Work& work, const HeldLeg& leg, Kind kind);
  // `source` holds what is already pinned for the leg, and gets the rest.
  Reply RunLeg(Work& work, size_t place, const HeldLeg& leg, Kind kind, Parts& source) const;
  Reply RunLegs(Work& work, const List<Leg>& legs, Kind kind, std::vector<Parts>& sources) const;
  Amount RefundableOf(const Record& original, size_t leg) const;
  Reply Do(const Open& open, Work& work) const;
  Reply Do(const DefineAsset& define, Work& work) const;
  Reply Do(const Credit& credit, Work& work) const;
  Reply Do(const Deduct& deduct, Work& work) const;
  Reply Do(const Transfer& transfer, Work& work) const;
  Reply Do(const Refund& refund, Work& work) const;
  Reply Do(const Configure& configure, Work& work) const;
  Reply Do(const Retain& retain, Work& work) const;

  // Holds and expiry, in reference_holds.cc.
  Time DeadlineOf(const reference::HoldState& hold) const;
  Reply FollowHold(Work& work, const Record* hold, const List<Amount>& amounts,
                   bool allow_late = false) const;
  void Lower(Work& work, size_t leg, Amount amount) const;
  void FreeAll(Work& work, std::string state) const;
  void AddAccountsOf(const Command& command, std::set<std::string>& names) const;
  Reply Do(const Hold& hold, Work& work) const;
  Reply Do(const Adjust& adjust, Work& work) const;
  Reply Do(const Capture& capture, Work& work) const;
  Reply Do(const Release& release, Work& work) const;

  // The clock, in reference_clock.cc.
  Time TrueTime(Seq seq) const;
  Seq SeqAt(Time time) const;
  Reply MoveClock(Time time, Record record);
  Reply Answer(const AdvanceClock& advance);
  Reply Answer(const SetClock& set);
  Reply Answer(const Position& query) const;

  // Reads, in reference_reads.cc.
  std::map<std::string, const Wallet*> WalletsAt(Seq seq) const;
  std::string KeyShownFor(const Record& record) const;
  std::optional<int64_t> ScaleOf(const std::string& asset) const;
  AccountState StateOf(const std::string& name, const Wallet& wallet) const;
  std::map<std::string, AssetTotals> TotalsAt(Seq seq) const;
  Reply Answer(const Balance& query) const;
  Reply Answer(const Lookup& query) const;
  Reply Answer(const Statement& query) const;
  StatementLine LineOf(const Record& record, const std::string& name, const Wallet& before) const;
  Reply Answer(const Sums& query) const;
  Reply Answer(const Holds& query) const;
  Reply Answer(const Accounts& query) const;
  Reply Answer(const Totals& query) const;
  Reply Answer(const AssetInfo& query) const;

  Time now_{};
  std::vector<std::shared_ptr<Record>> history_;  // A copy of the ledger shares the records.
  Present present_;
};

namespace reference {

// A refusal that is about a leg as a whole names the account that pays it, or else the one that is
// paid.
inline Reply RefusalOfLeg(Status status, const HeldLeg& leg, size_t place) {
  return {.status = status, .leg = place, .account = leg.from != kOutside ? leg.from : leg.to};
}

inline std::vector<Command> StepsOf(const Atomic& atomic) {
  std::vector<Command> commands;
  for (const Step& step : atomic.commands.Unpack())
    std::visit([&](const auto& fields) { commands.emplace_back(fields); }, step);
  return commands;
}

}  // namespace reference
}  // namespace hotledger

#endif  // TESTS_SUPPORT_REFERENCE_LEDGER_H_
