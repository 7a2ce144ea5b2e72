// An asset's scale on the command line and in CSV.

#include "absl/strings/str_split.h"
#include "tests/support/program.h"
#include "tests/support/random_history.h"

namespace hotledger {
namespace {

class ScaleTest : public testing::Test {
 protected:
  ScaleTest() {
    RunAll(*ledger, {DefineAsset{"usd", 2}, DefineAsset{"kwd", 3}, Open{"ann", "usd"},
                     Open{"dinars", "kwd"}, Open{"stars", "points"}, Credit{"1", "ann", 100'000},
                     Credit{"2", "dinars", 1500}, Credit{"3", "stars", 150}});
  }

  Outcome Run(const std::string& line, const std::string& input = "") const {
    return Hotledger(Words(absl::StrSplit(line, ' ')) + daemon.location(), input);
  }

  TestDaemon daemon;
  std::unique_ptr<Ledger> ledger = daemon.Client();
};

TEST_F(ScaleTest, EachLegIsTypedAndShownInItsOwnAssetsDecimals) {
  EXPECT_HAS(Run("hold --leg ann @outside 1.5 --leg stars @outside 15 --leg dinars @outside 0.015 "
                 "--ttl-ms 600000 --key h")
                 .output,
             "amounts 1.50, 15, 0.015\nACCOUNT  BALANCE  AVAILABLE  VERSION\n"
             "ann      1000.00     998.50        2\nstars        150        135        2\n");
  EXPECT_HAS(Run("holds stars").output, "ann     @outside    1.50\n");
  EXPECT_HAS(Run("adjust h --amounts 2.00 20 0 --key a --json").output, R"("amounts":[200,20,0])");
  EXPECT_HAS(Run("lookup h").output, "now: the hold is open, and reserves 2.00, 20, 0.000\n");
  EXPECT_HAS(Run("capture h --amounts 1.25 10 0 --key c").output, "amounts 1.25, 10, 0.000");
  EXPECT_HAS(Run("refund c --amounts .05 1 0 --key r").output, "amounts 0.05, 1, 0.000");
  EXPECT_HAS(Run("lookup c").output, "now: a refund can return 1.20, 9, 0.000\n");
  EXPECT_HAS(Run("deduct stars 1 --key c").errors, "amounts 1.25, 10, 0.000");
  EXPECT_HAS(Run("deduct ann 150 --minor-units --key m").output, "amount 150\n");
  EXPECT_EQ(BalanceOf(*ledger, "ann"), 99'730);

  Run("configure ann --overdraft 5.00 --window-count 7 --alert-below 0.10 --max-debit none --key "
      "s");
  EXPECT_HAS(Run("balance ann").output, "overdraft 5.00, window_count 7, alert_below 0.10\n");
  EXPECT_HAS(Run("deduct ann 2000.00 --key big").errors, "available 1002.30)");
  EXPECT_HAS(Run("statement ann").output, "-1.50          997.30");
  EXPECT_EQ(Run("totals --limit 2").output,
            "ASSET   SCALE  BALANCE  ENTERED   LEFT\nkwd         3    1.500    1.500  0.000\n"
            "points             141      151     10\nmore with --after='points'\n");
  EXPECT_HAS(Run("asset usd --minor-units").output, "usd        2    99730");
}

TEST_F(ScaleTest, AnAmountThatCouldBeMisreadChangesNothing) {
  const Seq last = LastSeq(*ledger);
  for (const auto& [line, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"credit ann 150", "write 150.00 or 1.50, or pass --minor-units"},
           {"transfer --leg stars @outside 1 --leg @outside ann 150", "could be read two ways"},
           {"refund 1 --amounts 150", "could be read two ways"},
           {"configure ann --window-amount 150", "could be read two ways"},
           {"credit ann 1.500", "at most 2 decimals"},
           {"credit ann 1,50", "must have a decimal point"},
           {"credit ann 150.", "must have a decimal point"},
           {"credit ann 1,500.00", "no other mark"},
           {"credit ann 0.00", "from 1 to"},
           {"credit ann 10000000000000000.01", "above the largest, 10000000000000000.00"},
           {"credit ann 1.50 --minor-units", "must be a whole number"},
           {"credit stars 1.50", "amounts are in minor units"},
           {"credit nobody 1.50", "unknown_account"}}) {
    const Outcome outcome = Run(line + " --key k");
    EXPECT_EQ(outcome.status, 2) << line;
    EXPECT_HAS(outcome.errors, complaint);
  }
  EXPECT_EQ(LastSeq(*ledger), last);
}

TEST_F(ScaleTest, ReadingTheScaleDoesNotTakeTheCommandsTurnUnderARateLimit) {
  daemon.Tell({"flow", "--account", "stars", "2"});
  EXPECT_EQ(Run("deduct stars 5 --key k").status, 0);
}

TEST_F(ScaleTest, CsvHasEachAssetsDecimalsAndRefusesAnotherScale) {
  const std::string csv = Run("export").output;
  EXPECT_EQ(csv,
            "account,balance,asset,overdraft\nann,1000.00,usd,0.00\ndinars,1.500,kwd,0.000\n"
            "stars,150,points,0\n");
  EXPECT_EQ(Run("reconcile -", csv).status, 0);
  EXPECT_HAS(Run("export --minor-units").output, "ann,100000,usd,0\n");
  EXPECT_HAS(Run("export --statement ann").output, ",1000.00,1000.00,");
  EXPECT_HAS(Run("export --prefix stars --scale 1").output, "stars,15.0,");
  EXPECT_HAS(Run("day-close 2200-01-01").output, "dinars,kwd,1.500,0.000,0.000,1.500\n");

  const Seq last = LastSeq(*ledger);
  const std::string whole = "account,balance,asset\nzero,0,usd\nbob,150,usd\n";
  for (const std::string line :
       {"export", "export --statement ann", "day-close 2200-01-01", "import -", "reconcile -"}) {
    const Outcome outcome = Run(line + " --scale 3", whole);
    EXPECT_EQ(outcome.status, 2) << line;
    EXPECT_EQ(outcome.output, "");
    EXPECT_HAS(outcome.errors, "--scale is 3, but the asset \"usd\" has a scale of 2");
  }
  EXPECT_HAS(Run("import -", whole).errors, "line 3: \"150\" could be read two ways");
  EXPECT_HAS(Run("reconcile -", whole + "cy,1.5,kwd\n").errors, "could be read two ways");
  EXPECT_HAS(Run("import -", whole + "cy,1.234,usd\ndi,0.5,usd\n").errors,
             "its asset's scale is 2");
  EXPECT_EQ(LastSeq(*ledger), last);
  EXPECT_HAS(Run("import - --dry-run --scale 2", whole).output, " 150.00\n");
  EXPECT_HAS(Run("import - --dry-run", whole + "cy,0.5,usd\n").output, " 150.50\n");
  EXPECT_EQ(Run("import - --minor-units", whole).status, 0);
  EXPECT_EQ(BalanceOf(*ledger, "bob"), 150);
}

TEST_F(ScaleTest, AFileWithoutAssetsIsComparedAtEachAccountsOwnScale) {
  const ScratchFolder scratch;
  const std::string reconcile = "reconcile - --corrections " + scratch / "fixes";
  EXPECT_HAS(Run(reconcile, "account,balance\nann,1000\n").errors, "could be read two ways");
  EXPECT_HAS(
      Run(reconcile, "account,balance\nann,999.5\ndinars,1.5\nstars,151\n").output,
      "\nann,different,1000.00,999.50,-0.50,usd,,0.00,\nstars,different,150,151,1,points,,0,\n");
  Run("apply " + scratch / "fixes");
  EXPECT_EQ(BalanceOf(*ledger, "ann"), 99'950);
}

}  // namespace
}  // namespace hotledger
