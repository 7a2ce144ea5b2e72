// Daemons with --archive, whose old history leaves them for a folder or a real S3 server.

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <filesystem>
#include <functional>

#include "tests/support/dice.h"
#include "tests/support/s3_server.h"
#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

constexpr int64_t kShopDayMs = 86'400'000;

Words ArchiveFlags(const std::string& archive) {
  return {"--archive",    archive, "--archive-every-ms", "40",
          "--segment-mb", "1",     "--test-clock",       "2027-01-01"};
}

// Sells from one account, a day at a time, on a ledger that keeps history for one day.
class Shop {
 public:
  // `location` is the flags that reach the leader.
  Shop(std::unique_ptr<Ledger> ledger, Words location)
      : ledger_(std::move(ledger)), location_(std::move(location)) {
    Fund(*ledger_, "stock", kMaxAmount);
    EXPECT_TRUE(ledger_->Run(Retain{"retain", kShopDayMs, kShopDayMs}).ok());
  }

  // Returns the seq of the day's last sale. About 3,700 sales fill a segment.
  Seq SellForADay(int sales = 300) {
    const std::string memo(256, 'm');
    Batch batch;
    for (int i = 0; i < sales; ++i)
      batch.Add(Deduct{.key = KeyOf(seqs_.size() + batch.size()),
                       .account = "stock",
                       .amount = 1,
                       .memo = memo});
    for (const Reply& reply : ledger_->Run(std::move(batch))) {
      EXPECT_EQ(reply.status, Status::kOk) << reply.message;
      seqs_.push_back(reply.seq);
    }
    EXPECT_TRUE(ledger_->Run(AdvanceClock{kShopDayMs}).ok());
    return seqs_.back();
  }

  // Goes on selling until all that has been sold so far has left the leader.
  void AgeOut() {
    const Seq last = seqs_.back();
    EXPECT_TRUE(Eventually([&] {
      SellForADay(1);
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      return Gauge("base_seq") > last;
    })) << status();
  }

  boost::json::value status() const {
    return boost::json::parse(Hotledger(Words{"status", "--json"} + location_).output);
  }
  int64_t Gauge(std::string_view name) const { return status().at(name).as_int64(); }

  // Checks that the feed at `location` has each sale once, at the seq that its reply gave.
  void ExpectEverySale(const Words& location) const {
    const Outcome feed = Hotledger(Words{"feed"} + location);
    ASSERT_EQ(feed.status, 0) << feed.errors;
    std::istringstream lines(feed.output);
    size_t sale = 0;
    for (std::string line; std::getline(lines, line);) {
      if (line.find(R"("op":"deduct")") == std::string::npos) continue;
      ASSERT_TRUE(line.starts_with(fmt::format(R"({{"seq":{},)", seqs_.at(sale)))) << line;
      ASSERT_NE(line.find('"' + KeyOf(sale++) + '"'), std::string::npos) << line;
    }
    EXPECT_EQ(sale, seqs_.size());
  }

 private:
  static std::string KeyOf(size_t sale) { return fmt::format("sale-{}", sale); }

  std::unique_ptr<Ledger> ledger_;
  Words location_;
  std::vector<Seq> seqs_;
};

// What every kind of read says about a shop's first day.
Words FirstDay(const Words& location) {
  Words answers;
  for (const Words& read :
       std::vector<Words>{{"statement", "stock", "--until", "2027-01-02", "--limit", "1000"},
                          {"balance", "stock", "--at-seq", "100"},
                          {"balance", "stock", "--at-time", "2027-01-01T12:00:00Z"},
                          {"totals", "--at-seq", "100"},
                          {"export", "--at-seq", "100"},
                          {"export", "--statement", "stock", "--until", "2027-01-02"},
                          {"day-close", "2027-01-01"}}) {
    const Outcome outcome = Hotledger(read + location);
    EXPECT_EQ(outcome.status, 0) << read.front() << ": " << outcome.errors;
    answers.push_back(outcome.output);
  }
  return answers;
}

void CheckThatOldHistoryIsRead(const std::string& archive) {
  TestDaemon daemon(ArchiveFlags(archive) + kAllProtocols);
  Shop shop(daemon.Client(), daemon.location());
  shop.SellForADay();
  const Words answers = FirstDay(daemon.location());
  shop.SellForADay(5000);
  shop.AgeOut();
  EXPECT_EQ(FirstDay(daemon.location()), answers);
  shop.ExpectEverySale(daemon.location());

  const Seq last = shop.SellForADay();
  EXPECT_TRUE(Eventually([&] { return shop.Gauge("archived_seq") > last; })) << shop.status();
  EXPECT_HAS(daemon.Tell({"status"}), fmt::format("holds up to entry {}, and is 0 s", last + 1));
  EXPECT_HAS(Exchange(daemon.http(), "GET /metrics HTTP/1.1\r\n\r\n"),
             fmt::format("hotledger_archived_seq {}\n", last + 1));

  EXPECT_EQ(daemon.Stop(SIGTERM), 0);
  EXPECT_EQ(FirstDay({"--data", daemon.data(), "--archive", archive}), answers);
  const Outcome without =
      Hotledger({"balance", "stock", "--at-seq", "100", "--json", "--data", daemon.data()});
  EXPECT_HAS(without.output, "history_gone");
}

// `leave` and `come_back` make the archive stop and start answering.
void CheckThatAnOutageOnlyDelays(const std::string& archive, const std::function<void()>& leave,
                                 const std::function<void()>& come_back) {
  TestDaemon daemon(ArchiveFlags(archive));
  Shop shop(daemon.Client(), daemon.location());
  shop.SellForADay();
  shop.AgeOut();
  leave();
  const Seq first_unarchived = shop.SellForADay();
  for (int day = 0; day < 5; ++day) shop.SellForADay();

  // Stopping doesn't wait for the archive, and starting doesn't need it.
  const auto before = std::chrono::steady_clock::now();
  EXPECT_EQ(daemon.Stop(SIGTERM), 0);
  EXPECT_LT(std::chrono::steady_clock::now() - before, std::chrono::seconds(10));
  daemon.Start();
  EXPECT_TRUE(Eventually([&] {
    shop.SellForADay(1);
    return shop.Gauge("archive_failing") == 1 && shop.Gauge("archive_lag_seconds") > 0 &&
           daemon.log().find("warning: can't use the archive") != std::string::npos;
  })) << shop.status()
      << daemon.log();
  EXPECT_HAS(daemon.Tell({"status"}), archive);
  EXPECT_LT(shop.Gauge("base_seq"), first_unarchived);

  come_back();
  shop.AgeOut();
  EXPECT_EQ(shop.status().at("archive_problem"), "");
  EXPECT_TRUE(
      Eventually([&] { return daemon.log().find("archive works again") != std::string::npos; }));
  shop.ExpectEverySale(daemon.location());
  EXPECT_EQ(daemon.log().find(kS3Secret), std::string::npos);
}

void CheckThatKillsLoseNothing(const std::string& archive) {
  TestDaemon daemon(ArchiveFlags(archive));
  Shop shop(daemon.Client(), daemon.location());
  Dice dice(static_cast<uint64_t>(Setting("HOTLEDGER_SEED", 1)));
  for (int64_t kill = 0; kill < Setting("HOTLEDGER_KILLS", 12); ++kill) {
    // Each day that passes gives the node something to seal, upload and drop.
    for (int64_t days = dice.Between(1, 3); days > 0; --days) shop.SellForADay(1500);
    const int64_t longest_us = dice.Among<int64_t>({2'000, 30'000, 300'000});
    std::this_thread::sleep_for(std::chrono::microseconds(dice.Between(0, longest_us)));
    daemon.Stop(SIGKILL);
    daemon.Start();
  }
  shop.AgeOut();
  shop.ExpectEverySale(daemon.location());
  EXPECT_EQ(daemon.Stop(SIGTERM), 0);
  EXPECT_HAS(Hotledger({"verify", "--data", daemon.data()}).output, "sound");

  // The archive alone gives the same ledger.
  const ScratchFolder scratch;
  EXPECT_HAS(Hotledger({"verify", archive}).output, "sound");
  EXPECT_HAS(Hotledger({"restore", archive, "--data", scratch / "restored"}).output,
             Hotledger({"digest", "--data", daemon.data()}).output.substr(0, 60));
}

// The leader hangs with an upload under way, which it finishes after it has been replaced.
void CheckThatAFailoverLosesNothing(const S3Server& server, const std::string& archive) {
  TestCluster cluster(1);
  cluster.node_flags = ArchiveFlags(archive);
  cluster.StartAll();
  Shop shop(cluster.Client(), {"--server", cluster.addresses()});
  shop.SellForADay();
  shop.AgeOut();

  const size_t old_leader = cluster.Leader();
  server.Pause();
  for (int day = 0; day < 3; ++day) shop.SellForADay(2000);
  EXPECT_TRUE(Eventually([&] { return server.HasUnreadRequest(); }));
  cluster.Pause(old_leader);
  EXPECT_TRUE(Eventually([&] {
    return cluster.StatusOf((old_leader + 1) % 3).at("role") == "leader" ||
           cluster.StatusOf((old_leader + 2) % 3).at("role") == "leader";
  }));
  server.Resume();
  cluster.Signal(old_leader, SIGCONT);
  const Seq last = shop.SellForADay();
  shop.AgeOut();
  shop.ExpectEverySale({"--server", cluster.addresses()});

  EXPECT_HAS(Hotledger({"verify", archive}).output, "sound");

  // The standbys learn what the archive holds, and drop their history too.
  for (size_t node = 0; node < TestCluster::kNodes; ++node) {
    EXPECT_TRUE(Eventually([&] {
      shop.SellForADay(1);
      const boost::json::value status = cluster.StatusOf(node);
      return status.at("base_seq").as_int64() > last && status.at("archive_problem") == "";
    })) << cluster.StatusOf(node);
  }
}

TEST(Archive, OldHistoryIsReadFromAFolder) {
  const ScratchFolder scratch;
  CheckThatOldHistoryIsRead(scratch / "archive");
}

TEST(Archive, AFolderThatIsAwayOnlyDelaysDropping) {
  const ScratchFolder scratch;
  CheckThatAnOutageOnlyDelays(
      scratch / "archive", [&] { std::filesystem::rename(scratch / "archive", scratch / "away"); },
      [&] { std::filesystem::rename(scratch / "away", scratch / "archive"); });
}

// Changes the first segment of an archive in each way, and expects reads to name it.
void CheckThatDamageIsNamed(const std::string& archive) {
  TestDaemon daemon(ArchiveFlags(archive));
  Shop shop(daemon.Client(), daemon.location());
  for (int round = 0; round < 3; ++round) shop.SellForADay(4000);
  EXPECT_TRUE(Eventually([&] { return shop.Gauge("sealed_seq") > 7000; })) << shop.status();
  shop.AgeOut();
  EXPECT_EQ(daemon.Stop(SIGTERM), 0);

  const std::shared_ptr<ObjectStore> store = OpenObjects(archive, /*create=*/false).value();
  const std::vector<ObjectInfo> segments = store->List("segments/", "", 2).value();
  const std::string& name = segments.at(0).name;
  const std::string sound = store->Get(name, 0, ObjectStore::kWhole).value();
  std::string changed = sound;
  changed[changed.size() / 3] ^= 1;
  const Words location = {"--data", daemon.data(), "--archive", archive};
  const auto complaint = [&] {
    const Outcome feed = Hotledger(Words{"feed"} + location);
    EXPECT_NE(feed.status, 0);
    EXPECT_EQ(Hotledger(Words{"balance", "stock"} + location).status, 0);
    return feed.errors;
  };
  for (const std::string& bytes :
       {changed, sound.substr(0, sound.size() - 1),
        store->Get(segments.at(1).name, 0, ObjectStore::kWhole).value()}) {
    ASSERT_OK(store->Put(name, bytes));
    EXPECT_HAS(complaint(), fmt::format("{}/{}", archive, name));
  }
  ASSERT_OK(store->Delete(name));
  EXPECT_HAS(complaint(), archive + "/segments/");
  ASSERT_OK(store->Put(name, sound));
  shop.ExpectEverySale(location);
}

TEST(Archive, AChangedSwappedOrMissingFileIsNamed) {
  const ScratchFolder scratch;
  CheckThatDamageIsNamed(scratch / "archive");
}

// One test, because the server takes 15 s to start.
TEST(Archive, OnS3HistorySurvivesKillsOutagesAndAFailover) {
  if (!HasS3Server()) GTEST_SKIP() << kNoS3;
  const S3Server server;
  {
    const std::jthread reads(CheckThatOldHistoryIsRead, S3Server::Url("reads"));
    const std::jthread damage(CheckThatDamageIsNamed, S3Server::Url("damage"));
    CheckThatKillsLoseNothing(S3Server::Url("kills"));
  }
  CheckThatAnOutageOnlyDelays(
      S3Server::Url("outage"), [&] { server.Pause(); }, [&] { server.Resume(); });
  CheckThatAFailoverLosesNothing(server, S3Server::Url("failover"));
}

TEST(Archive, AnotherLedgersArchiveIsRefusedAtStart) {
  const ScratchFolder scratch;
  const std::string archive = scratch / "archive";
  WriteFile(scratch / "hotledger.toml", fmt::format("archive = \"{}\"\n", archive));
  TestDaemon owner({"--config", scratch / "hotledger.toml"});
  owner.Tell({"open", "alice"});
  ASSERT_TRUE(Eventually([&] { return std::filesystem::exists(archive + "/LABEL"); }));

  const auto refusal = [&](const Words& verb, const std::string& data) {
    const Outcome outcome = RunProgram(Words{"timeout", "20", kProgram} + verb +
                                       Words{"--data", data, "--archive", archive});
    EXPECT_EQ(outcome.status, 2) << outcome.errors;
    EXPECT_HAS(outcome.errors, archive);
    return outcome.errors;
  };
  const Words serve = {"serve", "--listen", "127.0.0.1:0"};
  ASSERT_EQ(Hotledger({"open", "bob", "--data", scratch / "other"}).status, 0);
  EXPECT_HAS(refusal(serve, scratch / "other"), "another ledger");
  EXPECT_HAS(refusal({"balance", "bob"}, scratch / "other"), "another ledger");

  // This is what happens when a node comes back with an empty disk.
  EXPECT_HAS(refusal(serve, scratch / "empty"), "hotledger restore");
  EXPECT_FALSE(std::filesystem::exists(scratch / "empty"));
}

TEST(Archive, AFolderInsideTheLedgerIsRefused) {
  const ScratchFolder scratch;
  const std::string data = scratch / "ledger";
  ASSERT_EQ(Hotledger({"open", "alice", "--data", data}).status, 0);
  std::filesystem::create_directory_symlink(data, scratch / "link");
  for (const std::string& archive : {data, data + "/a/", scratch / "link/a"}) {
    const Outcome outcome = Hotledger({"open", "bob", "--data", data + '/', "--archive", archive});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_HAS(outcome.errors, "inside the ledger's folder");
  }
  EXPECT_FALSE(std::filesystem::exists(data + "/a"));
  EXPECT_EQ(Hotledger({"open", "bob", "--data", data, "--archive", data + "-archive"}).status, 0);
}

}  // namespace
}  // namespace hotledger
