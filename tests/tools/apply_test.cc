// `hotledger apply` checks a regular file before it runs any of it, and streams anything else.

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "tests/support/program.h"

namespace hotledger {
namespace {

// The deduct succeeds only if the credit of `amount` has run.
std::string CreditThenDeduct(std::string_view amount) {
  return fmt::format(R"({{"op":"open","account":"a"}}
{{"op":"credit","key":"c","account":"a","amount":{}}}
{{"op":"deduct","key":"d","account":"a","amount":30}}
)",
                     amount);
}

class ApplyTest : public testing::Test {
 protected:
  Outcome ApplyFile(const std::string& text) const {
    WriteFile(file, text);
    return Hotledger({"apply", "--data", data, file});
  }

  // Runs `script` with the program, the ledger and the file as $0, $1 and $2.
  Outcome Shell(const std::string& script) const {
    return RunProgram({"bash", "-c", script, kProgram, data, file});
  }

  ScratchFolder scratch;
  std::string data = scratch / "ledger";
  std::string file = scratch / "commands.jsonl";
};

TEST_F(ApplyTest, AFileWithAnInvalidLineRunsNothingSoItsCorrectionEndsOnTheRightBalance) {
  for (const char* amount : {"\"1OO\"", "-100", "100.5", "100,", "100,\"memmo\":\"x\""}) {
    const Outcome outcome = ApplyFile(CreditThenDeduct(amount));
    EXPECT_EQ(outcome.status, 2) << amount;
    EXPECT_EQ(outcome.output, "");
    EXPECT_HAS(outcome.errors, "commands.jsonl line 2: ");
    EXPECT_HAS(outcome.errors, "nothing was run");
    EXPECT_FALSE(std::filesystem::exists(data));
  }
  EXPECT_EQ(ApplyFile(CreditThenDeduct("100")).status, 0);
  EXPECT_EQ(BalanceOf(*OpenLedger(data).value(), "a"), 70);
}

TEST_F(ApplyTest, TheCheckReachesTheLastLineAndListsOnlyTheFirstProblems) {
  std::string text;
  for (int i = 0; i < 20'000; ++i) text += "{\"op\":\"open\",\"account\":\"a\"}\r\n";
  EXPECT_HAS(ApplyFile(text + "\r\n{\"op\":\"open\",\"acc").errors, "line 20002: ");
  EXPECT_HAS(ApplyFile(text + std::string(2 << 20, 'x')).errors, "at most 1048576 bytes");
  for (int i = 0; i < 100; ++i) text += "{\"op\":\"\\u001b[2J\"}\n";
  const std::string errors = ApplyFile(text).errors;
  EXPECT_HAS(errors, "line 20020: ");
  EXPECT_HAS(errors, "and 80 more");
  EXPECT_EQ(errors.find('\x1b'), std::string::npos);
  EXPECT_FALSE(std::filesystem::exists(data));
}

TEST_F(ApplyTest, AFileOnStandardInputIsCheckedTooFromWhereTheShellLeftIt) {
  WriteFile(file, CreditThenDeduct("x"));
  EXPECT_HAS(Shell(R"("$0" apply --data "$1" <"$2")").errors, "standard input line 2: ");
  EXPECT_FALSE(std::filesystem::exists(data));
  WriteFile(file, "a title\n" + CreditThenDeduct("100"));
  EXPECT_EQ(Shell(R"({ read -r; "$0" apply --data "$1"; } <"$2")").status, 0);
  EXPECT_EQ(BalanceOf(*OpenLedger(data).value(), "a"), 70);
}

TEST_F(ApplyTest, APipeRunsPastAnInvalidLineEvenIfItHasAName) {
  WriteFile(file, CreditThenDeduct("x"));
  const Outcome outcome = Shell(R"("$0" apply --data "$1" <(cat "$2"))");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_HAS(outcome.output, "insufficient");
  EXPECT_HAS(outcome.errors, "the rest were run");
}

TEST_F(ApplyTest, CountsRefusalsAndNamesTheLineThatTheLedgerFoundInvalid) {
  const Outcome outcome = ApplyFile(CreditThenDeduct("5") + R"({"op":"cancel","key":"unused"}

{"op":"advance_clock","ms":1})");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_HAS(outcome.errors, "refused 1 of 5 commands");
  EXPECT_HAS(outcome.errors, "The first: line 6: this ledger has no test clock");
}

TEST_F(ApplyTest, LinesThatAreAddedAfterTheCheckDoNotRun) {
  // The replies are not read yet, so the program stalls long before the end of this.
  std::string text;
  for (int i = 0; i < 20'000; ++i) text += "{\"op\":\"totals\"}" + std::string(100, ' ') + '\n';
  WriteFile(file, text);
  ChildProcess apply({kProgram, "apply", "--data", data, file}, {}, scratch / "errors");
  ASSERT_TRUE(apply.ReadLine());
  std::ofstream(file, std::ios::app) << CreditThenDeduct("x");
  apply.ReadAll();
  EXPECT_EQ(apply.Wait(), 2);
  EXPECT_HAS(ReadFile(scratch / "errors"), "changed while it was being read");
  EXPECT_EQ(OpenLedger(data).value()->Run(Balance{"a"}).status, Status::kUnknownAccount);
}

}  // namespace
}  // namespace hotledger
