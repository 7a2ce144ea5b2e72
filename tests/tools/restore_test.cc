// Restores to a past moment, and backups and restores of a ledger that has dropped history.

#include <filesystem>

#include "engine/json/json_writer.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/support/folder_contents.h"
#include "tests/support/retained_ledger.h"
#include "tests/support/stepping.h"

namespace hotledger {
namespace {

class RestoreTest : public testing::Test {
 protected:
  // Restores `copy` into a new folder, which becomes `data`.
  Outcome RestoreWith(const Words& flags = {}) {
    data = scratch / fmt::format("restored-{}", ++restores);
    return Hotledger(Words{"restore", copy, "--data", data} + flags);
  }

  // Restores with `flags`, and returns the seq of the snapshot that the ledger starts from.
  Seq ExpectRestoresTo(const std::string& digest, const Words& flags) {
    const Outcome outcome = RestoreWith(flags);
    EXPECT_HAS(outcome.output + outcome.errors, "digest " + digest);
    const Outcome audit = Hotledger({"verify", "--data", data, "--expect", digest});
    EXPECT_HAS(audit.output + audit.errors, "sound");
    const std::string_view mark = "from a snapshot at seq ";
    const size_t start = outcome.output.find(mark);
    return start == std::string::npos ? 0 : std::stoll(outcome.output.substr(start + mark.size()));
  }

  void ExpectRefused(const Words& flags, const std::string& why) {
    const Outcome outcome = RestoreWith(flags);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_HAS(outcome.errors, why);
    EXPECT_FALSE(std::filesystem::exists(data));
  }

  static std::string DigestAt(const TestDaemon& daemon, Seq seq) {
    return DigestOf(Words{"--at-seq", std::to_string(seq)} + daemon.location());
  }

  ScratchFolder scratch;
  std::string copy = scratch / "copy";
  std::string data;
  int restores = 0;
};

TEST_F(RestoreTest, ADrillAddsToNeitherTheBackupNorTheArchiveUntilItClaimsThem) {
  const std::string real = scratch / "real";
  Fund(*OpenLedger(real).value(), "a", 10);
  ASSERT_EQ(Hotledger({"backup", copy, "--data", real}).status, 0);
  ASSERT_EQ(RestoreWith().status, 0);
  ASSERT_EQ(Hotledger({"deduct", "a", "2", "--key", "drill", "--data", data}).status, 0);
  EXPECT_HAS(Hotledger({"backup", copy, "--data", data}).errors, "hotledger claim");
  EXPECT_HAS(
      Hotledger({"serve", "--archive", copy, "--data", data, "--listen", "127.0.0.1:0"}).errors,
      "hotledger claim");
  EXPECT_EQ(Hotledger({"backup", copy, "--data", real}).status, 0);

  ASSERT_EQ(Hotledger({"claim", copy, "--data", data}).status, 0);
  EXPECT_HAS(Hotledger({"backup", copy, "--data", real}).errors, "hotledger claim");
  EXPECT_HAS(Hotledger({"backup", copy, "--data", data}).output, "3 entries");
  // The original now lacks an entry that the backup holds, and later has another in its place.
  EXPECT_HAS(Hotledger({"claim", copy, "--data", real}).errors,
             "holds entries that this ledger lacks");
  ASSERT_EQ(Hotledger({"deduct", "a", "1", "--key", "real", "--data", real}).status, 0);
  EXPECT_HAS(Hotledger({"claim", copy, "--data", real}).errors,
             "holds entries that this ledger lacks");
}

TEST_F(RestoreTest, EndsAtAnySeqEvenInsideABlockAndKeepsTheDigest) {
  const TestDaemon daemon;
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", 1000);
  for (int run = 0; run < 2; ++run) {
    Batch batch;
    for (int i = 0; i < 40; ++i) batch.Add(Deduct{fmt::format("{}-{}", run, i), "a", 1});
    ledger->Run(std::move(batch));
    daemon.Tell({"backup", copy});
  }
  for (const Seq seq : {1, 31, 32, 42, 50, 82}) {
    const std::string digest = DigestAt(daemon, seq);
    EXPECT_EQ(DigestOf({copy, "--at-seq", std::to_string(seq)}), digest);
    ExpectRestoresTo(digest, {"--until-seq", std::to_string(seq)});
    EXPECT_EQ(OpenLedger(data).value()->Run(Credit{"next", "a", 1}).seq, seq + 1);
    EXPECT_HAS(Hotledger({"verify", "--data", data, "--expect", digest}).output, "sound");
  }
  ExpectRestoresTo(DigestAt(daemon, 82), {"--until-time", "now"});
  ExpectRefused({"--until-seq", "83"}, "ends at seq 82");
  ExpectRefused({"--until-seq", "0"}, "whole number");
  ExpectRefused({"--until-time", "2001-01-01"}, "later than that time");
  ExpectRefused({"--until-seq", "5", "--until-time", "now"}, "excludes");
}

TEST_F(RestoreTest, ASeqInsideAnAtomicGroupMeansItsEnd) {
  RunAll(
      *OpenLedger(scratch / "ledger").value(),
      {Open{"a"},
       Atomic{"group", {Credit{.account = "a", .amount = 5}, Deduct{.account = "a", .amount = 2}}},
       Deduct{"after", "a", 1}});
  ASSERT_EQ(Hotledger({"backup", copy, "--data", scratch / "ledger"}).status, 0);
  for (const char* seq : {"2", "3"}) {
    EXPECT_HAS(RestoreWith({"--until-seq", seq}).output, "restored: 4 entries");
    EXPECT_EQ(BalanceOf(*OpenLedger(data).value(), "a"), 3);
  }
}

TEST_F(RestoreTest, ATimeCountsAsALaterRewindCorrectsIt) {
  using std::chrono::hours;
  const Time start = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
  const hours year(24 * 365);
  {
    const auto store = OpenStore(scratch / "ledger", {.create = true}).value();
    const auto engine = Engine::Open(*store, {}).value();
    const auto run = [&](const Command& command, Time time, Time wall) {
      const auto job = std::make_shared<Job>(BatchOf({command}).bytes(), engine->hasher());
      job->caller = std::make_shared<Caller>();
      job->SetAuthor("", Role::kAdmin);
      Group group;
      ASSERT_OK(engine->Apply({&job, 1}, {.ledger = time, .wall = wall}, group));
      ASSERT_NE(group.entries, nullptr);
      ASSERT_OK(engine->Commit({&group.entries, 1}));
    };
    run(Open{"a"}, start, start);
    run(Credit{"ahead-1", "a", 1}, start + year + hours(1), start);
    run(Credit{"ahead-2", "a", 1}, start + year + hours(3), start);
    run(SetClock{start + hours(5), /*rewind=*/true}, start + year + hours(5), start + hours(5));
    run(Credit{"after", "a", 1}, start + hours(7), start);
  }
  ASSERT_EQ(Hotledger({"backup", copy, "--data", scratch / "ledger"}).status, 0);
  for (const auto& [hour, seq] : {std::pair(0, 1), {1, 2}, {2, 2}, {4, 3}, {6, 4}, {8, 5}}) {
    EXPECT_HAS(RestoreWith({"--until-time", TimeText(start + hours(hour))}).output,
               fmt::format("restored: {} entries", seq));
  }
}

TEST_F(RestoreTest, FromAnArchiveItStartsAtTheNewestSnapshotThatLeavesAllRetainedHistory) {
  TestDaemon daemon(kOnTestClock + Words{"--archive", copy});
  const auto ledger = daemon.Client();
  StartRetained(*ledger, /*history_hours=*/3, /*discard=*/false);
  std::vector<Seq> ends = {0};  // The seq that takes the clock to each hour.
  for (int hour = 1; hour <= 8; ++hour) ends.push_back(SpendForHours(*ledger, hour, hour));
  AwaitDropOf(*ledger, ends[4]);
  const std::string last = DigestAt(daemon, ends[8]);
  ASSERT_TRUE(Eventually([&] { return DigestOf({copy}) == last; }));

  // The entries of 05:00 are three hours old at the end, and start with ends[5].
  const Seq start = ExpectRestoresTo(last, {});
  EXPECT_LT(start, ends[5]);
  EXPECT_GE(start, ends[4]);
  ExpectRemembers(*OpenLedger(data).value(), 8);
  const Seq earlier =
      ExpectRestoresTo(DigestAt(daemon, ends[7] - 1), {"--until-time", "2030-01-01T06:30:00Z"});
  EXPECT_LT(earlier, ends[3]);
  EXPECT_GE(earlier, ends[2]);
  EXPECT_EQ(ExpectRestoresTo(DigestAt(daemon, 20), {"--until-seq", "20"}), 0);
  EXPECT_EQ(ExpectRestoresTo(last, {"--all-history"}), 0);

  // A first backup doesn't quietly leave out what an archive that is away holds.
  daemon.Stop(SIGTERM);
  std::filesystem::rename(copy, scratch / "away");
  daemon.Start();
  EXPECT_HAS(Hotledger(Words{"backup", scratch / "partial"} + daemon.location()).errors,
             "can't be read");
  daemon.Stop(SIGTERM);
  std::filesystem::rename(scratch / "away", copy);
  daemon.Start();

  // A backup takes the archived history too, and a daemon's digests reach into it.
  EXPECT_HAS(daemon.Tell({"backup", scratch / "backup"}), fmt::format("{} of them new", ends[8]));
  EXPECT_HAS(daemon.Tell({"verify", "--expect", DigestAt(daemon, 20)}), "sound");

  // A ledger that is restored to the archive's very end carries it on.
  daemon.Stop(SIGKILL);
  std::filesystem::remove_all(daemon.data());
  ASSERT_EQ(Hotledger({"restore", copy, "--data", daemon.data()}).status, 0);
  ASSERT_EQ(Hotledger({"claim", copy, "--data", daemon.data()}).status, 0);
  daemon.Start();
  EXPECT_EQ(daemon.Client()->Run(Balance{"a", 2}).accounts.at(0).balance, 1'000'000);
  const std::string next = DigestAt(daemon, SpendForHours(*daemon.Client(), 9, 9));
  ASSERT_TRUE(Eventually([&] { return DigestOf({copy}) == next; }));
  EXPECT_HAS(Hotledger({"verify", copy, "--expect", last}).output, "sound");
}

TEST_F(RestoreTest, ALedgerOpensWhereverItsBaseFallsAmongSmallBlocks) {
  data = scratch / "ledger";
  ASSERT_EQ(Hotledger(Words{"apply", "--data", data} + kOnTestClock, R"({"op":"open","account":"a"}
      {"op":"retain","key":"r","keys_ms":3600000,"history_ms":3600000,"discard":true}
      {"op":"advance_clock","ms":36000000}
      {"op":"credit","key":"c","account":"a","amount":3}
      {"op":"advance_clock","ms":36000000})")
                .status,
            0);
  ASSERT_EQ(Hotledger({"backup", copy, "--data", data}).status, 0);
  EXPECT_EQ(ExpectRestoresTo(DigestOf({copy}), {}), 4);
}

TEST_F(RestoreTest, ABackupStartsAtTheBaseAndRefusesToLeaveAGap) {
  TestDaemon daemon(kOnTestClock);
  const auto ledger = daemon.Client();
  StartRetained(*ledger, /*history_hours=*/2, /*discard=*/true);
  daemon.Tell({"backup", scratch / "old"});
  const Seq second_hour = SpendForHours(*ledger, 1, 2);
  SpendForHours(*ledger, 3, 5);
  const Seq base = AwaitDropOf(*ledger, second_hour);

  const auto before = ContentsOf(scratch / "old");
  const Outcome gap = Hotledger(Words{"backup", scratch / "old"} + daemon.location());
  EXPECT_EQ(gap.status, 2);
  EXPECT_HAS(gap.errors, "would leave a gap: it ends at seq 5");
  EXPECT_EQ(ContentsOf(scratch / "old"), before);

  EXPECT_HAS(daemon.Tell({"backup", copy}), fmt::format("from a snapshot at seq {}", base));
  for (int hour = 6; hour <= 8; ++hour) {
    SpendForHours(*ledger, hour, hour);
    EXPECT_HAS(daemon.Tell({"backup", copy}), "51 of them new");
  }
  const std::string digest = DigestOf(daemon.location());
  EXPECT_GT(ExpectRestoresTo(digest, {}), base);
  ExpectRemembers(*OpenLedger(data).value(), 8);
  const Words at_base = {"--at-seq", std::to_string(base)};
  EXPECT_EQ(ExpectRestoresTo(DigestOf(Words{copy} + at_base), {"--until-seq", at_base[1]}), base);
  ExpectRefused({"--until-seq", std::to_string(base - 1)}, "starts with a snapshot");
  ExpectRefused({"--until-time", "2030-01-01T00:30:00Z"}, "starts with a snapshot");
  EXPECT_EQ(Hotledger({"digest", copy, "--at-seq", "3"}).status, 1);
  EXPECT_HAS(Hotledger({"verify", copy, "--expect", digest}).output, "sound");
  EXPECT_HAS(daemon.Tell({"verify", "--expect", digest}), "sound");

  daemon.Stop(SIGTERM);
  ASSERT_EQ(Hotledger({"backup", scratch / "cold", "--data", daemon.data()}).status, 0);
  EXPECT_EQ(DigestOf({scratch / "cold"}), digest);

  const std::string kept = ContentsOf(copy + "/kept").begin()->first;
  std::filesystem::remove(copy + "/kept/" + kept);
  for (const Outcome& outcome :
       {RestoreWith(), Hotledger({"backup", copy, "--data", daemon.data()})}) {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_HAS(outcome.errors, kept);
  }
}

}  // namespace
}  // namespace hotledger
