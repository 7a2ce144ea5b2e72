// Nodes that join, fall behind or leave, in a cluster whose leader has dropped history.

#include "tests/support/retained_ledger.h"
#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

class StandbySnapshot : public testing::Test {
 protected:
  StandbySnapshot() { cluster.node_flags = kOnTestClock; }

  // Writes for those hours, and waits until the first has left both the leader and etcd.
  void WriteAndDrop(int first, int last) {
    const auto ledger = cluster.Client();
    const Seq first_end = SpendForHours(*ledger, first, first);
    last_seq = SpendForHours(*ledger, first + 1, last);
    AwaitDropOf(*ledger, first_end);
    ASSERT_TRUE(
        Eventually([&] { return cluster.StatusOf(cluster.Leader()).at("log_bytes") == 0; }));
  }

  void ExpectStartedFromSnapshot(size_t node) {
    EXPECT_TRUE(Eventually([&] {
      return cluster.log(node).find("starting from the leader's snapshot") != std::string::npos &&
             cluster.Get(node, "/readyz").starts_with("HTTP/1.1 200");
    })) << cluster.log(node);
  }

  // Stops nodes 0 and 1, so that node 2 leads.
  void ExpectLastNodeTakesOver(int last_hour) {
    const std::string digest = DigestOf({"--server", cluster.addresses()});
    cluster.Stop(1, SIGTERM);
    cluster.Stop(0, SIGTERM);
    ExpectRemembers(*cluster.Client(), last_hour);
    EXPECT_EQ(cluster.Stop(2, SIGTERM), 0);
    EXPECT_EQ(DigestOf({"--data", cluster.data(2)}), digest);
    EXPECT_HAS(Hotledger({"verify", "--data", cluster.data(2)}).output, "from a snapshot");
  }

  TestCluster cluster{1};
  Seq last_seq = 0;
};

TEST_F(StandbySnapshot, ANewStandbyStartsFromTheBaseThoughThereIsAnArchive) {
  const ScratchFolder scratch;
  cluster.node_flags = kOnTestClock + Words{"--archive", scratch / "archive"};
  cluster.Start(0);
  cluster.Start(1);
  StartRetained(*cluster.Client(), /*history_hours=*/2, /*discard=*/false);
  WriteAndDrop(1, 4);
  cluster.Start(2);
  ExpectStartedFromSnapshot(2);
  ExpectLastNodeTakesOver(4);
}

TEST_F(StandbySnapshot, AStandbyThatFellBehindStartsAgainWhetherItWasStoppedOrRunning) {
  cluster.StartAll();
  StartRetained(*cluster.Client(), /*history_hours=*/2, /*discard=*/true);
  ASSERT_TRUE(Eventually([&] { return cluster.StatusOf(2).at("last_seq") == 5; }));
  cluster.Stop(2, SIGKILL);
  WriteAndDrop(1, 4);
  cluster.Start(2);
  ExpectStartedFromSnapshot(2);
  EXPECT_HAS(cluster.log(2), "needs entry 6, which the leader no longer keeps");

  cluster.Pause(2);
  const Seq had = last_seq;
  const auto ledger = cluster.Client();
  const Seq fifth_hour = SpendForHours(*ledger, 5, 5);
  SpendForHours(*ledger, 6, 8);
  AwaitDropOf(*ledger, fifth_hour);
  ASSERT_TRUE(Eventually([&] { return cluster.StatusOf(0).at("log_bytes") == 0; }));
  cluster.Signal(2, SIGCONT);
  ASSERT_TRUE(Eventually([&] {
    const std::string log = cluster.log(2);
    return log.find("the leader's snapshot at", log.find(fmt::format("needs entry {}", had + 1))) !=
           std::string::npos;
  })) << cluster.log(2);
  ExpectStartedFromSnapshot(2);
  ExpectLastNodeTakesOver(8);
}

TEST_F(StandbySnapshot, AFolderWithABaseDissolvesItsClusterAndFoundsAnother) {
  cluster.Start(0);
  cluster.Start(1);
  StartRetained(*cluster.Client(), /*history_hours=*/2, /*discard=*/true);
  WriteAndDrop(1, 4);
  cluster.Stop(1, SIGTERM);
  SpendForHours(*cluster.Client(), 5, 5);
  cluster.Stop(0, SIGTERM);
  const Outcome dissolved =
      Hotledger(Words{"dissolve", "--data", cluster.data(1)} + cluster.etcd_flags());
  ASSERT_EQ(dissolved.status, 0) << dissolved.errors;
  ExpectRemembers(*OpenLedger(cluster.data(1)).value(), 5);

  std::filesystem::remove_all(cluster.data(0));
  for (const size_t node : {1U, 0U, 2U}) cluster.Start(node);
  ExpectStartedFromSnapshot(2);
  ExpectLastNodeTakesOver(5);
}

}  // namespace
}  // namespace hotledger
