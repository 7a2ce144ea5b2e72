// The contract, written as plainly as it can be, with nothing of the engine in it. It keeps all
// history in a list and searches it for every answer.

#ifndef TESTS_SUPPORT_REFERENCE_LEDGER_H_
#define TESTS_SUPPORT_REFERENCE_LEDGER_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hotledger/commands.h"
#include "hotledger/reply.h"

namespace hotledger {

// Takes only valid commands. Its replies have no messages.
class ReferenceLedger {
 public:
  Seq last_seq() const { return std::ssize(history_); }

  // Moves the clock on, and expires the holds that are due, but writes no entry beyond `last_seq`.
  void PassTime(Time now, Seq last_seq = kMaxAmount);

  // Who sends a command.
  struct Sender {
    std::string token{};
    bool admin = true;
  };
  Reply Run(const Command& command, const Sender& sender);
  Reply Run(const Command& command) { return Run(command, {}); }

  // What the entry at `seq` was answered.
  const Reply& ReplyAt(Seq seq) const { return history_.at(static_cast<size_t>(seq - 1)).reply; }
  bool HasHoldDueBy(Time time) { return Earliest() != nullptr && Earliest()->deadline() <= time; }

  bool test_clock = false;
  bool has_archive = false;
  Seq base_seq = 0;        // The entries up to here have left the node.
  bool ran_twice = false;  // A command with `happened_at` or `keep_key` has been recorded again.
  Time wall{};             // What the machine's clock shows.

 private:
  struct Wallet {
    std::string asset;
    Amount balance = 0;
    Amount held = 0;
    int64_t version = 0;
    Settings settings{};
    absl::int128 spent = 0;
    int64_t commands = 0;
    Time counted_at{};
  };
  using Wallets = std::map<std::string, Wallet>;
  using Legs = std::vector<HeldLeg>;

  struct Record {
    bool is_open_hold() const { return op == "hold" && reply.ok() && closed_by.empty(); }
    Time deadline() const { return true_time + ttl; }

    std::string op{};
    std::string key{};
    std::string memo{};
    std::string command{};  // In binary, as Batch::Add writes it.
    Reply reply{};
    Legs legs{};      // As they moved, reserved or freed.
    Wallets after{};  // The accounts that it names, if it succeeded.
    Time::duration ttl{};
    Time true_time{};  // The time of the reply, unless a rewind has corrected it.
    Sender sender{};
    std::optional<Time> happened_at{};
    bool kept = false;
    std::string closed_by{};  // For a hold: the op that closed it.
    std::vector<Amount> refunded{};
  };

  enum class Kind { kPay, kReserve, kSettle, kSettleExcess, kRefund };

  Reply Write(const Command& command, std::string_view key, std::string_view memo);
  Record* Find(std::string_view key);
  Record* FindOriginal(std::string_view key);
  std::optional<Time> TooLateBefore() const;
  Record* Earliest();
  void Append(Record record, Wallets wallets, const std::vector<std::string>& names);
  // A copy of the wallets, without the usage of past windows.
  Wallets WalletsNow() const;
  bool OnlyAdminMay(const Command& command);
  Reply MoveClock(Time time, std::string op);

  // `taken` is what the command's earlier legs took from each account.
  static Reply RunLeg(Wallets& wallets, const HeldLeg& leg, Kind kind,
                      std::map<std::string, absl::int128>& taken);
  static Reply RunLegs(Wallets& wallets, const Legs& legs, Kind kind);
  static Reply CheckVersion(const Wallets& wallets, std::string_view account,
                            std::optional<int64_t> expected);
  static Reply FreeHold(Wallets& wallets, const Record* hold);

  // Each changes `wallets` and fills in `record`'s legs and the names of its accounts.
  struct Work {
    Wallets wallets;
    Record record;
    std::vector<std::string> names{};
  };
  static Reply Pay(Work& work, Legs legs, Kind kind);
  static Reply Do(const Credit& credit, Work& work);
  static Reply Do(const Deduct& deduct, Work& work);
  static Reply Do(const Transfer& transfer, Work& work);
  static Reply Do(const Configure& configure, Work& work);
  static Reply Do(const Cancel& cancel, Work& work);
  static Reply Do(const Adopt& adopt, Work& work);
  Reply Do(const Retain& retain, Work& work);
  static Reply Do(const Hold& hold, Work& work);
  Reply Do(const Capture& capture, Work& work);
  Reply Do(const Release& release, Work& work);
  Reply Do(const Refund& refund, Work& work);

  Reply Answer(const Open& open);
  Reply Answer(const AdvanceClock& advance);
  Reply Answer(const SetClock& set);
  Reply Answer(const Position& query) const;
  Reply Answer(const Balance& query) const;
  Reply Answer(const Lookup& query);
  Reply Answer(const Statement& query) const;
  Reply Answer(const Holds& query) const;
  Reply Answer(const Accounts& query) const;
  Reply Answer(const Totals& query) const;
  Wallets WalletsAt(Seq seq) const;
  Seq SeqAt(Time time) const;
  static Time WindowEnd(const Settings& settings, Time time);

  Time now_{};
  Sender sender_;
  int64_t keys_ms_ = kNoLimit;
  int64_t history_ms_ = kNoLimit;
  std::optional<Time> too_late_before_;
  Wallets wallets_;
  std::vector<Record> history_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_REFERENCE_LEDGER_H_
