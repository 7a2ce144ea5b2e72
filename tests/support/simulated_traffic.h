// What the callers of a simulation send: new commands, and those whose replies they lack.

#ifndef TESTS_SUPPORT_SIMULATED_TRAFFIC_H_
#define TESTS_SUPPORT_SIMULATED_TRAFFIC_H_

#include <fmt/core.h>

#include <deque>
#include <vector>

#include "tests/support/random_commands.h"

namespace hotledger {

class SimulatedTraffic {
 public:
  SimulatedTraffic(Dice& dice, bool ageing) : dice_(dice), source_(dice, /*short_times=*/true) {
    source_.ageing = ageing;
  }

  // `last_seq` and `time` are the leader's.
  std::vector<Command> NextBatch(Seq last_seq, Time time, Time wall) {
    if (!ending_ && dice_.Percent(15)) return {Entries{.from_seq = last_seq + 1, .wait_ms = 1000}};
    std::vector<Command> commands;
    for (auto count = dice_.Among<int>({1, 2, 6, 20}); count > 0; --count) {
      if (!to_resend_.empty() && (ending_ || dice_.Percent(50))) {
        commands.push_back(to_resend_.front());
        to_resend_.pop_front();
      } else if (ending_) {
        break;
      } else if (dice_.Percent(source_.ageing ? 12 : 4)) {
        commands.push_back(NextRareCommand(last_seq, wall));
      } else {
        commands.push_back(sent_.emplace_back(source_.Next(last_seq, time)));
      }
    }
    return commands;
  }

  void Resend(const Command& command) { to_resend_.push_back(command); }

  // From now on the batches repeat all that was ever sent, and read the whole feed.
  void End(Seq last_seq) {
    ending_ = true;
    to_resend_.insert(to_resend_.end(), sent_.begin(), sent_.end());
    for (Seq seq = 1; seq <= last_seq; seq += 50) to_resend_.emplace_back(Entries{seq, 50});
  }
  bool ended() const { return ending_ && to_resend_.empty(); }

 private:
  Command NextRareCommand(Seq last_seq, Time wall) {
    constexpr int64_t kDayMs = 86'400'000;
    const int64_t ms = dice_.Percent(10)
                           ? kDayMs * dice_.Between(1, 20)
                           : dice_.Among<int64_t>({0, 20, source_.ageing ? 70'000 : 6000});
    return dice_.Among<Command>(
        {AdvanceClock{ms}, SetClock{wall, !source_.ageing && dice_.Percent(70)}, Position{},
         Position{wall - std::chrono::milliseconds(30)}, Entries{dice_.Between(1, last_seq + 2), 5},
         Open{fmt::format("new{}", last_seq)}});
  }

  Dice& dice_;
  RandomCommands source_;
  bool ending_ = false;
  std::vector<Command> sent_;
  std::deque<Command> to_resend_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_SIMULATED_TRAFFIC_H_
