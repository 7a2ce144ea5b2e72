#include <fmt/core.h>

#include <atomic>
#include <filesystem>
#include <memory>

#include "absl/strings/str_replace.h"
#include "engine/format/command_codec.h"
#include "tests/support/random_history.h"
#include "tests/support/sql_server.h"
#include "tools/mirror/tables.h"

namespace hotledger {
namespace {

class MirrorTest : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (std::string_view(GetParam()) == "mysql" && !HasMysql()) GTEST_SKIP() << kNoMysql;
    sql = std::make_unique<SqlServer>(GetParam());
  }

  Outcome MirrorOnce(const std::string& folder, const Words& flags = {}) const {
    return Hotledger(Words{"mirror", "--data", folder, sql->url()} + flags);
  }

  static void ExpectRows(const Words& got, const Words& wanted) {
    EXPECT_EQ(got.size(), wanted.size());
    const auto [one, other] = std::mismatch(got.begin(), got.end(), wanted.begin(), wanted.end());
    if (one != got.end() && other != wanted.end()) {
      EXPECT_EQ(*one, *other);
    }
  }

  // Compares every cell of every row with the ledger.
  void ExpectSameAs(Ledger& ledger) const {
    Words entries;
    Words legs;
    WalkFeed(ledger, 0, [&](const FeedEntry& entry) {
      const auto labels = std::visit([](auto& one) { return LabelsOfFields(one); }, entry.command);
      const std::string_view op = kOps.at(entry.command.index()).name;
      entries.push_back(fmt::format(
          "{}|{}|{}|{}|{}|{}|{}|{}", entry.seq, entry.time.time_since_epoch().count(), op,
          StatusName(entry.status), labels.key,
          absl::StrReplaceAll(std::string(labels.memo), {{std::string(1, '\0'), "\uFFFD"}}),
          entry.original, JsonOf(entry.command)));
      std::vector<const FeedAccount*> lapses;
      for (const FeedAccount& one : entry.accounts) {
        if (one.lapsed != 0) lapses.push_back(&one);
      }
      int64_t place = -std::ssize(lapses);
      for (const FeedAccount* one : lapses) {
        legs.push_back(fmt::format("{}|{}|{}|@outside|{}|moved", entry.seq, place++, one->account,
                                   one->lapsed));
      }
      const bool frees = op == "release" || std::holds_alternative<Expire>(entry.command);
      for (const Leg& leg : entry.legs) {
        legs.push_back(fmt::format("{}|{}|{}|{}|{}|{}", entry.seq, place++, leg.from, leg.to,
                                   leg.amount,
                                   op == "hold"     ? "reserved"
                                   : op == "adjust" ? "adjusted"
                                   : frees          ? "freed"
                                                    : "moved"));
      }
    });
    ExpectRows(sql->Rows(fmt::format(
                   "SELECT seq, {}, op, status, entry_key, memo, COALESCE(original_seq, 0), "
                   "command FROM hotledger_entries ORDER BY seq",
                   sql->postgres() ? "(extract(epoch FROM time) * 1000000)::bigint"
                                   : "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', time)")),
               entries);
    ExpectRows(sql->Rows("SELECT * FROM hotledger_legs ORDER BY seq, leg"), legs);
    Words accounts;
    Words grants;
    for (const AccountState& one : ledger.Run(Accounts{.limit = 10'000}).accounts) {
      const Reply full = ledger.Run(Balance{.account = one.account, .all_grants = true});
      for (const OpenGrant& grant : full.accounts.at(0).grants) {
        grants.push_back(fmt::format("{}|{}|{}|{}|{}", one.account, *grant.seq, grant.key,
                                     grant.remaining, grant.held));
      }
      const Reply last = ledger.Run(Statement{one.account, 1});
      accounts.push_back(fmt::format(
          "{}|{}|{}|{}|{}|{}|{}", one.account, one.asset, one.balance, *one.held,
          one.available - one.balance + *one.held, one.version,
          last.lines.empty() ? ledger.Run(Open{one.account, one.asset}).seq : last.lines[0].seq));
    }
    ExpectRows(sql->Rows("SELECT * FROM hotledger_accounts ORDER BY account"), accounts);
    ExpectRows(sql->Rows("SELECT account, seq, entry_key, remaining, held FROM hotledger_grants "
                         "WHERE remaining > 0 "
                         "ORDER BY account, priority, expires_at IS NULL, expires_at, seq"),
               grants);
    // Each account's moved legs add up to its balance.
    EXPECT_EQ(
        sql->Rows("SELECT COUNT(*) FROM (SELECT account FROM ("
                  "SELECT account, -balance AS amount FROM hotledger_accounts UNION ALL "
                  "SELECT to_account, amount FROM hotledger_legs WHERE effect = 'moved' UNION ALL "
                  "SELECT from_account, -amount FROM hotledger_legs WHERE effect = 'moved') moves "
                  "WHERE account <> '@outside' GROUP BY account HAVING SUM(amount) <> 0) wrong"),
        Words{"0"});
  }

  std::unique_ptr<SqlServer> sql;
  ScratchFolder scratch;
  std::string data = scratch / "ledger";
};

TEST_P(MirrorTest, HoldsEveryKindOfEntryAndAnyTextAndReconciles) {
  WriteRandomHistory(data, 2);
  const Words names = {"bob",
                       "Bob",
                       "bob ",
                       "bób",
                       "NULL",
                       "\\N",
                       "\\.",
                       "😀",
                       "x'); DROP TABLE hotledger_legs; --",
                       "{\"q\",\\}",
                       std::string(128, '\\')};
  // The names are mirrored once as new rows, and once as changes to those rows.
  for (const std::string_view round : {"a", "b"}) {
    auto ledger = OpenLedger(data).value();
    for (size_t i = 0; i < names.size(); ++i) {
      ledger->Run(Open{names[i], "it's"});
      EXPECT_TRUE(ledger
                      ->Run(Credit{.key = fmt::format("{}\\{}", round, i),
                                   .account = names[i],
                                   .amount = static_cast<Amount>(i + 1),
                                   .memo = std::string_view("\t\r\n\\.\n\0'\\", 9)})
                      .ok());
    }
    ledger->Run(Hold{round, {{"bob", "Bob", 1}}, 86'400'000});
    ledger = nullptr;
    const Outcome outcome = MirrorOnce(data);
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
  }
  EXPECT_HAS(MirrorOnce(data).output, ", 0 of them new");
  ExpectSameAs(*OpenLedger(data).value());
  EXPECT_EQ(sql->Rows("SELECT balance FROM hotledger_accounts WHERE account = 'bob'"), Words{"2"});

  // The mirror is compared at its own seq, so lag doesn't count as a difference.
  Fund(*OpenLedger(data).value(), "bob-later", 5);
  const Words reconcile = {"reconcile", "--data", data, "--mirror", sql->url()};
  EXPECT_EQ(Hotledger(reconcile).status, 0);
  sql->Run("UPDATE hotledger_accounts SET balance = 3 WHERE account = 'bob'");
  sql->Run("UPDATE hotledger_accounts SET account = 'rob' WHERE account = 'Bob'");
  const Outcome outcome = Hotledger(reconcile);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.output.substr(outcome.output.find('\n') + 1),
            fmt::format("Bob,extra,4,,-4,it's,,0,,4,,0,,{0},\n"
                        "bob,different,2,3,1,it's,it's,0,0,4,4,2,2,{0},{0}\n"
                        "rob,missing,,4,4,,it's,,0,,4,,0,,{0}\n",
                        sql->Rows("SELECT seq FROM hotledger_cursor").at(0)));
}

TEST_P(MirrorTest, ReconcileFindsAnyEditedMissingOrAddedRow) {
  {
    const auto ledger = OpenLedger(data).value();
    Fund(*ledger, "a", 100);  // Seqs 1 and 2.
    RunAll(*ledger, {Open{"b"}, Transfer{"gift", {{"a", "b", 7}, {"a", kOutside, 3}}},
                     Hold{"hold", {{"a", "b", 5}}, 86'400'000},
                     Deduct{.key = "last", .account = "a", .amount = 1, .memo = "tea"}});
  }
  ASSERT_EQ(MirrorOnce(data).status, 0);
  const Words reconcile = {"reconcile", "--data", data, "--mirror", sql->url()};
  EXPECT_HAS(Hotledger(reconcile).errors, "hotledger_legs: 5 the same, 0 different, 0 missing");
  for (const char* table : {"accounts", "entries", "legs"}) {
    sql->Run(fmt::format("CREATE TABLE saved_{0} AS SELECT * FROM hotledger_{0}", table));
  }
  // Runs `statement` on the table, then reconciles, and then undoes the statement.
  const auto reconcile_after = [&](const char* table, const std::string& statement) {
    sql->Run(absl::StrReplaceAll(statement, {{"$T", std::string("hotledger_") + table}}));
    Outcome outcome = Hotledger(reconcile);
    sql->Run(fmt::format("DELETE FROM hotledger_{}", table));
    sql->Run(fmt::format("INSERT INTO hotledger_{0} SELECT * FROM saved_{0}", table));
    return outcome;
  };
  for (const auto& [table, statement, finding] : std::vector<std::array<const char*, 3>>{
           {"legs", "UPDATE $T SET amount = 4 WHERE seq = 4 AND leg = 1",
            R"(hotledger_legs seq 4 leg 1: amount is "4", but the ledger has "3")"},
           {"legs", "UPDATE $T SET to_account = '' WHERE seq = 2", "seq 2 leg 0: to_account is"},
           {"legs", "UPDATE $T SET from_account = 'A' WHERE seq = 6", "leg 0: from_account is"},
           {"legs", "UPDATE $T SET effect = 'moved'", "seq 5 leg 0: effect is"},
           {"legs", "DELETE FROM $T WHERE seq = 5", "seq 5 leg 0: the row is missing"},
           {"legs", "DELETE FROM $T WHERE seq = 6", "seq 6 leg 0: the row is missing"},
           {"legs", "DELETE FROM $T WHERE seq <= 4 AND leg = 0", "seq 4 leg 0: the row is missing"},
           {"legs", "DELETE FROM $T", "seq 6 leg 0: the row is missing"},
           {"legs", "INSERT INTO $T VALUES (4, 2, 'a', 'b', 1, 'moved')",
            "seq 4 leg 2: the ledger"},
           {"legs", "INSERT INTO $T VALUES (0, 0, 'a', 'b', 1, 'moved')",
            "seq 0 leg 0: the ledger"},
           {"legs", "INSERT INTO $T VALUES (7, 0, 'a', 'b', 1, 'moved')",
            "seq 7 leg 0: the ledger"},
           {"entries", "UPDATE $T SET time = '2001-02-03 04:05:06' WHERE seq = 3",
            "seq 3: time is"},
           {"entries", "UPDATE $T SET op = 'credit' WHERE seq = 6", "seq 6: op is"},
           {"entries", "UPDATE $T SET status = 'frozen' WHERE seq = 6", "seq 6: status is"},
           {"entries", "UPDATE $T SET entry_key = NULL WHERE seq = 4", "seq 4: entry_key is"},
           {"entries", "UPDATE $T SET memo = 'tea ' WHERE seq = 6", "seq 6: memo is"},
           {"entries", "UPDATE $T SET original_seq = 1 WHERE seq = 6", "seq 6: original_seq is"},
           {"entries", "UPDATE $T SET command = '{}' WHERE seq = 1", "seq 1: command is"},
           {"entries", "DELETE FROM $T WHERE seq = 2", "entries seq 2: the row is missing"},
           {"accounts", "UPDATE $T SET held = 0", ",5,0,6,6\n"},
           {"accounts", "UPDATE $T SET last_seq = 1 WHERE account = 'a'", ",5,5,6,1\n"},
       }) {
    const Outcome outcome = reconcile_after(table, statement);
    EXPECT_EQ(outcome.status, 1) << statement;
    EXPECT_HAS(outcome.errors + outcome.output, finding) << statement;
  }
  for (const auto& [table, count] : {std::pair("entries", 4), {"legs", 3}}) {
    const Outcome pruned = reconcile_after(table, "DELETE FROM $T WHERE seq < 5");
    EXPECT_EQ(pruned.status, 0) << pruned.errors;
    EXPECT_HAS(pruned.errors, fmt::format("not counting {} old rows", count));
  }

  // A history that takes several queries, with a gap that covers at least one of them.
  {
    const auto ledger = OpenLedger(data).value();
    const std::string memo(250, 'm');
    Batch batch;
    for (int i = 0; i < 12'000; ++i) {
      batch.Add(Credit{.key = std::to_string(i), .account = "b", .amount = 1, .memo = memo});
    }
    ledger->Run(std::move(batch));
  }
  ASSERT_EQ(MirrorOnce(data).status, 0);
  sql->Run("DELETE FROM hotledger_entries WHERE seq BETWEEN 1001 AND 11000");
  sql->Run("DELETE FROM hotledger_legs WHERE seq <= 11000");
  const std::string errors = Hotledger(reconcile).errors;
  EXPECT_HAS(errors, "entries: 2006 the same, 0 different, 10000 missing, 0 not in the ledger\n");
  EXPECT_HAS(errors, "legs: 1006 the same, 0 different, 0 missing, 0 not in the ledger (not");
  EXPECT_LT(errors.size(), 3000U);
}

TEST_P(MirrorTest, RefusesTablesThatAreNotThisHistorysAndNeverShowsAPassword) {
  Fund(*OpenLedger(data).value(), "a", 5);
  ASSERT_EQ(Hotledger({"backup", "--data", data, scratch / "backup"}).status, 0);
  std::filesystem::copy(data, scratch / "copy", std::filesystem::copy_options::recursive);
  Fund(*OpenLedger(data).value(), "b", 5);
  ASSERT_EQ(MirrorOnce(data).status, 0);
  ASSERT_EQ(Hotledger({"restore", scratch / "backup", "--data", scratch / "restored"}).status, 0);
  for (const auto& [name, cause] : {std::pair("other", "another ledger"),
                                    {"restored", "before a restore"},
                                    {"copy", "another entry there"}}) {
    for (const char* account : {"x", "y", "z"})
      Fund(*OpenLedger(scratch / name).value(), account, 1);
    std::vector outcomes = {
        Hotledger({"reconcile", "--data", scratch / name, "--mirror", sql->url()})};
    // The mirror itself goes on after a restore.
    if (name != std::string_view("restored")) outcomes.push_back(MirrorOnce(scratch / name));
    for (const Outcome& outcome : outcomes) {
      EXPECT_EQ(outcome.status, 1);
      EXPECT_HAS(outcome.errors, cause);
    }
  }
  ExpectSameAs(*OpenLedger(data).value());
  EXPECT_EQ(MirrorOnce(scratch / "restored", {"--table-prefix", "second_"}).status, 0);
  EXPECT_EQ(MirrorOnce(data, {"--table-prefix", "x; --"}).status, 2);
  // A conflicting row stops the mirror, and nothing of that transaction is committed.
  sql->Run("INSERT INTO hotledger_accounts VALUES ('c', 'default', 0, 0, 0, 0, 0)");
  Fund(*OpenLedger(data).value(), "c", 5);
  EXPECT_EQ(MirrorOnce(data).status, 3);
  EXPECT_EQ(sql->Rows("SELECT seq, (SELECT MAX(seq) FROM hotledger_legs) FROM hotledger_cursor"),
            Words{"4|4"});
  sql->Run("DROP TABLE hotledger_legs");
  EXPECT_EQ(MirrorOnce(data).status, 1);
  sql->Run("DELETE FROM hotledger_entries WHERE seq = 4");
  EXPECT_HAS(MirrorOnce(data).errors, "hotledger_entries ends at 3");
  sql->Run("DROP TABLE hotledger_cursor");
  EXPECT_HAS(MirrorOnce(data).errors, "hotledger_cursor has none");

  for (const std::string& url :
       {sql->url("hunter2"), sql->url("x@hunter2"), sql->url("hunter2/x"), sql->url("hunter2%zz"),
        sql->url("hunter2") + "?what=hunter2", "x" + sql->url("hunter2")}) {
    for (const Words& words :
         {Words{"mirror", url}, {"mirror", "--to=" + url}, {"reconcile", url}}) {
      const Outcome outcome = Hotledger(words + Words{"--data", data});
      EXPECT_GE(outcome.status, 2);
      EXPECT_EQ(outcome.errors.find("hunter2"), std::string::npos) << outcome.errors;
    }
  }
}

TEST_P(MirrorTest, TwoAtOnceAgreeWithTheLedgerThoughEverythingIsKilledUnderLoad) {
  TestDaemon daemon;
  const auto ledger = daemon.Client();
  for (int i = 0; i < 200; ++i) ledger->Run(Open{std::to_string(i)});
  std::array<std::unique_ptr<ChildProcess>, 2> mirrors;
  const auto start = [&](size_t which) {
    mirrors.at(which) = std::make_unique<ChildProcess>(
        Words{kProgram, "mirror"} + daemon.location(),
        Words{std::string("HOTLEDGER_TOKEN=") + kToken, "HOTLEDGER_DATABASE=" + sql->url()},
        scratch / fmt::format("log-{}", which));
  };
  const auto reaches = [&](Seq seq) {
    return Eventually([&] {
      const Words cursor = sql->Rows("SELECT seq FROM hotledger_cursor");
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return !cursor.empty() && std::stoll(cursor[0]) >= seq;
    });
  };
  // A mirror that can't connect as it starts gives up, so kill nothing else until it has connected.
  const auto await_start = [&](size_t which) {
    EXPECT_TRUE(
        Eventually([&] { return !ReadFile(scratch / fmt::format("log-{}", which)).empty(); }));
  };
  start(0);
  start(1);
  std::jthread load([&](const std::stop_token& stop) {
    for (Dice dice(1); !stop.stop_requested();) {
      const auto any = [&] { return std::to_string(dice.Below(200)); };
      Batch batch;
      for (int i = 0; i < 10; ++i) {
        const std::string key = std::to_string(dice.Word());
        batch.Add(Credit{key, any(), dice.Between(1, 100)});
        batch.Add(
            Transfer{key + "t", {{any(), any(), dice.Between(1, 200)}, {any(), kOutside, 9}}});
        batch.Add(Hold{key + "h", {{any(), any(), 20}}, dice.Between(1, 30)});
        batch.Add(Refund{key + "r", key + "t", {1, 1}});
        if (i > 0) continue;
        batch.Add(Atomic{key + "g",
                         {Credit{.account = any(), .amount = 30, .ttl_ms = dice.Between(1, 30)},
                          Adjust{.hold = key + "h", .amounts = {10}}}});
      }
      ledger->Run(std::move(batch));
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  });
  await_start(0);
  await_start(1);
  Dice dice(2);
  for (int64_t round = 0; round < Setting("HOTLEDGER_KILLS", 3); ++round) {
    for (const int victim : {0, 1, 2}) {
      ASSERT_TRUE(reaches(LastSeq(*ledger)));
      EXPECT_EQ(sql->Rows("SELECT (SELECT COUNT(*) FROM hotledger_entries WHERE op = 'atomic' AND "
                          "status = 'ok') * 2 - "
                          "(SELECT COUNT(group_seq) FROM hotledger_entries)"),
                Words{"0"});
      if (round == 0 && victim == 0) {  // Both mirrors write while this compares.
        const Outcome live =
            Hotledger(Words{"reconcile", "--mirror", sql->url()} + daemon.location());
        EXPECT_EQ(live.status, 0) << live.output << live.errors;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(dice.Between(0, 40'000)));
      if (victim == 0) {
        const size_t which = static_cast<size_t>(round) % 2;
        mirrors.at(which)->Stop(SIGKILL);
        std::filesystem::remove(scratch / fmt::format("log-{}", which));
        start(which);
        await_start(which);
      } else if (victim == 1) {
        daemon.Stop(SIGKILL);
        daemon.Start();
      } else {
        sql->Kill();
        sql->Start();
      }
    }
  }
  load = {};
  std::this_thread::sleep_for(std::chrono::milliseconds(30));  // Until the last grant is due.
  ASSERT_TRUE(Eventually([&] {
    const Reply all = ledger->Run(Accounts{.limit = 200});
    return std::all_of(all.accounts.begin(), all.accounts.end(),
                       [](const AccountState& one) { return one.held == 0; });
  }));
  ASSERT_TRUE(reaches(LastSeq(*ledger)));
  ExpectSameAs(*ledger);
  for (const auto& mirror : mirrors) EXPECT_EQ(mirror->Stop(SIGTERM), 0);
  const std::string logs = ReadFile(scratch / "log-0") + ReadFile(scratch / "log-1");
  EXPECT_HAS(logs, "another mirror writes these tables");
  EXPECT_HAS(logs, "waiting for the database");
  EXPECT_EQ(logs.find(kSqlPassword), std::string::npos);
  std::cout << LastSeq(*ledger) << " entries agree\n";
}

INSTANTIATE_TEST_SUITE_P(Sql, MirrorTest, testing::Values("postgresql", "mariadb", "mysql"),
                         [](const auto& test) { return std::string(test.param); });

TEST(Mirror, AnEntryWithoutAnAccountsNameMakesNoRows) {
  MirrorRows rows;
  const std::vector<FeedEntry> nameless = {
      {.seq = 7, .command = Open{""}},
      {.seq = 7, .legs = {{kOutside, "", 5}}, .command = Credit{"k", "a", 5}},
      {.seq = 7, .accounts = {FeedAccount{}}, .command = Credit{"k", "a", 5}}};
  for (const FeedEntry& entry : nameless) {
    EXPECT_HAS(rows.Add(entry).message(), "seq 7 without the name of an account");
  }
  EXPECT_TRUE(rows.empty());
}

TEST(Mirror, TheProgramLinksNoSqlClientAndNoIcu) {
  const std::string libraries = RunProgram({"ldd", kProgram}).output;
  EXPECT_HAS(libraries, "librocksdb");
  EXPECT_EQ(libraries.find("libicu"), std::string::npos);
  EXPECT_EQ(libraries.find("libpq"), std::string::npos);
  EXPECT_EQ(libraries.find("libmariadb"), std::string::npos);
}

}  // namespace
}  // namespace hotledger
