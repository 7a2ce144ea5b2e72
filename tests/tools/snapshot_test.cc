// What export and day-close work out from the feed.

#include "tools/csv/snapshot.h"

#include <fmt/core.h>

#include "tests/support/program.h"
#include "tests/support/random_history.h"
#include "tests/support/stepping.h"

namespace hotledger {
namespace {

TEST(Snapshot, AgreesWithEachAccountsOwnHistoryAtAnySeq) {
  for (uint64_t seed = 1; seed <= static_cast<uint64_t>(Setting("HOTLEDGER_SEEDS", 3)); ++seed) {
    const ScratchFolder scratch;
    WriteRandomHistory(scratch / "ledger", seed);
    const auto ledger = OpenLedger(scratch / "ledger").value();
    const Seq last = LastSeq(*ledger);
    for (Seq seq = 0; seq <= last; seq += seq < 20 ? 1 : 37) {
      // With few accounts and many entries since, the snapshot reads each account's past instead of
      // undoing those entries.
      const std::string one = ledger->Run(Accounts{}).accounts.back().account;
      for (const std::string& prefix : {std::string(), one}) {
        std::string wanted;
        for (const AccountState& state : ledger->Run(Accounts{prefix, 100, "", seq}).accounts) {
          wanted += fmt::format("{} {} {} {} {}\n", state.account, state.asset, state.balance,
                                state.available - state.balance + *state.held, state.version);
        }
        AssetScales scales({});
        const BalanceTable balances =
            BalancesAt(*ledger, Locate(*ledger, {seq}).value(), prefix, scales).value();
        std::string got;
        for (const Row& row : balances.rows()) {
          got += fmt::format("{} {} {} {} {}\n", row.account, balances.AssetOf(row), row.balance,
                             row.overdraft, row.version);
        }
        ASSERT_EQ(got, wanted) << "seed " << seed << " seq " << seq;
      }
    }
  }
}

TEST(DayClose, CountsEachLegInTheLocalDayOfItsEntry) {
  const ScratchFolder scratch;
  const std::string data = scratch / "ledger";
  {
    const auto store = OpenStore(data, {.create = true}).value();
    const auto engine = Engine::Open(*store, {}).value();
    // In New York, 14 March 2021 ran from 05:00 UTC and had 23 hours.
    const Time start =
        std::chrono::sys_days(std::chrono::year(2021) / 3 / 14) + std::chrono::hours(5);
    const Time end = start + std::chrono::hours(23);
    const Time::duration tick(1);
    for (const auto& [time, commands] : std::vector<std::pair<Time, std::vector<Command>>>{
             {start - tick,
              {Open{"a"}, Open{"idle"}, Credit{"1", "a", 1000}, Credit{"2", "idle", 7}}},
             {start,
              {Open{"b"}, Transfer{"3", {{"a", "b", 300}, {"b", "a", 20}}}, Deduct{"4", "a", 9999},
               Hold{"5", {{"a", "b", 100}}, 1000}, Capture{"6", "5", {60}}}},
             {end - tick, {Refund{"7", "6", {5}}}},
             {end, {Open{"late"}, Deduct{"8", "a", 1}}}}) {
      const auto job = std::make_shared<Job>(BatchOf(commands).bytes(), engine->hasher());
      job->caller = std::make_shared<Caller>();
      Group group;
      ASSERT_OK(ApplyAndCommit(*engine, job, time, group));
    }
  }
  const auto close = [&](const std::string& date, const std::string& zone) {
    return Hotledger({"day-close", "--data", data, date, "--zone=" + zone, "--scale", "2"});
  };
  EXPECT_EQ(close("2021-03-14", "America/New_York").output,
            "account,asset,opening,in,out,closing\n"
            "a,default,10.00,0.25,3.60,6.65\n"
            "b,default,0.00,3.60,0.25,3.35\n"
            "idle,default,0.07,0.00,0.00,0.07\n");
  EXPECT_HAS(close("2021-03-15", "America/New_York").output, "a,default,6.65,0.00,0.01,6.64\n");
  EXPECT_HAS(close("2021-03-14", "-05:00").output, "a,default,10.00,0.25,3.61,6.64\n");
  EXPECT_HAS(close("2021-03-14", "+08:00").output, "a,default,0.00,10.20,3.60,6.60\n");
  EXPECT_EQ(close("2021-02-30", "UTC").status, 2);
  EXPECT_EQ(close("2021-03", "UTC").status, 2);
  EXPECT_EQ(close("2021-03-14", "Mars/Olympus").status, 2);
  EXPECT_EQ(
      Hotledger({"export", "--data", data, "--at-time", "2021-03-13T23:59:59.999999-05:00"}).output,
      "account,balance,asset,overdraft\na,1000,default,0\nidle,7,default,0\n");
}

TEST(DayClose, AgreesWithTheBalancesThroughLapsesGroupsAndHoldsThatChange) {
  constexpr int64_t kDay = 86'400'000;
  const TestDaemon daemon({"--test-clock", "2027-01-01T12:00:00Z"});
  const auto ledger = daemon.Client();
  for (const Reply& reply : RunAll(
           *ledger,
           {Atomic{.key = "join",
           .commands = {Open{"a"}, Open{"b"}, Credit{.account = "a", .amount = 1000},
                        Credit{.account = "a", .amount = 500, .ttl_ms = kDay}}},
            Transfer{"pay", {{"a", "b", 100}}}, Hold{"freed", {{"a", "b", 50}}, 9 * kDay},
            Hold{"streamed", {{"a", "b", 80}}, 9 * kDay}, Hold{"late", {{"a", "b", 30}}, 2 * kDay},
            AdvanceClock{kDay},                 // The free 240 of the grant expire.
            Refund{"back", "pay", {40}},        // 40 come in, and lapse.
            Release{"release", "freed"},        // 50 lapse.
            Adjust{"lower", "streamed", {60}},  // 20 lapse.
            Capture{.key = "part", .hold = "streamed", .amounts = {25}, .keep_open = true},
            AdvanceClock{kDay},  // The hold "late" expires, and 30 lapse.
            Capture{.key = "paid", .hold = "late", .allow_late = true},
            Atomic{.key = "end",
            .commands = {Capture{.hold = "streamed", .amounts = {5}},  // 30 lapse.
                         Deduct{.account = "b", .amount = 200, .force = true},
                         Configure{.account = "b", .overdraft = 9}, Open{"c"}}}})) {
    ASSERT_EQ(reply.status, Status::kOk) << reply.seq;
  }
  const std::string header = "account,asset,opening,in,out,closing\n";
  EXPECT_EQ(daemon.Tell({"day-close", "2027-01-01"}),
            header + "a,default,0,1500,100,1400\nb,default,0,100,0,100\n");
  EXPECT_EQ(daemon.Tell({"day-close", "2027-01-02"}),
            header + "a,default,1400,40,375,1065\nb,default,100,25,40,85\n");
  EXPECT_EQ(daemon.Tell({"day-close", "2027-01-03"}),
            header + "a,default,1065,0,95,970\nb,default,85,35,200,-80\nc,default,0,0,0,0\n");

  const std::string january = daemon.Tell({"period-close", "2027-01"});
  EXPECT_EQ(january,
            "account,asset,opening,in,out,closing,net_in,net_out\n"
            "a,default,0,1540,570,970,1500,530\nb,default,0,160,240,-80,120,200\n"
            "c,default,0,0,0,0,0,0\n");
  EXPECT_HAS(daemon.Tell({"sums", "a", "--json"}), R"("in":"1500","out":"530")");
  EXPECT_EQ(daemon.Tell({"period-close", "2027"}), january);
  EXPECT_EQ(daemon.Tell({"period-close", "2026-12", "--through", "2027-01-03"}), january);
  EXPECT_HAS(daemon.Tell({"period-close", "--since", "2027-01-02", "--until", "2027-01-03"}),
             "b,default,100,25,40,85,-15,0\n");
  for (const Words& wrong :
       {Words{}, Words{"2027-13"}, Words{"2027-02", "--through", "2027-01"},
        Words{"--since", "2027-01-02"}, Words{"2027", "--since", "now", "--until", "now"}}) {
    EXPECT_EQ(Hotledger(Words{"period-close"} + wrong + daemon.location()).status, 2);
  }

  for (Seq seq = 0; seq <= LastSeq(*ledger); ++seq) {
    std::string wanted;
    for (const AccountState& state : ledger->Run(Accounts{.at_seq = seq}).accounts) {
      wanted += fmt::format("{} {} {}\n", state.account, state.balance, state.version);
    }
    AssetScales scales({});
    const BalanceTable balances =
        BalancesAt(*ledger, Locate(*ledger, {seq}).value(), "", scales).value();
    std::string got;
    for (const Row& row : balances.rows()) {
      got += fmt::format("{} {} {}\n", row.account, row.balance, row.version);
    }
    EXPECT_EQ(got, wanted) << "seq " << seq;
  }
  ledger->Run(Credit{.key = "bonus", .account = "c", .amount = 1, .ttl_ms = kDay});
  EXPECT_HAS(Hotledger(Words{"export"} + daemon.location()).errors, "1 accounts have grants");
}

}  // namespace
}  // namespace hotledger
