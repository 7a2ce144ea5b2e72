// The command line, as people and scripts use it.

#include <sys/resource.h>

#include <filesystem>

#include "absl/strings/str_split.h"
#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

namespace fs = std::filesystem;

class ProgramTest : public testing::Test {
 protected:
  Outcome Run(const Words& words, const std::string& input = "") const {
    return Hotledger(words + Words{"--data", data}, input);
  }

  ScratchFolder scratch;
  std::string data = scratch / "ledger";
};

TEST_F(ProgramTest, OnlySomeCommandsCreateALedgerAndTheySaySo) {
  for (const Words& words : std::vector<Words>{{"balance", "a"},
                                               {"credit", "a", "1", "--key", "k"},
                                               {"verify"},
                                               {"rebuild"},
                                               {"backup", scratch / "copy"},
                                               {"open", "@outside"},
                                               {"apply", scratch / "missing"}}) {
    EXPECT_EQ(Run(words).status, 2) << words[0];
    EXPECT_FALSE(fs::exists(data) || fs::exists(scratch / "copy")) << words[0];
  }
  EXPECT_HAS(Run({"open", "a"}).errors, "created a new ledger in " + data);
  EXPECT_EQ(Run({"open", "b"}).errors, "");
}

TEST_F(ProgramTest, TheExitStatusTellsTheOutcome) {
  EXPECT_EQ(Run({"open", "a"}).status, 0);
  const Outcome refused = Run({"deduct", "a", "5", "--key", "k", "--json"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_HAS(refused.output, R"({"status":"insufficient_funds","seq":2,)");
  for (const char* amount : {"1.5", "-5", "1,000", "0x10", ""})
    EXPECT_EQ(Run({"credit", "a", amount, "--key", "c"}).status, 2) << amount;
  EXPECT_HAS(Run({"credit", "a", "5"}).errors, "--key is required");
  EXPECT_EQ(Run({"credit", "a", "5", "--key", "c", "--key", "d"}).status, 2);
  EXPECT_EQ(Run({"transfer", "--key", "t", "--leg", "a", "b"}).status, 2);
  EXPECT_EQ(Run({"refund", "k", "--key", "r", "--amounts", "1,000"}).status, 2);
  EXPECT_EQ(Run({"totals", "--server", "127.0.0.1:1"}).status, 2);
  EXPECT_EQ(Hotledger({"totals"}).status, 2);
  EXPECT_EQ(Hotledger({}).status, 2);
  EXPECT_HAS(Run({"verify"}).output, "sound: 2 entries");

  std::string dead;
  const RawSocket closed_port(/*listens=*/false, dead);
  EXPECT_EQ(Hotledger({"totals", "--server", dead}).status, 3);
  EXPECT_EQ(Hotledger({"apply", "--server", dead}).status, 3);
}

TEST_F(ProgramTest, AnEmptyValueNeverSwallowsTheNextFlag) {
  Run({"open", "a"});
  EXPECT_HAS(Run({"credit", "a", "1", "--key", "k", "--memo=", "--expected-version=7"}).errors,
             "version_conflict");
  EXPECT_EQ(Run({"credit", "a", "1", "--key=", "--memo=m"}).status, 2);
  EXPECT_HAS(Run({"credit", "a", "1", "--key", "--json"}).errors, "needs a value");
  EXPECT_EQ(Run({"cancel", "unused"}).status, 0);
  EXPECT_EQ(Run({"cancel", "k"}).status, 1);
}

TEST_F(ProgramTest, ClosedOrFullStandardStreamsHarmNothing) {
  const auto shell = [&](const std::string& line) {
    return RunProgram({"bash", "-c", "\"$0\" " + line + " --data \"$1\"", kProgram, data}).status;
  };
  EXPECT_EQ(shell("open a 2>/dev/full"), 0);
  EXPECT_EQ(shell("balance nobody 2>/dev/full"), 1);
  EXPECT_EQ(shell("accounts <&- >&- 2>&-"), 3);
  EXPECT_HAS(Run({"verify"}).output, "sound");
}

TEST(Apply, SendsNothingAfterACommandThatMayNotHaveRun) {
  TestDaemon daemon;
  Fund(*daemon.Client(), "a", 1);
  ChildProcess apply(Words{kProgram, "apply", "--timeout", "0.5"} + daemon.location(),
                     {std::string("HOTLEDGER_TOKEN=") + kToken}, "/dev/null");
  // More replies than its pipe holds, so that it can't print the failure yet.
  std::string reads;
  for (int i = 0; i < 1000; ++i) reads += "{\"op\":\"balance\",\"account\":\"a\"}\n";
  apply.Write(reads);
  ASSERT_TRUE(apply.ReadLine());
  daemon.Stop(SIGKILL);
  std::signal(SIGPIPE, SIG_IGN);
  apply.Write(R"({"op":"credit","key":"first","account":"a","amount":10})"
              "\n");
  std::this_thread::sleep_for(std::chrono::seconds(2));
  daemon.Start();
  apply.Write(R"({"op":"deduct","key":"second","account":"a","amount":10})"
              "\n");
  std::this_thread::sleep_for(std::chrono::milliseconds(600));
  apply.CloseInput();
  apply.ReadAll();
  EXPECT_EQ(apply.Wait(), 3);
  EXPECT_EQ(daemon.Client()->Run(Lookup{"second"}).status, Status::kNotFound);
}

TEST_F(ProgramTest, HelpNamesEveryCommandAndItsFlags) {
  const std::string help = Hotledger({"--help"}).output;
  for (const char* name : {"serve", "apply", "deduct", "statement", "verify", "restore"})
    EXPECT_HAS(help, name);
  EXPECT_HAS(Hotledger({"hold", "--help"}).output, "--ttl-ms");
  EXPECT_HAS(Hotledger({"--version"}).output, "hotledger " HOTLEDGER_VERSION);
}

TEST_F(ProgramTest, TextGoesInAndOutAsItWasTypedAndCannotDriveATerminal) {
  for (const std::string name : {"[a,b]", "007", "a=b", "\"quoted\"", " padded "}) {
    ASSERT_EQ(Run({"open", name}).status, 0);
    ASSERT_EQ(Run({"transfer", "--key", name, "--leg", "@outside", name, "5", "--memo",
                   "two\nlines\x1B[2J"})
                  .status,
              0)
        << name;
    const std::string statement = Run({"statement", name}).output;
    EXPECT_HAS(statement, name);
    EXPECT_HAS(statement, R"("two\nlines\x1b[2J")");
  }
}

TEST_F(ProgramTest, ApplyTakesAFileAsWindowsSavesIt) {
  const Outcome outcome = Run({"apply"},
                              "\xEF\xBB\xBF{\"op\":\"open\",\"account\":\"a\"}\r\n \t\r\n\r\n  "
                              "{\"op\":\"holds\",\"account\":\"a\"}");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_HAS(outcome.output, "}\n{\"status\":\"ok\",\"holds\":[]}\n");
}

TEST_F(ProgramTest, ApplyCountsLinesThatEndInAnyWay) {
  const Outcome outcome = Run({"apply"}, "{\"op\":\"totals\"}\r{\"op\":\"totals\"}\r\n\r\n\n\rx\r");
  EXPECT_EQ(std::count(outcome.output.begin(), outcome.output.end(), '\n'), 3);
  EXPECT_HAS(outcome.errors, "The first: line 6: ");
}

TEST_F(ProgramTest, ApplyRefusesAHugeOrDeepLineInLittleMemoryAndGoesOn) {
  ChildProcess apply({kProgram, "apply", "--data", data}, {}, "/dev/null");
  apply.Write("{\"op\":\"totals\"}\n");
  ASSERT_TRUE(apply.ReadLine());
  const int64_t before = PeakMegabytes(apply.pid());
  const std::string megabyte(1 << 20, '[');
  for (int i = 0; i < 500; ++i) apply.Write(megabyte);
  apply.Write("\n" + megabyte + "\n{\"op\":\"totals\"}\n");
  EXPECT_HAS(apply.ReadLine().value(), "at most 1048576 bytes");
  EXPECT_HAS(apply.ReadLine().value(), "line 3: expected one JSON object");
  EXPECT_HAS(apply.ReadLine().value(), "\"ok\"");
  EXPECT_LT(PeakMegabytes(apply.pid()) - before, 50);
  apply.CloseInput();
  EXPECT_EQ(apply.Wait(), 2);
}

TEST_F(ProgramTest, ADaemonWithoutATokenMakesAPrivateOneAndKeepsIt) {
  const std::string file = data + "/admin.token";
  std::string token;
  for (int start = 0; start < 2; ++start) {
    const Daemon daemon =
        Daemon::Start(kProgram, {"--data", data, "--listen", "127.0.0.1:0"}, "", scratch / "log")
            .value();
    const Words totals = {kProgram, "totals", "--server", daemon.address};
    EXPECT_HAS(RunProgram(totals, "", "").errors, "needs a token");
    EXPECT_EQ(RunProgram(totals, "", "wrong").status, 3);
    EXPECT_EQ(RunProgram(totals + Words{"--token-file", file}, "", "wrong").status, 0);
    EXPECT_HAS(Run({"totals"}).errors, "already in use");
    EXPECT_EQ(daemon.process->Stop(SIGTERM), 0);

    if (start == 0) token = ReadFile(file).substr(0, 64);
    EXPECT_EQ(ReadFile(file), token + '\n');
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_HAS(ReadFile(scratch / "log"), "--token-file " + file);
    EXPECT_EQ(ReadFile(scratch / "log").find(token), std::string::npos);
  }
}

TEST(Serve, AFailedWriteIsUnknownAndEndsTheDaemon) {
  std::signal(SIGXFSZ, SIG_IGN);  // Which the daemon inherits, so its write fails and it lives.
  TestDaemon daemon;
  const auto ledger = daemon.Client(std::chrono::seconds(1));
  Fund(*ledger, "a", 10);
  const rlimit no_growth{1, 1};
  ASSERT_EQ(prlimit(daemon.pid(), RLIMIT_FSIZE, &no_growth, nullptr), 0);
  EXPECT_EQ(ledger->Run(Deduct{"k", "a", 1}).status, Status::kOutcomeUnknown);
  EXPECT_EQ(daemon.Stop(0), 3);
  daemon.Start();
  EXPECT_EQ(daemon.Client()->Run(Deduct{"k", "a", 1}).accounts.at(0).balance, 9);
}

// Runs the `$ ` lines of a page's console blocks, in one shell, and compares what they print.
void FollowPage(const std::string& page, const std::string& server = "") {
  std::string script = "PATH=" HOTLEDGER_BIN_DIR ":$PATH; cd \"$1\"; exec 2>&1\n";
  script += "export HOTLEDGER_SERVER=" + server + '\n';
  std::string expected;
  std::istringstream lines(ReadFile(HOTLEDGER_SOURCE_DIR "/" + page));
  bool inside = false;
  bool continued = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      inside = line == "```console";
    } else if (inside && (continued || line.starts_with("$ "))) {
      script += line.substr(continued ? 0 : 2) + '\n';
      continued = line.ends_with('\\');
    } else if (inside) {
      expected += line + '\n';
    }
  }
  const auto timeless = [](std::string text) {
    constexpr size_t kDate = sizeof "2027-01-02T08:00:00.000000" - 1;
    for (size_t end = kDate; end < text.size(); ++end) {
      if (text[end] == 'Z' && text[end - 7] == '.' && text[end - 16] == 'T')
        text.replace(end - kDate, kDate, kDate, 't');
    }
    return text;
  };
  const ScratchFolder scratch;
  ASSERT_NE(expected, "");
  EXPECT_EQ(timeless(RunProgram({"bash", "-c", script, "bash", scratch / ""}).output),
            timeless(expected));
}

TEST(Manual, TheReadmePrintsWhatItShows) { FollowPage("README.md"); }
TEST(Manual, TheTutorialPrintsWhatItShows) { FollowPage("docs/tutorial.md"); }

TEST(Manual, TheRecipesPrintWhatTheyShow) { FollowPage("docs/recipes.md"); }
TEST(Manual, TheCsvPagePrintsWhatItShows) { FollowPage("docs/csv.md"); }
TEST(Manual, TheRetentionPagePrintsWhatItShows) { FollowPage("docs/retention.md"); }

TEST(Manual, TheAccessPagePrintsWhatItShows) {
  const TestDaemon daemon;
  FollowPage("docs/access.md", daemon.address());
}

}  // namespace
}  // namespace hotledger
