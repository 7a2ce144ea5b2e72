// import, export and reconcile.

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "tests/support/fake_disk.h"
#include "tests/support/program.h"
#include "tests/support/random_history.h"
#include "tools/common/retry.h"

namespace hotledger {
namespace {

class CsvTest : public testing::Test {
 protected:
  Outcome Run(const Words& words, const std::string& input = "") const {
    return Hotledger(words + daemon.location(), input);
  }
  Outcome RunOn(const std::string& csv, const Words& words) const {
    WriteFile(file, csv);
    return Run(words + Words{file});
  }
  Outcome Import(const std::string& csv) const { return RunOn(csv, {"import"}); }

  TestDaemon daemon;
  std::unique_ptr<Ledger> ledger = daemon.Client();
  ScratchFolder scratch;
  std::string file = scratch / "balances.csv";
  std::string fixes = scratch / "fixes.jsonl";
};

TEST_F(CsvTest, ImportingAgainAfterAReSaveAndTrafficCreditsNobodyTwice) {
  const std::string longest(127, 'n');
  EXPECT_HAS(Import(fmt::format("account,balance,overdraft\na,10,0\nzero,0,0\ndebt,-5,8\n"
                                "{0}1,1,0\n{0}2,2,3\n",
                                longest))
                 .output,
             "5 new, 0 already");
  EXPECT_EQ(ledger->Run(Balance{"debt"}).accounts.at(0).available, 3);
  ledger->Run(Deduct{"k", "a", 4});
  const Seq last = LastSeq(*ledger);
  EXPECT_HAS(Import(fmt::format("Overdraft;Balance;Account\r\n3;2;{}2\r\n8;-5,0;debt\r\n;10;a\r\n"
                                ";0;zero\r\n;7;new\r\n",
                                longest))
                 .output,
             "1 new, 4 already");
  EXPECT_EQ(LastSeq(*ledger), last + 3);
  EXPECT_EQ(BalanceOf(*ledger, "a"), 6);
  EXPECT_EQ(ledger->Run(Lookup{"import:a"}).status, Status::kOk);
  // The key is pinned, because with another hash a repeated import would credit accounts with long
  // names again.
  EXPECT_EQ(ledger->Run(Statement{longest + "1"}).lines.at(0).key,
            "import#1a49c01a8543d1d345fdcfae8b187f67");
}

TEST_F(CsvTest, AConflictStopsAnImportWithItsLineAndNothingChanged) {
  ASSERT_EQ(
      Import("account,balance,overdraft,over_limit\na,10,0\nzero,0,0\nb,1,5\nz,-5,2,3\n").status,
      0);
  Fund(*ledger, "used", 3);
  RunAll(*ledger, {Open{"gold", "gold"}, Open{"merely-open"}, Cancel{"import:taken"}});
  const Seq last = LastSeq(*ledger);
  for (const auto& [row, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"a,11", "the balance was 10, but the file has 11"},
           {"a,0", "the balance was 10, but the file has 0"},
           {"zero,5", "the balance was 0, but the file has 5"},
           {"b,1,6", "the overdraft was 5, but the file has 6"},
           {"b,1", "the overdraft was 5, but the file has 0"},
           {"a,10,2", "the overdraft was 0, but the file has 2"},
           {"z,-5,5", "the overdraft was 2, but the file has 5"},
           {"used,3", "already has other history"},
           {"gold,1", "already exists with the asset \"gold\""},
           {"taken,1", "its key \"import:taken\" was used"}}) {
    const Outcome outcome = Import("account,balance,overdraft\nfresh,1\n" + row);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_HAS(outcome.errors, "balances.csv line 3: ");
    EXPECT_HAS(outcome.errors, complaint);
  }
  EXPECT_EQ(Import("account,balance\nfresh,1\nbad,x\n").status, 2);
  const std::string sound = "account,balance\nfresh,1\nmerely-open,2\n";
  EXPECT_HAS(RunOn(sound, {"import", "--dry-run"}).output, "nothing changed: 2 new");
  EXPECT_EQ(LastSeq(*ledger), last);
  EXPECT_EQ(Import(sound).status, 0);
  EXPECT_EQ(BalanceOf(*ledger, "merely-open"), 2);

  EXPECT_EQ(Hotledger({"import", "--data", scratch / "new", file, "--dry-run"}).status, 0);
  EXPECT_EQ(Hotledger({"import", "--data", scratch / "new", "-"}, "account\n").status, 2);
  EXPECT_FALSE(std::filesystem::exists(scratch / "new"));
}

TEST_F(CsvTest, AnImportThatIsKilledAgainAndAgainEndsWithEachBalanceOnce) {
  constexpr int kAccounts = 70'000;
  std::string csv = "account,balance,overdraft\n";
  for (int i = 0; i < kAccounts; ++i)
    csv += fmt::format("u{},{},{}\n", i, i % 7 - 2, i % 7 < 3 ? 2 : 0);
  WriteFile(file, csv);
  const Seq entries = kAccounts * 3 + kAccounts / 7 * 2;
  int cut_short = 0;
  for (const Seq reach : {Seq{1}, entries * 4 / 10, entries * 7 / 10}) {
    ChildProcess import(Words{kProgram, "import", file} + daemon.location(),
                        {std::string("HOTLEDGER_TOKEN=") + kToken});
    ASSERT_TRUE(Eventually([&] { return LastSeq(*ledger) >= reach; }));
    import.Stop(SIGKILL);
    daemon.Stop(SIGKILL);
    daemon.Start();
    cut_short += static_cast<int>(LastSeq(*ledger) < entries);
  }
  EXPECT_GT(cut_short, 0);
  EXPECT_EQ(Run({"import", file}).status, 0);
  EXPECT_EQ(LastSeq(*ledger), entries);
  EXPECT_HAS(Run({"reconcile", file}).errors, "70000 the same, 0 different, 0 missing");
}

TEST_F(CsvTest, FlowLimitsSlowAnImportAndAReadTokenExportsIt) {
  daemon.Tell({"flow", "--rate", "4000"});
  std::string csv = "account,balance,asset,overdraft\n";
  for (int i = 1000; i < 2000; ++i) csv += fmt::format("u{},{},default,0\n", i, i);
  EXPECT_EQ(Import(csv).status, 0);
  const Words program = {kProgram, "export"};
  EXPECT_EQ(RunProgram(program + daemon.location(), "", daemon.AddToken("reports", "read")).output,
            csv);
}

TEST_F(CsvTest, AnExportHoldsNoFormulaAndImportsBackToTheSame) {
  Amount amount = 1500;
  for (const char* name :
       {"=1+1",  "'=1+1",   "''@x",        "'tis",     "+86",  "-1",   "@me",       " =x",
        "＝x",   "007",     "7",           "a",        "a ",   "A",    "x,\"y\";z", "1.2E+11",
        "total", "account", "x;=1;'=2;'y", "=\"007\"", "'007", "`007", "`x",        "x;'007"}) {
    Fund(*ledger, name, amount++);
  }
  RunAll(*ledger,
         {Open{"debt", "=gold"}, Configure{.key = "c1", .account = "debt", .overdraft = 90},
          Deduct{.key = "-d", .account = "debt", .amount = 70, .memo = "\t=cmd|'x'\n"},
          Configure{.key = "c2", .account = "debt", .overdraft = 20}});
  const std::string csv = Run({"export", "--scale", "3"}).output;
  EXPECT_HAS(csv, "\n'=1+1,1.500,default,0.000,0.000\n");
  EXPECT_HAS(csv, "\ndebt,-0.070,'=gold,0.020,0.050\n");
  EXPECT_HAS(csv, "\n'tis,");
  EXPECT_HAS(csv, "x;'=1;''=2;'y");
  for (const char* start : {"\n=", "\n+", "\n-", "\n@", "\n\" =", "\n＝"}) {
    EXPECT_EQ(csv.find(start), std::string::npos) << start;
  }
  ASSERT_EQ(Hotledger({"import", "--data", scratch / "copy", "-", "--scale", "3"}, csv).status, 0);
  const auto listing = [](Ledger& one) {
    Reply reply = one.Run(Accounts{});
    for (AccountState& state : reply.accounts) state.version = 0;
    return JsonOf(reply);
  };
  EXPECT_EQ(listing(*OpenLedger(scratch / "copy").value()), listing(*ledger));
  EXPECT_HAS(Run({"export", "--statement", "debt"}).output,
             "Z,deduct,'-d,-70,-70,2,\"'\t'=cmd|'x'\n\"\n");
}

TEST_F(CsvTest, AnExportUnderTrafficIsOfOneSeq) {
  constexpr int kAccounts = 25'000;
  std::string csv = "account,balance\n";
  for (int i = 0; i < kAccounts; ++i) csv += fmt::format("u{},100\n", i);
  ASSERT_EQ(Import(csv).status, 0);
  std::jthread traffic([&](const std::stop_token& stop) {
    for (Dice dice(1); !stop.stop_requested();) {
      const auto any = [&] { return fmt::format("u{}", dice.Below(kAccounts)); };
      Batch batch;
      while (batch.size() < 50)
        batch.Add(Transfer{std::to_string(dice.Word()), {{any(), any(), 7}}});
      ledger->Run(std::move(batch));
    }
  });
  const Outcome first = Run({"export"});
  traffic = {};
  const std::string seq = std::to_string(std::stoll(first.errors.substr(first.errors.rfind(' '))));
  EXPECT_GT(LastSeq(*ledger), std::stoll(seq));
  EXPECT_TRUE(Run({"export", "--at-seq", seq}).output == first.output);
  EXPECT_EQ(RunOn(first.output, {"reconcile", "--at-seq", seq}).status, 0);
  EXPECT_HAS(Hotledger({"import", "--data", scratch / "none", file, "--dry-run"}).output,
             " 25000  2500000\n");
}

TEST_F(CsvTest, AStatementRunsOverAllItsPages) {
  Fund(*ledger, "a", 20'000);
  Batch batch;
  while (batch.size() < 12'000) batch.Add(Deduct{std::to_string(batch.size()), "a", 1});
  ledger->Run(std::move(batch));
  const std::string csv = Run({"export", "--statement", "a", "--scale", "2"}).output;
  EXPECT_EQ(std::count(csv.begin(), csv.end(), '\n'), 12'002);
  EXPECT_TRUE(csv.ends_with("Z,credit,fund-a,200.00,200.00,1,\n"));
  EXPECT_EQ(Run({"export", "--statement", "a", "--until", "2001-01-01T00:00:00Z"}).output,
            "seq,time,op,key,change,balance,version,memo\n");
  EXPECT_EQ(Run({"export", "--statement", "nobody"}).status, 2);
}

TEST_F(CsvTest, ReconcileListsEachKindAndItsCorrectionsApplyOnce) {
  ASSERT_EQ(Import("account,balance,overdraft\nsame,1\nlow,5\nhigh,9\nextra,4\nempty,0\nlimit,1,3\n"
                   "sinks,2\n")
                .status,
            0);
  const Seq last = LastSeq(*ledger);
  const std::string books =
      "account,balance,overdraft\nsame,1\nlow,8\nhigh,2\nnew,-6,6\nlimit,1,1\nsinks,-9,4\n";
  const Outcome outcome = RunOn(books, {"reconcile", "--corrections", fixes});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.output.substr(outcome.output.find('\n') + 1),
            "extra,extra,4,,-4,default,,0,\n"
            "high,different,9,2,-7,default,,0,0\n"
            "limit,different,1,1,0,default,,3,1\n"
            "low,different,5,8,3,default,,0,0\n"
            "sinks,different,2,-9,-11,default,,0,4\n"
            "new,missing,,-6,-6,,,,6\n");
  EXPECT_EQ(LastSeq(*ledger), last);
  Run({"apply", fixes});
  const Seq corrected = LastSeq(*ledger);
  Run({"apply", fixes});
  EXPECT_EQ(Run({"reconcile", file}).status, 0);
  // Reconciling at the same seq gives the same keys, so nothing is applied twice.
  Run({"reconcile", file, "--at-seq", std::to_string(last), "--corrections", fixes});
  Run({"apply", fixes});
  EXPECT_EQ(LastSeq(*ledger), corrected);

  EXPECT_HAS(RunOn("account,balance,asset\nsame,1,gold\n",
                   {"reconcile", "--prefix", "sa", "--corrections", fixes})
                 .errors,
             "1 have none");
  EXPECT_EQ(ReadFile(fixes), "");
  EXPECT_EQ(Run({"reconcile", file, "--corrections", file}).status, 2);
  EXPECT_EQ(Run({"reconcile"}).status, 2);
}

TEST_F(CsvTest, ACorrectionOfThePresentLapsesWithTrafficAndOneOfThePastDoesNot) {
  Fund(*ledger, "a", 100);
  RunOn("account,balance\na,120\n", {"reconcile", "--corrections", fixes});
  ledger->Run(Deduct{"k1", "a", 1});
  EXPECT_HAS(Run({"apply", fixes}).output, "version_conflict");
  RunOn("account,balance\na,119\n", {"reconcile", "--at-seq", "3", "--corrections", fixes});
  ledger->Run(Deduct{"k2", "a", 1});
  Run({"apply", fixes});
  EXPECT_EQ(BalanceOf(*ledger, "a"), 118);
}

TEST_F(CsvTest, AStaleCorrectionGrantsNoOverdraft) {
  for (const char* row : {"a,90,500", "a,100,500", "a,-400,500"}) {
    Import("account,balance,overdraft\na,100,50\n");
    RunOn("account,balance,overdraft\n" + std::string(row), {"reconcile", "--corrections", fixes});
    for (const char* key : {"-risk", "-again"}) {
      ledger->Run(Configure{.key = std::string(row) + key, .account = "a", .overdraft = 0});
    }
    Run({"apply", fixes});
    EXPECT_EQ(ledger->Run(Balance{"a"}).accounts.at(0).available, 100) << row;
  }
}

TEST_F(CsvTest, ACorrectionOfBalanceAndOverdraftIsMadeWholeOrNotAtAll) {
  Fund(*ledger, "a", 100);
  const auto correct = [&](const Command& meanwhile, const Words& moment) {
    RunOn("account,balance,overdraft\na,-400,500\n",
          Words{"reconcile", "--corrections", fixes} + moment);
    ledger->Run(meanwhile);
    return Run({"apply", fixes}).output;
  };
  EXPECT_HAS(correct(Deduct{"one-write", "a", 1}, {}), "version_conflict");
  EXPECT_HAS(correct(Configure{.key = "freeze", .account = "a", .frozen = Frozen::kAll},
                     {"--at-seq", "3"}),
             "frozen");
  EXPECT_EQ(ledger->Run(Balance{"a"}).accounts.at(0).available, 99);
}

TEST_F(CsvTest, ACorrectionThatWasRefusedCanBeWrittenAgainAndStillAppliesOnce) {
  Fund(*ledger, "a", 100);
  ledger->Run(Deduct{"k1", "a", 70});
  Fund(*ledger, "late", 5);
  const auto correct = [&] {
    RunOn("account,balance\na,40\nlate,3\n",
          {"reconcile", "--at-seq", "2", "--corrections", fixes});
    return Run({"apply", fixes}).output;
  };
  EXPECT_HAS(correct(), "insufficient_funds");
  ledger->Run(Credit{"k2", "a", 500});
  correct();
  correct();
  EXPECT_EQ(BalanceOf(*ledger, "a"), 470);
  EXPECT_EQ(BalanceOf(*ledger, "late"), 8);
  EXPECT_HAS(Import("account,balance\nlate,3\n").output, "0 new, 1 already");
}

TEST_F(CsvTest, ACorrectionNeitherGuessesAnAssetNorEmptiesAnother) {
  ASSERT_EQ(Import("account,balance,asset\na,1,usd\np,7000,points\n").status, 0);
  const std::string books = "account,balance\na,1\nb,2\n";
  EXPECT_HAS(RunOn(books + "p,7000\n", {"reconcile", "--corrections", fixes}).errors,
             "need --asset");
  EXPECT_EQ(ReadFile(fixes), "");
  EXPECT_HAS(
      RunOn(books, {"reconcile", "--asset", "usd", "--corrections", fixes}).errors,
      "1 the same, 0 different, 1 missing from the ledger, 0 extra (not counting 1 of other");
  Run({"apply", fixes});
  EXPECT_EQ(Run({"export"}).output,
            "account,balance,asset,overdraft\na,1,usd,0\nb,2,usd,0\np,7000,points,0\n");
}

TEST(RunAllWithRetries, SendsAgainWhatABusyLedgerTurnedAway) {
  FakeDisk disk;
  const auto ledger = LedgerOn(disk.Open());
  Fund(*ledger, "a", kMaxAmount);
  std::vector<int> answers(30'000);
  size_t sent = 0;
  ASSERT_OK(RunAllWithRetries(
      *ledger, answers.size(),
      [&](size_t i, Batch& batch) {
        if (++sent == 29'000) disk.spare_bytes = 0;
        if (i + 1 < sent) disk.spare_bytes = INT64_MAX;
        batch.Add(Deduct{std::to_string(i), "a", 1});
      },
      [&](size_t i, const Reply& reply) {
        answers[i] += reply.ok() ? 1 : 2;
        return absl::OkStatus();
      }));
  EXPECT_GT(sent, answers.size());
  EXPECT_EQ(answers, std::vector(answers.size(), 1));
}

}  // namespace
}  // namespace hotledger
