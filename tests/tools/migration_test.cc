// Moving from another system: freezes and limits in `import` and `export`, and `adopt-keys`.

#include <fmt/core.h>

#include <filesystem>

#include "engine/books/permissions.h"
#include "tests/support/program.h"
#include "tests/support/random_history.h"
#include "tests/support/raw_socket.h"
#include "tools/csv/adjustment.h"
#include "tools/csv/key_file.h"

namespace hotledger {
namespace {

class MigrationTest : public testing::Test {
 protected:
  Outcome Run(const Words& words, const std::string& input = "") const {
    return Hotledger(words + daemon.location(), input);
  }

  TestDaemon daemon{kAllProtocols};
  std::unique_ptr<Ledger> ledger = daemon.Client();
};

TEST_F(MigrationTest, FreezesAndLimitsSurviveAnImportAndAnExport) {
  const std::string csv =
      "account,balance,asset,overdraft,over_limit,frozen,max_debit,window_amount,window_count,"
      "window_ms,window_offset_ms\n"
      "all,5.00,default,1.00,0.00,all,,,,86400000,0\n"
      "debits,5.00,default,0.00,0.00,debits,,,,86400000,0\n"
      "debt,-5.00,default,2.00,3.00,debits,,,,86400000,0\n"
      "empty,0.00,default,9.00,0.00,all,,,,86400000,0\n"
      "free,1.00,default,0.00,0.00,none,,,,86400000,0\n"
      "limited,-5.00,default,20.00,0.00,none,1.00,2.50,3,3600000,60000\n";
  const Words import = {"import", "-", "--scale", "2"};
  EXPECT_HAS(Run(import, csv).output, "6 new");
  EXPECT_EQ(Run({"export", "--scale", "2"}).output, csv);
  const Seq last = LastSeq(*ledger);
  EXPECT_HAS(Run(import, csv).output, "0 new, 6 already");
  EXPECT_EQ(ledger->Run(Balance{"limited"}).accounts.at(0).window_spent, 0);

  for (const auto& [row, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"free,1,,debits", "another overdraft, freeze or limits"},
           {"debits,5", "another overdraft, freeze or limits"},
           {"all,5,1,debits", "another overdraft, freeze or limits"},
           {"limited,-5,20", "another overdraft, freeze or limits"},
           {"debits,6,,debits", "the balance was 5.00, but the file has 6.00"},
           {"limited,-6,20,all", "the balance was -5.00, but the file has -6.00"},
           {"new,1,,yes", "frozen is \"yes\"; write none, debits"},
           {"new,1,,,0", "the max_debit \"0\" is not a number from 0.01"},
           {"new,1,,,,1.5", "the window_count \"1.5\""}}) {
    const Outcome outcome =
        Run(import, "account,balance,overdraft,frozen,Max Debit,window-count\n" + row);
    EXPECT_NE(outcome.status, 0) << row;
    EXPECT_HAS(outcome.errors, complaint);
  }
  EXPECT_EQ(LastSeq(*ledger), last);
}

TEST_F(MigrationTest, AnImportThatStopsAtAnyStepLeavesNothingToSpendAndResumes) {
  std::string csv = "account,balance,overdraft,frozen,max_debit\n";
  std::vector<std::pair<std::string, Amount>> accounts;
  std::string key;
  for (const Amount balance : {50, 0, -20}) {
    for (const Frozen frozen : {Frozen::kNone, Frozen::kDebits, Frozen::kAll}) {
      const Settings settings{.frozen = frozen, .max_debit = 3};
      for (size_t done = 0; done <= kSteps.size(); ++done) {
        const std::string name = fmt::format("u{}", accounts.size());
        const Row row{
            .account = name, .balance = balance, .overdraft = 30, .restrictions = &settings};
        ledger->Run(Open{name});
        for (const AdjustmentStep step : std::span(kSteps).first(done)) {
          const std::optional<Command> command = Adjustment::Opening(row).CommandFor(step, key);
          EXPECT_TRUE(!command || ledger->Run(*command).ok());
        }
        EXPECT_FALSE(
            ledger->Run(Deduct{"try-" + name, name, frozen == Frozen::kNone ? 4 : 1}).ok());
        csv += fmt::format("{},{},30,{},3\n", name, balance, NameOf(frozen));
        accounts.emplace_back(name, balance);
      }
    }
  }
  const Outcome resumed = Run({"import", "-"}, csv);
  ASSERT_EQ(resumed.status, 0) << resumed.errors;
  const ScratchFolder scratch;
  ASSERT_EQ(Hotledger({"import", "-", "--data", scratch / "whole"}, csv).status, 0);
  EXPECT_EQ(Run({"export"}).output, Hotledger({"export", "--data", scratch / "whole"}).output);
  for (const auto& [name, balance] : accounts) EXPECT_EQ(BalanceOf(*ledger, name), balance);
}

TEST(ImportKeys, EveryFormIsReservedAndSoKeptForGood) {
  std::string key;
  for (const std::string& name : {std::string("a"), std::string(128, 'n')}) {
    const Row row{.account = name};
    for (const int attempt : {1, 2}) {
      for (const AdjustmentStep step : kSteps) {
        EXPECT_TRUE(IsReservedKey(Adjustment{.to = row, .attempt = attempt}.KeyFor(step, key)))
            << key;
      }
    }
  }
  for (const char* own : {"import-2027", "import.csv", "important"})
    EXPECT_FALSE(IsReservedKey(own));
}

TEST_F(MigrationTest, AdoptedOrdersMoveNoMoneyAndUsedKeysAreListed) {
  Fund(*ledger, "a", 10);
  RunAll(*ledger, {Deduct{"order:2", "a", 1}, Cancel{"order:4"}});
  const std::string orders = "id,Order ID\n1,001\n2,2\n3,3\n4,4\n";
  const Words adopt = {"adopt-keys", "-", "--key-prefix", "order:"};
  const std::string used = "line,key,seq,status\n3,order:2,3,ok\n5,order:4,4,cancelled\n";
  EXPECT_EQ(Run(adopt + Words{"--dry-run"}, orders).output, used);
  EXPECT_EQ(Run(adopt, orders + "5,\n").status, 2);
  EXPECT_EQ(LastSeq(*ledger), 4);
  for (const char* counts :
       {"2 new, 0 already adopted, 2 used", "0 new, 2 already adopted, 2 used"}) {
    const Outcome outcome = Run(adopt, orders);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.output, used);
    EXPECT_HAS(outcome.errors, counts);
  }
  EXPECT_EQ(Run(adopt, "3\n9\n").status, 0);
  EXPECT_EQ(Run({"adopt", "order:10"}).status, 0);

  const Outcome again = Run({"deduct", "a", "5", "--key", "order:001"});
  EXPECT_EQ(again.status, 0);
  EXPECT_HAS(again.output, "adopted");
  EXPECT_HAS(Exchange(daemon.http(),
                      HttpPost(R"({"op":"deduct","key":"order:3","account":"a","amount":5})")),
             "HTTP/1.1 200 ");
  EXPECT_EQ(Exchange(daemon.resp(), RespAuth() + RespOf({"DEDUCT", "a", "5", "order:9"})),
            "+OK\r\n*3\r\n$7\r\nadopted\r\n$-1\r\n:1\r\n");
  EXPECT_EQ(BalanceOf(*ledger, "a"), 9);
}

// The keys, or the complaint.
std::string KeysIn(std::string_view text, KeyFile file = {}) {
  const ScratchFolder scratch;
  file.path = scratch / "ids.csv";
  WriteFile(file.path, text);
  std::string keys;
  const absl::Status status =
      ReadKeys(file, [&](std::string_view key, size_t /*line*/) { keys.append(key) += ' '; });
  return status.ok() ? keys : std::string(status.message());
}

TEST(KeyFile, AFileAsPeopleSaveItReadsAsACleanOne) {
  for (const std::string_view text : {
           "007\nA-2\n",
           "007,\nA-2,\n",
           "007;\nA-2;\n",
           "\xEF\xBB\xBF\r\n 007 \r\n\r\n\"A-2\"",
           "ID\r=\"007\"\rA-2\r",
           "Orders of 2026\n\nid;Order ID;amount\n1;'007;1,50\n;;\n2;A-2;3\n",
           "key\tnote\n007\ta, b\nA-2\n",
       }) {
    EXPECT_EQ(KeysIn(text), "007 A-2 ") << text;
  }
  EXPECT_EQ(KeysIn("abc\ndef\n", {.no_header = true}), "abc def ");
  EXPECT_EQ(KeysIn("id,订单号\n1,x\n", {.column = "订单号", .prefix = "o:"}), "o:x ");
}

TEST(KeyFile, WhatMayBeMisreadIsRefusedWithItsLine) {
  for (const auto& [text, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"id,number\n1,77\n", "name the column with --key-column"},
           {"abc\ndef\n", "pass --no-header"},
           {"key,order_id\n1,2\n", "choose with --key-column"},
           {"1\n1.2E+17\n", "line 2: the id \"1.2E+17\" is a number that a spreadsheet"},
           {"key\n1001.0\n", "line 2: the id \"1001.0\""},
           {"1\n1,234\n", "line 2: the row has 2 cells"},
           {"key,amount\n1,5\nTotal,5\n", "line 3: \"Total\" looks like a totals row"},
           {"key\n" + std::string(129, 'k'), "line 2: \"key\" must be"},
           {"", "is empty"}}) {
    EXPECT_HAS(KeysIn(text), complaint);
  }
}

}  // namespace
}  // namespace hotledger
