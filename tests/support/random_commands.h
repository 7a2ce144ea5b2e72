#ifndef TESTS_SUPPORT_RANDOM_COMMANDS_H_
#define TESTS_SUPPORT_RANDOM_COMMANDS_H_

#include <deque>
#include <string>
#include <vector>

#include "engine/tuning.h"
#include "hotledger/commands.h"
#include "tests/support/dice.h"

namespace hotledger {

// Valid commands over a few accounts, which often depend on the ones just before, and between them
// meet every refusal.
class RandomCommands {
 public:
  // Without `short_times`, nothing expires and no window ends while a test runs.
  RandomCommands(Dice& dice, bool short_times);

  // `last_seq` and `now` are roughly the ledger's. The command is valid as long as this object
  // lives.
  Command Next(Seq last_seq, Time now);

  // Adds `retain`, `adopt`, `happened_at`, `keep_key` and holds and grants that last for hours.
  bool ageing = false;

 private:
  struct Earlier {
    std::string_view key;
    size_t legs;
  };

  Command NextWrite(Time now);
  void PlanExpiries();
  Atomic NextGroup(Time now);
  // `key` is empty for a step without one.
  Step NextStep(std::string_view key, Time now, std::string_view previous_key = {});
  Step NextUnkeyedStep();
  Step NextPayment(std::string_view key, Time now);
  Hold NextHold(std::string_view key);
  Step NextChangeOf(Earlier hold, std::string_view key);
  Refund NextRefundOf(Earlier payment, std::string_view key);
  Configure NextConfigure(std::string_view key);
  template <class Write>
  void AddLabels(Write& write, Time now);
  Command NextRead(Seq last_seq, Time now);
  std::string_view NewKey();
  std::string_view Keep(std::string text) { return texts_.emplace_back(std::move(text)); }
  std::string_view AnAccount() { return dice_.From(accounts_); }
  std::string_view AnAsset() { return dice_.Among<std::string_view>({"coin", "gem", "star"}); }
  std::string_view AMemo();
  Text AZone();
  int64_t ALifetime();
  Amount AnAmount();
  List<Leg> SomeLegs(bool from_outside);
  List<Amount> SomeAmounts(size_t legs);
  static void Remember(std::vector<Earlier>& list, Earlier earlier);
  Earlier Recent(const std::vector<Earlier>& list);

  // A chance of trouble, which is much lower in a mild source.
  int Risk(int percent) const { return harsh_ ? percent : percent / 5; }

  template <class T>
  std::optional<T> Maybe(int percent, T value) {
    return dice_.Percent(percent) ? std::optional(value) : std::nullopt;
  }

  Dice& dice_;
  const bool short_times_;
  // A harsh source has many commands refused. In a mild one, each builds on those before it.
  const bool harsh_ = dice_.Percent(40);
  std::deque<std::string> texts_;
  std::vector<std::string_view> accounts_;
  std::vector<std::string_view> keys_;
  std::vector<Earlier> holds_;
  std::vector<Earlier> payments_;
  std::vector<Command> writes_;
  std::deque<Command> planned_;
};

// Sizes so small that writes and merges of key runs, checkpoints and hash collisions happen all the
// time.
Tuning TinyTuning(Dice& dice, int shards, int key_hash_bits);

}  // namespace hotledger

#endif  // TESTS_SUPPORT_RANDOM_COMMANDS_H_
