#include <fmt/core.h>
#include <hotledger.h>
#include <poll.h>

#include <atomic>
#include <future>

#include "engine/format/reply_codec.h"
#include "net/client/calls.h"
#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

using std::chrono::milliseconds;

TEST(Client, NeverHangsOnADeadAddress) {
  std::string refusing;
  std::string silent;
  const RawSocket closed_port(/*listens=*/false, refusing);
  const RawSocket black_hole(/*listens=*/true, silent);
  const ClientOptions options{.token = kToken, .timeout = milliseconds(300)};
  EXPECT_HAS(Connect(refusing, options).status().ToString(),
             "UNAVAILABLE: can't connect to " + refusing);
  EXPECT_HAS(Connect(silent, options).status().ToString(), "no answer");
  EXPECT_HAS(Connect("localhost", options).status().ToString(), "write HOST:PORT");

  const TestDaemon daemon;
  const auto ledger =
      Connect(fmt::format("{}, {},{}", refusing, silent, daemon.address()), options).value();
  EXPECT_EQ(ledger->Run(Lookup{"k"}).status, Status::kNotFound);
  EXPECT_TRUE(absl::IsUnauthenticated(Connect(daemon.address(), {.token = "wrong"}).status()));
}

TEST(Client, TellsWhatMayHaveLandedFromWhatWasNeverSent) {
  TestDaemon daemon;
  const auto ledger = daemon.Client(milliseconds(1000));
  Fund(*ledger, "a", 10);
  daemon.Pause();
  EXPECT_EQ(ledger->Run(Deduct{"sent", "a", 1}).status, Status::kOutcomeUnknown);
  EXPECT_EQ(ledger->Run(Deduct{"unsent", "a", 1}).status, Status::kUnreachable);
  kill(daemon.pid(), SIGCONT);

  Reply again;
  ASSERT_TRUE(Eventually([&] { return (again = ledger->Run(Deduct{"sent", "a", 1})).ok(); }));
  EXPECT_EQ(again.accounts.at(0).balance, 9);
  EXPECT_EQ(ledger->Run(Lookup{"unsent"}).status, Status::kNotFound);
}

TEST(Client, AResendThatIsTurnedAwayIsStillAnUnknownOutcome) {
  for (const Status status : {Status::kRateLimited, Status::kOverloaded, Status::kUnauthorized}) {
    std::vector<Status> told;
    Calls calls([&](Call& call) { told.push_back(call.TakeReplies().begin()->status); });
    const auto add = [&] {
      calls.Add({BatchOf({Deduct{"k", "a", 1}}).bytes(), 1, nullptr, {}});
      std::string frame;
      calls.AppendNextFrame(frame);
    };
    add();
    calls.Rewind();
    add();
    std::string refusals;
    AppendRefusal(refusals, status, "", 2);
    ASSERT_OK(calls.Receive(refusals));
    EXPECT_EQ(told, (std::vector{Status::kOutcomeUnknown, status}));
  }
}

TEST(Client, TheBreakerFailsCallsAtOnceUntilTheServerAnswers) {
  const TestDaemon daemon;
  const auto ledger = daemon.Client(milliseconds(300));
  daemon.Pause();
  for (int i = 0; i < 2; ++i) EXPECT_HAS(ledger->Run(Totals{}).message, "gave up after 300 ms");
  const Reply refused = ledger->Run(Cancel{"k"});
  EXPECT_EQ(refused.status, Status::kUnreachable);
  EXPECT_HAS(refused.message, "circuit breaker is open");
  kill(daemon.pid(), SIGCONT);
  EXPECT_TRUE(Eventually([&] { return ledger->Run(Lookup{"k"}).status == Status::kNotFound; }));
}

TEST(Client, RetriesWhatIsRateLimitedOnlyWithinItsBudget) {
  const TestDaemon daemon;
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", 1000);
  daemon.Tell({"flow", "--account", "a", "20"});
  // Past the burst each call needs one retry, and the retry budget earns one for every ten calls.
  int calls = 0;
  while (ledger->Run(Deduct{std::to_string(calls), "a", 1}).ok()) ASSERT_LT(++calls, 900);
  EXPECT_GE(calls, 30);
  EXPECT_EQ(BalanceOf(*daemon.Client(), "a"), 1000 - calls);
}

TEST(Client, ABatchOfManyFramesRidesOutARestart) {
  constexpr Amount kCount = 400'000;
  TestDaemon daemon;
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", kCount);
  Batch batch;
  for (Amount i = 0; i < kCount; ++i) batch.Add(Deduct{std::to_string(i), "a", 1});
  Replies replies;
  {
    const std::jthread caller([&] { replies = ledger->Run(std::move(batch)); });
    ASSERT_TRUE(Eventually([&] { return BalanceOf(*daemon.Client(), "a") < kCount; }));
    daemon.Stop(SIGKILL);
    daemon.Start();
  }
  Amount balance = kCount;
  for (const Reply& reply : replies) ASSERT_EQ(reply.accounts.at(0).balance, --balance);
  EXPECT_EQ(balance, 0);
}

TEST(Client, ResendsGroupsAndKeylessDefinitionsWithoutRunningThemTwice) {
  TestDaemon daemon;
  const auto ledger = daemon.Client();
  // Nearly the largest group, whose reply has more lists in all than any command may.
  const List<Leg> legs(kMaxLegs - 100, Leg{kOutside, "a", 1});
  std::vector<Step> steps = {Open{"a"}};
  steps.resize(31, Transfer{.legs = legs});
  steps.resize(kMaxSteps, Deduct{.account = "a", .amount = 1});
  const std::vector<Command> commands = {DefineAsset{"usd", 0}, Atomic{"g", Steps(steps)},
                                         DefineAsset{"usd", 2}};
  // The second round is sent to a daemon that dies without reading it.
  std::vector<Reply> replies = RunAll(*ledger, commands);
  ASSERT_EQ(replies[1].replies.size(), kMaxSteps) << replies[1].message;
  EXPECT_EQ(replies[1].replies[30].amounts.size(), legs.size());
  daemon.Pause();
  std::promise<Replies> again;
  ledger->Submit(BatchOf(commands), [&](Replies all) { again.set_value(std::move(all)); });
  daemon.Stop(SIGKILL);
  daemon.Start();
  replies[0].replayed = replies[1].replayed = true;
  EXPECT_EQ(replies[2].status, Status::kAssetDefined);
  auto first = replies.begin();
  for (const Reply& reply : again.get_future().get()) EXPECT_EQ(JsonOf(reply), JsonOf(*first++));
  EXPECT_EQ(BalanceOf(*ledger, "a"), 30 * std::ssize(legs) - 33);

  // A group that is too large to send is refused by the client, and the connection goes on.
  steps.assign(kMaxSteps, Transfer{.legs = legs});
  EXPECT_HAS(ledger->Run(Atomic{"large", Steps(steps)}).message, "90 KiB");
  EXPECT_EQ(ledger->Run(Lookup{"g"}).reply->replies.size(), kMaxSteps);
  EXPECT_EQ(ledger->Run(Cancel{"g"}).first->replies.size(), kMaxSteps);
}

TEST(Client, EmptyBatchesKeepTheirTurn) {
  const TestDaemon daemon;
  std::vector<size_t> sizes;
  {
    const auto ledger = daemon.Client();
    for (const size_t size : {0U, 2U, 0U, 0U, 1U, 0U}) {
      ledger->Submit(BatchOf(std::vector<Command>(size, Totals{})),
                     [&](const Replies& replies) { sizes.push_back(replies.size()); });
    }
  }
  EXPECT_EQ(sizes, (std::vector<size_t>{0, 2, 0, 0, 1, 0}));
}

hotledger_ledger* ConnectThroughC(const TestDaemon& daemon) {
  return hotledger_connect(
      fmt::format(R"({{"addresses":"{}","token":"{}"}})", daemon.address(), kToken).c_str());
}

// Its threads yield to each other, and hold frames back, which must leave no call unsent.
TEST(Client, TheCApiAnswersACrowdOfThreads) {
  constexpr int kThreads = 300;
  constexpr int kCalls = 10;
  const TestDaemon daemon;
  Fund(*daemon.Client(), "a", Amount{kThreads} * kCalls);
  hotledger_ledger* const ledger = ConnectThroughC(daemon);
  ASSERT_EQ(hotledger_error(ledger), nullptr);
  daemon.Pause();  // So that they are all answered at once.
  {
    std::atomic<int> started = 0;
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int key = kCalls * started++, end = key + kCalls; key < end; ++key) {
          const std::string request =
              fmt::format(R"({{"op":"deduct","key":"{}","account":"a","amount":1}})", key);
          hotledger_call* const call = hotledger_run(ledger, request.data(), request.size(), -1);
          EXPECT_EQ(hotledger_reply(call)->outcome, HOTLEDGER_ANSWERED);
          hotledger_end(call);
        }
      });
    }
    EXPECT_TRUE(Eventually([&] { return started == kThreads; }));
    kill(daemon.pid(), SIGCONT);
  }
  hotledger_free(ledger);
  EXPECT_EQ(BalanceOf(*daemon.Client(), "a"), 0);
}

// tests/packages tries the C API in full. This is for the sanitizers: the client's work passes
// between callers and its own thread, while some callers give up and the ledger is closed.
TEST(Client, TheCApiAnswersEachCallerUntilItIsClosed) {
  const TestDaemon daemon;
  Fund(*daemon.Client(), "a", kMaxAmount);
  hotledger_ledger* const ledger = ConnectThroughC(daemon);
  ASSERT_EQ(hotledger_error(ledger), nullptr);
  std::atomic<Amount> last_amount = 0;
  std::atomic<Amount> spent = 0;
  const auto deduct = [](Amount amount) {
    return fmt::format(R"({{"op":"deduct","key":"{0}","account":"a","amount":{0}}})", amount);
  };
  const auto check = [&](const hotledger_result& result, Amount amount) {
    EXPECT_HAS(result.reply, fmt::format(R"("amounts":[{}])", amount));
    spent += amount;
  };
  const auto block = [&](int first_wait_ms) {
    for (bool open = true; open; std::this_thread::sleep_for(milliseconds(last_amount % 4))) {
      hotledger_end(hotledger_run(ledger, "[]", 2, 0));
      const Amount amount = ++last_amount;
      const std::string request = deduct(amount);
      hotledger_call* call = hotledger_run(ledger, request.data(), request.size(), first_wait_ms);
      hotledger_wait(call, -1);
      open = hotledger_reply(call)->outcome != HOTLEDGER_NOT_RUN;
      if (open) check(*hotledger_reply(call), amount);
      hotledger_end(call);
    }
  };
  const auto loop = [&] {
    pollfd ready{.fd = hotledger_fd(ledger), .events = POLLIN, .revents = 0};
    const hotledger_result* result = nullptr;
    for (int count = 1; count >= 0; count = hotledger_take(ledger, &result)) {
      if (count > 0) {
        if (result != nullptr) check(*result, static_cast<Amount>(result->id));
        std::this_thread::sleep_for(milliseconds(2));
        const Amount amount = ++last_amount;
        const std::string request = deduct(amount);
        hotledger_submit(ledger, static_cast<uint64_t>(amount), request.data(), request.size());
      }
      poll(&ready, 1, -1);
    }
  };
  {
    const std::array callers = {std::jthread(block, -1), std::jthread(block, 0),
                                std::jthread(block, 1), std::jthread(loop)};
    EXPECT_TRUE(Eventually([&] { return last_amount > 500; }));
    hotledger_close(ledger, /*wait=*/true);
  }
  hotledger_free(ledger);
  EXPECT_EQ(BalanceOf(*daemon.Client(), "a"), kMaxAmount - spent);
}

}  // namespace
}  // namespace hotledger
