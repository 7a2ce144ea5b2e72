#include "bench/probes.h"

#include <fmt/core.h>

#include <random>
#include <thread>

namespace hotledger {

absl::Status ProbeHistory(Ledger& ledger, int32_t crowd, const std::stop_token& stop,
                          ProbeTimes& times) {
  const Reply end = ledger.Run(Blocks{kMaxAmount});
  if (end.piece == nullptr) return absl::UnavailableError(end.message);
  std::mt19937_64 random{std::random_device()()};
  AccountName name;
  for (int turn = 0; !stop.stop_requested(); ++turn) {
    const bool hot = turn % 2 == 0;
    const bool statement = turn % 4 < 2;
    const std::string_view account =
        name.Of(hot ? kHotAccount
                    : kFirstCrowdAccount + std::uniform_int_distribution(0, crowd - 1)(random));
    const Seq seq = std::uniform_int_distribution<Seq>(1, end.piece->last_seq)(random);
    const BenchClock::time_point start = BenchClock::now();
    const Reply reply =
        ledger.Run(statement ? Command(Statement{.account = account, .before_seq = seq})
                             : Command(Balance{.account = account, .at_seq = seq}));
    if (reply.ok()) {
      times[std::string(hot ? "hot " : "cold ") + (statement ? "statement" : "past balance")].Add(
          BenchClock::now() - start, 1);
    } else if (reply.status != Status::kUnknownAccount) {
      return absl::UnavailableError(reply.message);
    }
    std::this_thread::sleep_until(start + std::chrono::milliseconds(50));
  }
  return absl::OkStatus();
}

absl::Status ProbeQuietAccount(Ledger& ledger, const std::stop_token& stop, ProbeTimes& times) {
  constexpr std::string_view kAccount = "bench:quiet";
  const std::string run =
      fmt::format("quiet-{}", std::chrono::system_clock::now().time_since_epoch().count());
  ledger.Run(Open{kAccount, "bench-quiet"});
  ledger.Run(Credit{run, kAccount, 1'000'000'000});
  for (int64_t turn = 0; !stop.stop_requested(); ++turn) {
    const BenchClock::time_point start = BenchClock::now();
    const Reply reply = ledger.Run(Deduct{fmt::format("{}-{}", run, turn), kAccount, 1});
    times[fmt::format("quiet deduct, {}", StatusName(reply.status))].Add(BenchClock::now() - start);
    if (reply.status == Status::kOutcomeUnknown) return absl::UnavailableError(reply.message);
    std::this_thread::sleep_until(start + std::chrono::milliseconds(2));
  }
  return absl::OkStatus();
}

}  // namespace hotledger
