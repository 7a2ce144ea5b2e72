// The mirror and the reports, on a ledger that was restored or has discarded old history.

#include <fmt/core.h>

#include <filesystem>
#include <memory>

#include "absl/strings/numbers.h"
#include "tests/support/random_history.h"
#include "tests/support/sql_server.h"

namespace hotledger {
namespace {

const Words kMirrorTestClock = {"--test-clock", "2030-01-01T00:00:00Z"};

// Sets a retention of a day, and lets time pass until the entry at `seq` is gone.
void DiscardHistoryUpTo(Ledger& ledger, Seq seq) {
  constexpr int64_t kDayMs = 86'400'000;
  ASSERT_EQ(ledger.Run(Retain{"retain", kDayMs, kDayMs, /*discard=*/true}).status, Status::kOk);
  ASSERT_TRUE(Eventually([&] {
    ledger.Run(AdvanceClock{kDayMs / 2});
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return ledger.Run(Entries{.from_seq = seq, .limit = 1}).status == Status::kHistoryGone;
  }));
}

// Starting a server takes most of the time, so each test goes through several scenarios.
class MirrorStartTest : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (std::string_view(GetParam()) == "mysql" && !HasMysql()) GTEST_SKIP() << kNoMysql;
    sql = std::make_unique<SqlServer>(GetParam());
  }

  // Mirrors into the tables whose names start with `prefix`, checks them, and returns the log.
  std::string MirrorAndCheck(const Words& ledger, const std::string& prefix,
                             const Words& flags = {}) const {
    const Words place = ledger + Words{"--table-prefix", prefix};
    const Outcome mirrored = Hotledger(Words{"mirror", "--once", sql->url()} + place + flags);
    EXPECT_EQ(mirrored.status, 0) << mirrored.errors;
    const Outcome checked = Check(ledger, prefix);
    EXPECT_EQ(checked.status, 0) << checked.output << checked.errors;
    return mirrored.errors;
  }

  Outcome Check(const Words& ledger, const std::string& prefix) const {
    return Hotledger(Words{"reconcile", "--mirror", sql->url(), "--table-prefix", prefix} + ledger);
  }

  void ExpectGroupsAndGrantsInTheTables(const TestDaemon& daemon) const;
  void ExpectReconcileToCompareGrants(const TestDaemon& daemon) const;
  void FollowGroupsAndGrantsThroughASnapshotAndARestore() const;

  std::unique_ptr<SqlServer> sql;
  ScratchFolder scratch;
};

void MirrorStartTest::ExpectGroupsAndGrantsInTheTables(const TestDaemon& daemon) const {
  MirrorAndCheck(daemon.location(), "hotledger_");
  EXPECT_EQ(sql->Rows("SELECT seq, op, group_seq, tags FROM hotledger_entries WHERE seq IN (1, 4) "
                      "ORDER BY seq"),
            (Words{R"(1|atomic||{"plan":"it's�"})", R"(4|credit|1|{"plan":"it's�"})"}));
  EXPECT_EQ(sql->Rows("SELECT entry_key FROM hotledger_entries WHERE author = 'shop'"),
            Words{"gift"});
  EXPECT_EQ(sql->Rows(fmt::format(
                "SELECT entry_key FROM hotledger_entries WHERE {} = '7' ORDER BY seq",
                sql->postgres() ? "tags::jsonb ->> 'room'" : "JSON_VALUE(tags, '$.room')")),
            (Words{"gift", "back"}));
  EXPECT_EQ(
      sql->Rows(
          "SELECT op, leg, amount, effect FROM hotledger_legs JOIN hotledger_entries USING (seq) "
          "WHERE from_account = 'ann' ORDER BY seq, leg"),
      (Words{"transfer|0|30|moved", "hold|0|40|reserved", "adjust|0|20|adjusted",
             "capture|0|5|moved", "expire|0|50|moved", "refund|-1|10|moved", "release|-1|15|moved",
             "release|0|15|freed"}));
  EXPECT_EQ(
      sql->Rows(
          "SELECT seq, entry_key, remaining, held FROM hotledger_grants WHERE account = 'ann'"),
      Words{"4|signup|0|0"});

  // The manual's report of income, in which the shop's refund counts against it and not for Ann.
  const std::string manual = ReadFile(HOTLEDGER_SOURCE_DIR "/docs/feed.md");
  const size_t query = manual.find("```sql\n") + 7;
  EXPECT_EQ(sql->Rows(manual.substr(query, manual.find(';', query) - query)),
            (Words{"@outside|53", "ann|150", "many|121", "shop|25"}));
}

void MirrorStartTest::ExpectReconcileToCompareGrants(const TestDaemon& daemon) const {
  MirrorAndCheck(daemon.location(), "bad_");
  sql->Run("UPDATE bad_grants SET remaining = 7 WHERE seq = 4");
  sql->Run("UPDATE bad_grants SET seq = 5 WHERE entry_key = 'm119'");
  sql->Run("UPDATE bad_entries SET group_seq = NULL WHERE seq = 2");
  const Outcome outcome = Check(daemon.location(), "bad_");
  EXPECT_EQ(outcome.status, 1);
  for (const char* finding :
       {R"(bad_grants seq 4: remaining is "7", but the ledger has "0")", "seq 2: group_seq is",
        "bad_grants: 120 the same, 1 different, 1 missing, 1 not in the ledger"}) {
    EXPECT_HAS(outcome.errors, finding);
  }
  sql->Run("DROP TABLE bad_grants");
  EXPECT_EQ(
      Hotledger(Words{"mirror", "--once", sql->url(), "--table-prefix", "bad_"} + daemon.location())
          .status,
      1);
}

void MirrorStartTest::FollowGroupsAndGrantsThroughASnapshotAndARestore() const {
  const TestDaemon daemon(kMirrorTestClock);
  const auto ledger = daemon.Client();
  ledger->Run(Atomic{.key = "signup",
                     .commands = {Open{"ann"}, Open{"shop"},
                                  Credit{.account = "ann", .amount = 100, .ttl_ms = 1000},
                                  Credit{.account = "ann", .amount = 50}, Open{"many"}},
                     .tags = {{"plan", {"it's\0", 5}}}});
  Connect(daemon.address(), {.token = daemon.AddToken("shop", "spend")})
      .value()
      ->Run(Transfer{.key = "gift", .legs = {{"ann", "shop", 30}}, .tags = {{"room", "7"}}});
  Batch grants;  // More than `balance` lists by default.
  for (int i = 0; i < 120; ++i) {
    grants.Add(Credit{.key = fmt::format("m{}", i), .account = "many", .amount = 1, .priority = 1});
  }
  ledger->Run(std::move(grants));
  MirrorAndCheck(daemon.location(), "snap_", {"--from-snapshot"});
  const Seq group =
      RunAll(*ledger, {Hold{"hold", {{"ann", "shop", 40}}, 5000},
                       Atomic{"call",
                              {Adjust{.hold = "hold", .amounts = {20}},
                               Capture{.hold = "hold", .amounts = {5}, .keep_open = true}}}})
          .back()
          .seq;
  daemon.Tell({"backup", scratch / "with-grants"});
  RunAll(*ledger, {AdvanceClock{1000}, Refund{"back", "gift", {10}}, Release{"end", "hold"},
                   Deduct{"use", "many", 3},
                   Credit{.key = "lost", .account = "many", .amount = 1, .priority = 1}});
  MirrorAndCheck(daemon.location(), "snap_");
  ExpectGroupsAndGrantsInTheTables(daemon);
  if (sql->postgres()) ExpectReconcileToCompareGrants(daemon);  // It is the same for any server.

  // With the row of its last step gone, these tables share only part of the group.
  sql->Run(fmt::format("DELETE FROM snap_entries WHERE seq = {}", group + 2));
  const Words restored = {"--data", scratch / "restored"};
  ASSERT_EQ(Hotledger(Words{"restore", scratch / "with-grants"} + restored).status, 0);
  for (const auto& [prefix, shared] : {std::pair("hotledger_", group + 2), {"snap_", group - 1}}) {
    EXPECT_HAS(MirrorAndCheck(restored, prefix), fmt::format("going on from seq {};", shared));
    EXPECT_EQ(sql->Rows(fmt::format("SELECT account, COUNT(*), SUM(remaining), SUM(held) FROM "
                                    "{}grants GROUP BY account ORDER BY account",
                                    prefix)),
              (Words{"ann|1|65|15", "many|120|120|0"}));
  }
}

TEST_P(MirrorStartTest, OldTablesAreUpgradedAndARunningMirrorGoesOnAfterARestore) {
  FollowGroupsAndGrantsThroughASnapshotAndARestore();

  TestDaemon daemon(kMirrorTestClock);
  // Like those of release 0.1.0, these entries have no author.
  daemon.Stop(SIGTERM);
  RunAll(*OpenLedger(daemon.data()).value(), {Open{"a"}, Credit{"fund", "a", 100}, Open{"idle"},
                                              Hold{"hold", {{"a", kOutside, 5}}, 1000}});
  daemon.Start();
  const auto ledger = daemon.Client();
  MirrorAndCheck(daemon.location(), "m_");
  daemon.Tell({"backup", scratch / "backup"});

  sql->Run("ALTER TABLE m_entries DROP happened_at, DROP tags, DROP group_seq, DROP author");
  sql->Run("DROP TABLE m_grants");
  sql->Run("ALTER TABLE m_cursor DROP COLUMN snapshot_seq");
  EXPECT_HAS(Check(daemon.location(), "m_").errors, "run this version's `hotledger mirror` first");
  const auto deduct = [&](const char* key, std::chrono::year year) {
    return Deduct{.key = key,
                  .account = "a",
                  .amount = 1,
                  .happened_at = std::chrono::sys_days(year / 1 / 2)};
  };
  // The clock stands still, so the restored ledger's entries from seq 6 can equal these.
  const std::vector<Command> later = {deduct("dated", std::chrono::year(2029)),
                                      deduct("ancient", std::chrono::year(0)), Cancel{"c1"},
                                      Cancel{"c2"}};
  ledger->Run(Open{"lost"});
  RunAll(*ledger, later);
  MirrorAndCheck(daemon.location(), "m_");
  EXPECT_EQ(sql->Rows("SELECT entry_key FROM m_entries WHERE happened_at BETWEEN '2029-01-01' AND "
                      "'2029-01-03'"),
            Words{"dated"});

  ChildProcess mirror(
      Words{kProgram, "mirror", sql->url(), "--table-prefix", "m_"} + daemon.location(),
      {std::string("HOTLEDGER_TOKEN=") + kToken}, scratch / "log");
  ASSERT_TRUE(Eventually([&] { return !ReadFile(scratch / "log").empty(); }));
  daemon.Stop(SIGKILL);
  std::filesystem::remove_all(daemon.data());
  ASSERT_EQ(Hotledger({"restore", scratch / "backup", "--data", daemon.data()}).status, 0);
  ASSERT_EQ(RunAll(*OpenLedger(daemon.data()).value(),
                   {Open{"other"}, later[0], later[1], later[2], later[3]})
                .back()
                .seq,
            9);
  daemon.Start();
  ASSERT_TRUE(Eventually([&] {
    return ReadFile(scratch / "log").find("going on from seq 4;") != std::string::npos;
  })) << ReadFile(scratch / "log");
  MirrorAndCheck(daemon.location(), "m_");
  EXPECT_EQ(mirror.Stop(SIGTERM), 0);
  EXPECT_EQ(sql->Rows("SELECT account, balance, held FROM m_accounts ORDER BY account"),
            (Words{"a|98|5", "idle|0|0", "other|0|0"}));
  EXPECT_EQ(sql->Rows("SELECT MIN(seq), COUNT(*) FROM m_undone_entries"), Words{"5|5"});
  EXPECT_EQ(sql->Rows("SELECT seq FROM m_undone_legs ORDER BY seq"), (Words{"6", "7"}));

  // Without a shared row, nothing shows how much of the accounts still holds.
  sql->Run("DELETE FROM m_entries WHERE seq < 7");
  ASSERT_EQ(Hotledger({"restore", scratch / "backup", "--data", scratch / "early"}).status, 0);
  const Outcome refused =
      Hotledger({"mirror", sql->url(), "--table-prefix", "m_", "--data", scratch / "early"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_HAS(refused.errors, "no entry that both still hold");
}

TEST_P(MirrorStartTest, NewTablesStartFromThePresentOnRequestOrIfHistoryIsGone) {
  const TestDaemon daemon(kMirrorTestClock);
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", 1'000'000);
  RunAll(*ledger, {Open{"idle", "gold"}, Open{"b"},
                   Hold{"hold", {{"a", "b", 5}}, int64_t{366} * 86'400'000}});
  MirrorAndCheck(daemon.location(), "behind_");
  EXPECT_HAS(MirrorAndCheck(daemon.location(), "quiet_", {"--from-snapshot"}),
             "accounts at seq 5;");
  EXPECT_EQ(sql->Rows("SELECT COUNT(*) FROM quiet_entries"), Words{"0"});
  {
    const std::jthread traffic([&](const std::stop_token& stop) {
      // Each round spends the grant of the round before.
      Fund(*ledger, "u-1", 1);
      int i = 0;
      for (; !stop.stop_requested(); ++i) {
        const std::string name = fmt::format("u{}", i);
        RunAll(*ledger, {Open{name}, Transfer{name, {{"b", name, 0}}},
                         Atomic{name + "g",
                                {Credit{.account = name, .amount = 1, .priority = 1},
                                 Deduct{.account = fmt::format("u{}", i - 1), .amount = 1}}}});
      }
      ledger->Run(Deduct{"last", fmt::format("u{}", i - 1), 1});
    });
    MirrorAndCheck(daemon.location(), "busy_", {"--from-snapshot"});
  }
  EXPECT_EQ(MirrorAndCheck(daemon.location(), "busy_", {"--from-snapshot"}).find("started"),
            std::string::npos);

  RunAll(*ledger, {Credit{.key = "idle", .account = "idle", .amount = 9, .priority = 1},
                   Credit{.key = "used", .account = "b", .amount = 9, .priority = 1}});
  DiscardHistoryUpTo(*ledger, LastSeq(*ledger));
  EXPECT_HAS(MirrorAndCheck(daemon.location(), "new_"), "started from the accounts");
  ledger->Run(Deduct{"more", "b", 7});
  MirrorAndCheck(daemon.location(), "new_");
  EXPECT_EQ(sql->Rows("SELECT entry_key FROM new_entries"), Words{"more"});
  sql->Run("UPDATE new_accounts SET held = 0 WHERE account = 'a'");
  sql->Run("UPDATE new_grants SET remaining = 8 WHERE entry_key = 'idle'");
  const Outcome edited = Check(daemon.location(), "new_");
  EXPECT_HAS(edited.output, "\na,different");
  EXPECT_HAS(edited.errors, "new_grants: 1 the same, 1 different, 0 missing, 0 not in the ledger");
  for (const Words& verb : {Words{"mirror", sql->url()}, {"reconcile", "--mirror", sql->url()}}) {
    const Outcome outcome =
        Hotledger(verb + Words{"--table-prefix", "behind_"} + daemon.location());
    EXPECT_EQ(outcome.status, 1);
    EXPECT_HAS(outcome.errors, "history_gone");
  }
}

INSTANTIATE_TEST_SUITE_P(Sql, MirrorStartTest, testing::Values("postgresql", "mariadb", "mysql"),
                         [](const auto& test) { return std::string(test.param); });

TEST(DiscardedHistory, ReportsWorkOnWhatIsLeftAndSayWhereThatStarts) {
  const TestDaemon daemon(kMirrorTestClock);
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", 100);
  Fund(*ledger, "idle", 7);
  DiscardHistoryUpTo(*ledger, 4);
  // On to noon of the next day.
  const Time now = ledger->Run(Position{}).time;
  const Time noon = std::chrono::floor<std::chrono::days>(now) + std::chrono::hours(36);
  ledger->Run(AdvanceClock{std::chrono::floor<std::chrono::milliseconds>(noon - now).count()});
  const std::string day = TimeText(noon).substr(0, 10);
  const std::string before = std::to_string(LastSeq(*ledger));
  RunAll(*ledger, {Deduct{"k", "a", 30}, Configure{.key = "c", .account = "idle", .overdraft = 2}});

  EXPECT_EQ(daemon.Tell({"export", "--at-seq", before}),
            "account,balance,asset,overdraft\na,100,default,0\nidle,7,default,0\n");
  EXPECT_HAS(daemon.Tell({"export", "--statement", "a", "--since", day}), "deduct,k,-30,70");
  EXPECT_HAS(daemon.Tell({"day-close", day}), "a,default,100,0,30,70\n");
  EXPECT_HAS(daemon.Tell({"feed", "--after", before}), R"("key":"k")");
  for (const Words& words : std::vector<Words>{{"feed"},
                                               {"feed", "--follow"},
                                               {"export", "--at-seq", "2"},
                                               {"export", "--statement", "a"},
                                               {"day-close", "2030-01-01"}}) {
    const Outcome outcome = Hotledger(words + daemon.location());
    EXPECT_EQ(outcome.status, 1) << words.back();
    EXPECT_HAS(outcome.errors, "it has only those after seq ");
  }

  // A program learns from the refusal where it can start.
  const std::string message = ledger->Run(ReadFeed{}).message;
  Seq start = 0;
  ASSERT_TRUE(absl::SimpleAtoi(message.substr(message.rfind(' ')), &start)) << message;
  EXPECT_EQ(ledger->Run(ReadFeed{.after = start}).status, Status::kOk);
}

}  // namespace
}  // namespace hotledger
