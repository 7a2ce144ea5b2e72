#include <atomic>
#include <future>

#include "hotledger/feed.h"
#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

using std::chrono::milliseconds;

TEST(Handover, FeedsThatWaitAtTheEndNameEveryAccount) {
  TestCluster cluster(1);
  cluster.StartAll();
  const auto ledger = cluster.Client();
  Fund(*ledger, "first", 1);
  std::atomic<int64_t> nameless = 0;
  std::vector<std::atomic<Seq>> read_up_to(24);
  std::vector<std::jthread> readers;
  readers.reserve(read_up_to.size());
  for (std::atomic<Seq>& seq : read_up_to) {
    readers.emplace_back([&](const std::stop_token& stop) {
      const auto own = cluster.Client();
      for (Feed feed(*own); !stop.stop_requested(); seq = feed.position().seq) {
        feed.Next(
                [&](const FeedEntry& entry) {
                  for (const FeedAccount& one : entry.accounts)
                    nameless += static_cast<int>(one.account.empty());
                },
                milliseconds(1000))
            .IgnoreError();
      }
    });
  }
  Seq last = 2;
  const auto all_wait = [&] {
    return std::all_of(read_up_to.begin(), read_up_to.end(),
                       [&](const auto& seq) { return seq == last; });
  };
  for (int round = 0; round < 3; ++round) {
    ASSERT_TRUE(Eventually(all_wait));
    ASSERT_TRUE(Eventually([&] {
      return Hotledger({"handover", "--server", cluster.addresses()}).status == 0;
    }));
    Batch batch;
    for (int i = 0; i < 2000; ++i) {
      const std::string name = fmt::format("{}-{}", round, i);
      batch.Add(Open{name});
      batch.Add(Credit{name, name, 1});
    }
    for (const Reply& reply : ledger->Run(std::move(batch))) last = std::max(last, reply.seq);
  }
  ASSERT_TRUE(Eventually(all_wait));
  EXPECT_EQ(nameless, 0);
  for (std::jthread& reader : readers) reader.request_stop();
}

TEST(Handover, ARequestThatWaitsForEtcdHoldsUpNoProbe) {
  TestCluster cluster(1);
  cluster.Start(0);
  const auto ledger = cluster.Client();
  Fund(*ledger, "a", 10);
  cluster.PauseMember(0);
  auto stuck = std::async([&] { return ledger->Run(Deduct{"k", "a", 1}); });
  // The leader gives up on etcd after seconds, and then no longer says that it is healthy.
  const bool seen_in_flight = Eventually([&] {
    const boost::json::value status = cluster.StatusOf(0);
    return status.at("in_flight_commands") == 1 || status.at("role") != "leader";
  });
  const std::string health = cluster.Get(0, "/healthz");
  cluster.ResumeMember(0);
  EXPECT_TRUE(seen_in_flight);
  EXPECT_HAS(health, "HTTP/1.1 200");
  EXPECT_EQ(stuck.get().status, Status::kOk);
}

}  // namespace

}  // namespace hotledger
