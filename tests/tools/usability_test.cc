// The command line as a newcomer uses it: help, mistakes, and the advice that follows them.

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "engine/format/schema.h"
#include "engine/json/json_writer.h"
#include "engine/runtime/ledger_clock.h"
#include "tests/support/program.h"

namespace hotledger {
namespace {

class Usability : public testing::Test {
 protected:
  Outcome Run(const std::string& line) const {
    return Hotledger(Split(line) + Words{"--data", data});
  }
  static Words Split(const std::string& line) {
    return absl::StrSplit(line, ' ', absl::SkipEmpty());
  }
  void Prepare(const Words& lines) const {
    for (const std::string& line : lines) ASSERT_EQ(Run(line).status, 0) << line;
  }
  static std::string UsageErrorOf(const std::string& line) {
    const Outcome outcome = Hotledger(Split(line));
    EXPECT_EQ(outcome.status, 2) << line;
    return outcome.errors;
  }

  ScratchFolder scratch;
  std::string data = scratch / "ledger";
};

TEST_F(Usability, FlagsMayComeBeforeTheVerb) {
  const TestDaemon daemon;
  EXPECT_EQ(Hotledger(daemon.location() + Words{"open", "u"}).status, 0);
  EXPECT_HAS(Hotledger({"--json", "--server=" + daemon.address(), "balance", "u"}).output,
             R"("account":"u")");
  EXPECT_EQ(Hotledger(Words{"token"} + daemon.location() + Words{"list"}).status, 0);
  // A value that is also a verb's name stays a value.
  EXPECT_EQ(Hotledger({"--asset", "hold", "--data", data, "open", "help"}).status, 0);
  EXPECT_HAS(Run("balance help --json").output, R"("asset":"hold")");
}

TEST_F(Usability, TheEnvironmentNamesTheServerUnlessAFlagDoes) {
  const TestDaemon daemon;
  const Words program = {"env", "HOTLEDGER_SERVER=" + daemon.address(), kProgram};
  EXPECT_EQ(RunProgram(program + Words{"open", "remote"}).status, 0);
  EXPECT_EQ(RunProgram(program + Words{"open", "local", "--data", data}).status, 0);
  EXPECT_HAS(RunProgram(program + Words{"status"}).output, "1 accounts");
  EXPECT_HAS(daemon.Tell({"accounts"}), "remote");
  const TestDaemon other;
  EXPECT_EQ(RunProgram(program + Words{"accounts"} + other.location()).output, "none\n");
  EXPECT_HAS(UsageErrorOf("balance u"),
             "--data DIR or --server HOST:PORT, or set HOTLEDGER_SERVER");
}

TEST_F(Usability, HelpIsAVerb) {
  for (const std::string verb : {"", "hold", "token add", "set-clock"}) {
    const Outcome help = Hotledger(Split("help " + verb));
    EXPECT_EQ(help.status, 0) << verb;
    EXPECT_EQ(help.output, Hotledger(Split(verb + " --help")).output);
    EXPECT_HAS(help.output, "Examples:\n  hotledger " + verb);
  }
}

TEST_F(Usability, AMistakeGetsASuggestion) {
  for (const auto& [line, expected] : std::vector<std::pair<std::string, std::string>>{
           {"balnace u --data x", "no verb \"balnace\". Did you mean balance?"},
           {"help hlod", "Did you mean hold?"},
           {"set_clock now", "Did you mean set-clock?"},
           {"token lst", "Did you mean list?"},
           {"token", "a verb is missing: one of add, list, revoke"},
           {"--sever x balance u", "no flag --sever. Did you mean --server?"},
           {"hold --ttl 5", "Did you mean --ttl-ms?"},
           {"credit a 5 -key k", "Did you mean --key?"},
           {"balance u one two --data x", "did not expect: one two\n"},
           {"transfer a b 5 --key k --data x", "It needs --leg FROM TO AMOUNT."},
           {"hold --leg a b --ttl-ms 5", "--leg needs FROM TO AMOUNT, but is followed by --ttl-ms"},
           {"totals --data --json", "--data needs a value, but is followed by --json"},
           {"balance --data x", "the argument \"account\" is missing"},
           {"balance u --server", "--server must be followed by HOST:PORT"}}) {
    EXPECT_HAS(UsageErrorOf(line), expected);
  }
  EXPECT_EQ(UsageErrorOf("xyzzy").find("Did you mean"), std::string::npos);
  for (const char* line : {"totals --token=secret", "totals --token secret", "mysql://u:secret@h/d",
                           "totals mysql://u:secret@h/d"}) {
    EXPECT_EQ(UsageErrorOf(line).find("secret"), std::string::npos) << line;
  }
}

TEST_F(Usability, AmountsMayComeBeforeTheHold) {
  Prepare({"open a", "credit a 100 --key c", "hold --leg a @outside 9 --ttl-ms 600000 --key h4",
           "hold --leg a @outside 9 --leg a @outside 9 --ttl-ms 600000 --key 7"});
  EXPECT_HAS(Run("capture --amounts 5 h4 --key k1 --json").output, R"("amounts":[5])");
  EXPECT_HAS(Run("capture --amounts 5 6 7 --key k2").errors,
             "--amounts took every number after it, so \"hold\" is missing");
  EXPECT_HAS(Run("capture 7 --amounts 5 6 --key k2 --json").output, R"("amounts":[5,6])");
  EXPECT_HAS(Run("refund --amounts 1 2 k2 --key r --json").output, R"("amounts":[1,2])");
}

TEST_F(Usability, ARefundOfAHoldNamesItsCapture) {
  Prepare({"open a", "credit a 100 --key c"});
  for (const std::string key : {"h1", "h2", "h3", "h4"}) {
    Prepare({"hold --leg a @outside 9 --ttl-ms 600000 --key " + key});
  }
  Prepare({"capture h1 --key paid-1", "capture h2 --key paid-2", "release h3 --key freed"});
  const Outcome refused = Run("refund h1 --key r1");
  EXPECT_EQ(refused.status, 1);
  EXPECT_HAS(refused.errors, R"("h1" is a hold, and "paid-1" captured it: refund "paid-1")");
  EXPECT_HAS(Run("refund h1 --key r1 --json").output, "refund the capture's key, not the hold's");
  EXPECT_HAS(Run("refund h3 --key r3").errors, "is a closed hold");
  EXPECT_HAS(Run("refund h4 --key r4").errors, "still open");
  EXPECT_EQ(Run("refund paid-1 --key r5").status, 0);
}

TEST_F(Usability, AdviceAfterARecordedRefusalSaysUnderANewKey) {
  for (size_t code = 0; code < kStatusCount; ++code) {
    const StatusTraits status = DescribeStatus(static_cast<Status>(code));
    // Advice follows a semicolon.
    if (status.fate == Fate::kRecorded && status.message.find(';') != std::string_view::npos) {
      EXPECT_HAS(std::string(status.message), "under a new key");
    }
  }
  Prepare({"open a", "credit a 9 --key c", "hold --leg a @outside 9 --ttl-ms 600000 --key h"});
  EXPECT_HAS(Run("deduct a 5 --key d").errors, "under a new key");
  EXPECT_HAS(Run("capture h --amounts 10 --key k").errors, "set --allow-excess");
  EXPECT_EQ(Run("cancel unused").errors, "");
}

TEST_F(Usability, ARefusalThatNoNewKeyCuresSaysWhatToDoInstead) {
  Prepare({"open a --test-clock 2030-01-01", "open b --asset gold", "credit a 9 --key c",
           "hold --leg a @outside 1 --ttl-ms 5 --key old", "advance-clock 5",
           "hold --leg a @outside 1 --ttl-ms 5 --key done", "release done --key r"});
  for (const auto& [line, expected] : std::vector<std::pair<std::string, std::string>>{
           {"capture old --key 1", "capture it with --allow-late"},
           {"capture done --key 2", "No key can reopen the hold"},
           {"release nothing --key 3", "Look up the hold's key"},
           {"refund nothing --key 4", "Look up the key"},
           {"refund c --amounts 10 --key 5", "leave out --amounts"},
           {"transfer --leg a b 1 --key 6", "two accounts of one asset"}}) {
    const std::string errors = Run(line).errors;
    EXPECT_HAS(errors, expected);
    EXPECT_EQ(errors.find("To try again"), std::string::npos) << errors;
  }
  EXPECT_EQ(Run("refund nothing --key 4").errors.find("hold"), std::string::npos);
}

TEST_F(Usability, AGroupsCommandsComeFromArgumentsFilesOrStandardInput) {
  const std::string open = R"({"op":"open","account":"a"})";
  const std::string credit = R"({"op":"credit","key":"c","account":"a","amount":5})";
  const auto atomic = [&](const Words& words, const std::string& input = "") {
    return Hotledger(Words{"atomic", "--data", data, "--key"} + words, input);
  };
  WriteFile(scratch / "steps", "\xEF\xBB\xBF[\r\n" + open + ",\r\n" + credit + "\r\n]\r\n");
  EXPECT_HAS(atomic({"g", open, credit}).output, "1  credit  c      3        5\n");
  EXPECT_HAS(atomic({"g", scratch / "steps"}).output, "replayed from seq 1");
  EXPECT_HAS(atomic({"g"}, open + "\n\n" + credit).output, "replayed from seq 1");
  EXPECT_HAS(atomic({"g", '[' + open + ']', "-"}, credit).output, "replayed from seq 1");
  EXPECT_HAS(atomic({"again", open, credit}).errors, "Look up that step's key");
  EXPECT_HAS(atomic({"gold", R"({"op":"open","account":"a","asset":"gold"})"}).errors, "(step 0)");
  EXPECT_HAS(Run("refund g --key r").errors, "\"g\" is an atomic group");
  for (const auto& [input, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"", "a list of 1 to 64 writes"},
           {open + "\n{\"op\":}", "standard input line 2: expected JSON"},
           {open + "],\"memo\":[", "expected JSON"},
           {open + R"({"op":"credit","account":"a","amount":1,"amount":2})",
            "commands[1]: \"amount\" is given twice"},
           {R"({"op":"totals"})", "totals can't be part of an atomic group"}}) {
    const Outcome outcome = atomic({"bad"}, input);
    EXPECT_EQ(outcome.status, 2) << input;
    EXPECT_HAS(outcome.errors, complaint);
  }
}

TEST_F(Usability, TheDatesOfSumsAreThoseOfItsZone) {
  Prepare({"open a --test-clock 2030-01-01T20:00:00Z", "credit a 9 --key c"});
  const std::string sums = "sums a --by day --zone Asia/Shanghai --json ";
  EXPECT_HAS(Run(sums + "--since 2030-01-02 --until 2030-01-03").output,
             R"("2030-01-02","in":"9")");
  EXPECT_HAS(Run(sums + "--since 2030-01-01 --until 2030-01-02").output, R"("groups":[])");
  EXPECT_EQ(Run(sums + "--since 2030-01-03 --until 2030-01-02").status, 2);
}

TEST_F(Usability, TagsAndVersionsOfPayersAreRepeatedFlags) {
  Prepare({"open a", "credit a 9 --key c --tag room=7 --tag=url=x?a=b --tag empty="});
  EXPECT_HAS(Run("statement a").output, "empty=, room=7, url=x?a=b\n");
  const std::string pay = "transfer --leg @outside a 1 --leg a @outside 1 ";
  for (const auto& [flags, expected] : std::vector<std::pair<std::string, std::string>>{
           {"--key k --tag room", "--tag must be NAME=VALUE"},
           {"--key k --tag a=1 --tag a=2", "different names"},
           {"--key k --expected-version b 1", "\"b\", which pays no --leg"},
           {"--key k --expected-version a 1 --expected-version a 2", "\"a\" twice"},
           {"--key stale --expected-version a 0", "version (leg 1, account a)"}}) {
    EXPECT_HAS(Run(pay + flags).errors, expected);
  }
  Prepare({pay + "--key k --expected-version a 1"});
}

TEST_F(Usability, ALateCancelNeverSuggestsANewKey) {
  Prepare({"open a", "credit a 9 --key c", "hold --leg a @outside 9 --ttl-ms 600000 --key h"});
  EXPECT_EQ(Run("deduct a 5 --key d").status, 1);
  for (const auto& [key, expected] : std::vector<std::pair<std::string, std::string>>{
           {"c", "to undo it, refund it"}, {"h", "release the hold"}, {"d", "nothing to undo"}}) {
    const std::string reply = Run("cancel --json " + key).output;
    EXPECT_HAS(reply, R"("key_conflict","message":"it is too late to cancel)");
    EXPECT_HAS(reply, expected);
    EXPECT_EQ(Run("cancel " + key).errors.find("new key"), std::string::npos);
  }
}

TEST_F(Usability, NowInAReadIsTheLedgersPresent) {
  const TestDaemon daemon({"--test-clock", "2200-01-01"});
  EXPECT_HAS(daemon.log(), "this ledger has a test clock");
  for (const char* line :
       {"open a", "credit a 5 --key first", "advance-clock 1", "credit a 7 --key second"}) {
    daemon.Tell(Split(line));
  }
  EXPECT_HAS(daemon.Tell(Split("export --at-time now")), "a,12");
  EXPECT_HAS(daemon.Tell(Split("balance a --at-time now --json")), R"("balance":12,)");
  for (const std::string verb : {"statement a", "export --statement a"}) {
    const std::string lines = daemon.Tell(Split(verb + " --since now --until now"));
    EXPECT_HAS(lines, "second");
    EXPECT_EQ(lines.find("first"), std::string::npos);
  }
  EXPECT_EQ(Hotledger(Split("day-close 2200-01-01") + daemon.location()).errors.find("warning"),
            std::string::npos);
}

TEST_F(Usability, BadInputSaysWhatIsAccepted) {
  EXPECT_HAS(UsageErrorOf("configure a --key k --frozen"), "none|debits|all");
  EXPECT_HAS(UsageErrorOf("totals --data x --server 127.0.0.1:1"), "but not both");
  Prepare({"open a"});
  EXPECT_HAS(Run("credit a 1.50 --key k").errors, "minor units");
  EXPECT_HAS(Run("transfer --leg a b 1,50 --key k").errors, "minor units");
  EXPECT_EQ(Run("transfer --leg a.b c x --key k").errors.find("minor units"), std::string::npos);
  const std::string totals = "totals --server 127.0.0.1:1 --token-file ";
  EXPECT_HAS(UsageErrorOf(totals + scratch / "missing"), scratch / "missing");
  EXPECT_HAS(UsageErrorOf(totals + "typo/admin.token"), "typo/admin.token");
  EXPECT_EQ(UsageErrorOf(totals + "pasted/secret").find("secret"), std::string::npos);
}

TEST_F(Usability, APortOfAnotherProtocolIsNamedWithoutWaitingForTheTimeout) {
  const Certificate certificate;
  for (const bool tls : {false, true}) {
    const TestDaemon daemon(kAllProtocols + (tls ? certificate.serving() : Words{}));
    const auto errors = [&](const std::string& address) {
      const Outcome outcome = Hotledger(Words{"totals", "--server", address} +
                                        (tls ? Words{"--tls-ca", certificate.file} : Words{}));
      EXPECT_EQ(outcome.status, 3);
      return outcome.errors;
    };
    EXPECT_HAS(errors(daemon.resp()), "this port speaks the Redis protocol");
    EXPECT_HAS(errors(daemon.http()), "this port speaks HTTP");
  }
}

TEST_F(Usability, ADaemonThatIsOnlySlowIsStillReached) {
  const TestDaemon daemon;
  daemon.Pause();
  const std::jthread resume([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(700));
    kill(daemon.pid(), SIGCONT);
  });
  EXPECT_EQ(daemon.Tell({"totals"}), "none\n");
}

TEST_F(Usability, EveryTimeFlagTakesADateAndNow) {
  const TestDaemon daemon({"--test-clock", "2020-01-01"});
  for (const char* line :
       {"open a", "credit a 5 --key first", "advance-clock 86400001", "credit a 7 --key second"}) {
    daemon.Tell(Split(line));
  }
  EXPECT_HAS(daemon.Tell({"status"}), "2020-01-02T00:00:00.001000Z, on a test clock");
  EXPECT_HAS(daemon.Tell(Split("balance a --at-time 2020-01-02 --json")), R"("balance":5,)");
  EXPECT_HAS(daemon.Tell(Split("export --at-time 2020-01-02")), ",5");
  for (const std::string verb : {"statement a", "export --statement a"}) {
    const std::string lines = daemon.Tell(Split(verb + " --since 2020-01-02 --until now"));
    EXPECT_HAS(lines, "second");
    EXPECT_EQ(lines.find("first"), std::string::npos);
    EXPECT_HAS(UsageErrorOf(verb + " --since 2020-02-30 --data x"), "must be a date such as");
  }
  const TestDaemon real;
  real.Tell({"open", "a"});
  EXPECT_HAS(real.Tell(Split("balance a --at-time now --json")), R"("balance":0,)");
}

TEST_F(Usability, StatusShowsASkewAndTheCommandThatEndsIt) {
  TestDaemon daemon;
  daemon.Tell({"set-clock", "now"});
  daemon.Stop(SIGTERM);
  // This ledger was written in the year 2200.
  std::filesystem::remove_all(daemon.data());
  std::filesystem::copy(HOTLEDGER_SOURCE_DIR "/tests/released/format-2/ledger", daemon.data(),
                        std::filesystem::copy_options::recursive);
  daemon.Start();
  const std::string status = daemon.Tell({"status"});
  EXPECT_HAS(status, "behind the ledger's time");
  EXPECT_HAS(status, "run `hotledger set-clock TIME --rewind`");
  const auto errors = [&](const std::string& line) {
    return Hotledger(Split(line) + daemon.location()).errors;
  };
  EXPECT_HAS(errors("day-close 2027-01-02"), "warning: the ledger's time is 2200");
  EXPECT_HAS(errors("set-clock now --rewind"), "read the time from another source");
  EXPECT_HAS(errors("set-clock 2020-01-01 --rewind"), "give the date and the time of day");
  EXPECT_HAS(daemon.Tell({"status"}), "behind the ledger's time");
  const std::string now = TimeText(ClockReading::Now().wall);
  EXPECT_HAS(errors("set-clock --rewind " + now), "the ledger's time moved back by 1");
  EXPECT_EQ(errors("day-close 2027-01-02").find("warning"), std::string::npos);
  EXPECT_EQ(daemon.Tell({"status"}).find("set-clock"), std::string::npos);
}

TEST_F(Usability, TheExamplesWork) {
  const std::string page = Hotledger({"man"}).output;
  size_t ran = 0;
  for (const absl::string_view line : absl::StrSplit(page.substr(page.find(".SH VERBS")), '\n')) {
    if (!absl::StartsWith(line, "\\&  hotledger ")) continue;
    std::string example = absl::StrReplaceAll(line.substr(14), {{"\\(aq", ""}});
    std::erase(example, '\\');
    Words words = Split(example);
    const bool on_the_ledger = std::any_of(kOps.begin(), kOps.end(), [&](const OpTraits& op) {
      return op.name == absl::StrReplaceAll(words[0], {{"-", "_"}});
    });
    if (on_the_ledger && words.back() == "wallets") {
      words.back() = data;
      ++ran;
    } else if (words[0] != "man") {
      words.emplace_back("--help");  // This checks its flags, and reaches no server or file.
    } else {
      continue;
    }
    const Outcome outcome = Hotledger(words);
    EXPECT_EQ(outcome.status, 0) << example << '\n' << outcome.errors;
  }
  EXPECT_GE(ran, 20U);
}

TEST_F(Usability, TheManPageAndCompletionKnowEveryCommand) {
  std::string page = Hotledger({"man"}).output;
  std::erase(page, '\\');
  EXPECT_HAS(page, "--ttl-ms N");
  WriteFile(scratch / "script", Hotledger({"completion", "bash"}).output);
  const auto complete = [&](const Words& words) {
    return RunProgram(Words{"bash", "-c",
                            R"(. "$0"; COMP_WORDS=(hotledger "$@") COMP_CWORD=$#; _hotledger
                               echo "${COMPREPLY[*]}")",
                            scratch / "script"} +
                      words)
        .output;
  };
  const std::string verbs = complete({""});
  for (size_t code = 0; code < kOpCount; ++code) {
    if (!HasTextForm(static_cast<Op>(code))) continue;
    std::string verb(kOps.at(code).name);
    std::replace(verb.begin(), verb.end(), '_', '-');
    EXPECT_HAS(page, ".SS \"&hotledger " + verb);
    EXPECT_HAS(verbs, ' ' + verb + ' ');
  }
  EXPECT_EQ(complete({"--server", "x", "hold", "--tt"}), "--ttl-ms\n");
  EXPECT_EQ(complete({"token", "re"}), "revoke\n");
  EXPECT_EQ(complete({"balance", "--se"}), "--server\n");
}

}  // namespace
}  // namespace hotledger
