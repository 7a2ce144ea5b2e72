// Clients race the same keys for too little money, while the daemon is killed again and again.

#include <fmt/core.h>

#include <atomic>
#include <map>
#include <mutex>

#include "tests/support/dice.h"
#include "tests/support/program.h"

namespace hotledger {
namespace {

class Race {
 public:
  static constexpr Amount kPrice = 3;
  static constexpr int64_t kBatchKeys = 200;

  // Sends the next keys, or half of the time ones that another client is sending or has sent.
  void Send(Ledger& ledger, Dice& dice) {
    const int64_t next = dice.Percent(50) ? next_key_.fetch_add(kBatchKeys) : next_key_.load();
    SendFrom(ledger, std::max<int64_t>(0, next - dice.Among<int64_t>({0, 0, 100, 5000})));
  }

  void SendAllAgain(Ledger& ledger) {
    for (int64_t first = 0; first < keys(); first += kBatchKeys) SendFrom(ledger, first, keys());
  }

  int64_t keys() {
    const std::scoped_lock lock(mutex_);
    return std::ssize(answers_);
  }
  int64_t Count(Status status) const {
    return std::count_if(answers_.begin(), answers_.end(),
                         [&](const auto& one) { return one.status == status; });
  }

 private:
  struct Answered {
    bool operator==(const Answered&) const = default;

    Status status = Status::kOutcomeUnknown;
    Seq seq = 0;
    Time time{};
    Amount balance = 0;
  };

  void SendFrom(Ledger& ledger, int64_t first, int64_t end = INT64_MAX) {
    Batch batch;
    for (int64_t key = first; key < std::min(first + kBatchKeys, end); ++key) {
      batch.Add(Deduct{fmt::format("order-{}", key), "stock", kPrice});
    }
    const Replies replies = ledger.Run(std::move(batch));
    const std::scoped_lock lock(mutex_);
    auto key = static_cast<size_t>(first);
    answers_.resize(std::max(answers_.size(), key + replies.size()));
    for (const Reply& reply : replies) {
      const Answered now{reply.status, reply.seq, reply.time,
                         reply.ok() ? reply.accounts.at(0).balance : 0};
      Answered& before = answers_[key++];
      ASSERT_TRUE(reply.seq != 0 && now.balance >= 0) << JsonOf(reply);
      ASSERT_TRUE(before.seq == 0 || before == now) << "the answer changed to " << JsonOf(reply);
      before = now;
    }
  }

  std::atomic<int64_t> next_key_ = 0;
  std::mutex mutex_;
  std::vector<Answered> answers_;
};

TEST(Crash, KillsLoseNothingChargeNothingTwiceAndChangeNoAnswer) {
  const int64_t kills = Setting("HOTLEDGER_KILLS", 8);
  constexpr Amount kTopUp = 10'001;
  TestDaemon daemon;
  const auto owner = daemon.Client();
  Fund(*owner, "stock", kTopUp);
  Race race;
  std::vector<std::jthread> clients;
  for (uint64_t seed = 0; seed < 4; ++seed) {
    clients.emplace_back(
        [&race, ledger = daemon.Client(), dice = Dice(seed)](const std::stop_token& stop) mutable {
          while (!stop.stop_requested()) race.Send(*ledger, dice);
        });
  }
  Dice dice(9);
  for (int64_t kill = 0; kill < kills; ++kill) {
    // Some kills come while the money lasts, and some after.
    const int64_t until = race.keys() + dice.Between(1, 20'000);
    ASSERT_TRUE(owner->Run(Credit{fmt::format("top-up-{}", kill), "stock", kTopUp}).ok());
    ASSERT_TRUE(Eventually([&] { return race.keys() >= until; }));
    daemon.Stop(SIGKILL);
    daemon.Start();
  }
  clients.clear();
  race.SendAllAgain(*owner);

  const int64_t sold = race.Count(Status::kOk);
  EXPECT_GT(race.Count(Status::kInsufficientFunds), 0);
  EXPECT_EQ(sold + race.Count(Status::kInsufficientFunds), race.keys());
  EXPECT_EQ(BalanceOf(*owner, "stock"), (kills + 1) * kTopUp - sold * Race::kPrice);
  EXPECT_EQ(daemon.Stop(SIGTERM), 0);
  EXPECT_HAS(Hotledger({"verify", "--data", daemon.data()}).output,
             fmt::format("sound: {} entries", race.keys() + kills + 2));
  std::cout << kills << " kills, " << race.keys() << " keys, " << sold << " sold\n";
}

}  // namespace
}  // namespace hotledger
