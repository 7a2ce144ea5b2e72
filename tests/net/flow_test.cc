// Rate limits, in a daemon.

#include <filesystem>

#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

TEST(Flow, WhatIsShedKeepsItsPlaceWritesNothingAndUsesNoKey) {
  TestDaemon daemon(kAllProtocols);
  auto ledger = daemon.Client();
  Fund(*ledger, "hot", 1000);
  Fund(*ledger, "quiet", 100'000);
  daemon.Tell({"flow", "--account", "hot", "1"});
  Batch batch;
  for (int i = 0; i < 60'000; ++i)
    batch.Add(Deduct{std::to_string(i), i % 3 == 0 ? "hot" : "quiet", 1});
  Seq seq = 4;
  int i = 0;
  int64_t shed = 0;
  for (const Reply& reply : ledger->Run(std::move(batch))) {
    const bool hot = i++ % 3 == 0;
    if (hot && reply.status == Status::kRateLimited && reply.retry_after_ms > 0) {
      ++shed;
      continue;
    }
    ASSERT_EQ(reply.seq, ++seq);
    ASSERT_EQ(reply.accounts.at(0).account, hot ? "hot" : "quiet");
  }
  EXPECT_GT(shed, 19'900);
  EXPECT_EQ(ledger->Run(Lookup{"3"}).status, Status::kNotFound);

  daemon.Stop(SIGKILL);
  daemon.Start();
  const std::string twice = Repeated(HttpPost(R"({"op":"balance","account":"hot"})"), 2);
  EXPECT_HAS(Exchange(daemon.http(), twice), "HTTP/1.1 429 Too Many Requests");
  EXPECT_HAS(Exchange(daemon.http(), twice), "Retry-After: 1\r\n");
  EXPECT_HAS(Exchange(daemon.resp(), RespAuth() + Repeated("BALANCE hot\r\n", 2)),
             "rate_limited\r\n$-1\r\n:0");
  EXPECT_EQ(
      daemon.Tell({"flow", "--account", "hot", "default", "--json"}),
      R"({"rate":"none","account_rate":"none","in_flight":"none","accounts":{},"status":"ok"})"
      "\n");
  EXPECT_EQ(ledger->Run(Deduct{"3", "hot", 1}).seq, seq + 1);
}

TEST(Flow, ApplyIsSlowedAndKeepsItsOrder) {
  const TestDaemon daemon;
  daemon.Tell({"flow", "--rate", "2000", "--in-flight", "50"});
  std::string lines = R"({"op":"open","account":"a"})"
                      "\n";
  for (int i = 0; i < 1000; ++i) {
    lines += fmt::format(R"({{"op":"{}","key":"{}","account":"a","amount":1}})"
                         "\n",
                         i % 2 == 0 ? "credit" : "deduct", i);
  }
  const auto began = std::chrono::steady_clock::now();
  const Outcome outcome = Hotledger(Words{"apply"} + daemon.location(), lines);
  EXPECT_GT(std::chrono::steady_clock::now() - began, std::chrono::milliseconds(300));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_HAS(outcome.output, R"("balance":0,"available":0,"version":1000})");
}

TEST(Flow, TheCapOnWorkInFlightAnswersOverloaded) {
  const TestDaemon daemon;
  daemon.Tell({"flow", "--in-flight", "10"});
  const auto ledger = daemon.Client();
  for (int round = 0; round < 3; ++round) {
    const std::vector<Reply> replies = RunAll(*ledger, std::vector<Command>(100, Totals{}));
    EXPECT_TRUE(replies[9].ok());
    EXPECT_EQ(replies[10].status, Status::kOverloaded);
    EXPECT_GT(replies[10].retry_after_ms, 0);
  }
}

TEST(Flow, AChangeIsRefusedUnlessTheLimitsAreAsExpected) {
  const TestDaemon daemon(kAllProtocols);
  daemon.Tell({"flow", "--rate", "70", "--account", "a", "5"});
  const auto set = [&](const std::string& fields) {
    return Exchange(daemon.http(),
                    HttpPost(R"({"op":"set_flow",)" + fields + "}", kToken, "/v1/control"));
  };
  const std::string rules = daemon.Tell({"flow"});
  for (const char* stale :
       {R"({"rate":"none"})", R"({"accounts":{"a":"default"}})", R"({"accounts":{"b":5}})"}) {
    EXPECT_HAS(set(fmt::format(R"("rate":80,"expected":{})", stale)), "version_conflict");
  }
  for (const char* bad : {"70", R"({"rat":70})", R"({"rate":0})"}) {
    EXPECT_HAS(set(fmt::format(R"("rate":80,"expected":{})", bad)), "HTTP/1.1 400");
  }
  EXPECT_EQ(daemon.Tell({"flow"}), rules);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_HAS(set(R"("rate":80,"expected":{"rate":70,"accounts":{"a":5,"b":"default"}})"),
               R"({"rate":80,)");
  }
}

TEST(Flow, ABadRuleChangesNothing) {
  TestDaemon daemon;
  EXPECT_HAS(daemon.Tell({"flow", "--rate", "70", "--account", "[x,y]", "5", "--json"}),
             R"({"[x,y]":5})");
  const std::string rules = daemon.Tell({"flow"});
  EXPECT_HAS(rules, "70");
  for (const Words& bad : std::vector<Words>{{"--account-rate", "0"},
                                             {"--in-flight", "1,000"},
                                             {"--account-rate", ""},
                                             {"--account", "a", "-1"},
                                             {"--account", "@outside", "5"}}) {
    const Outcome outcome = Hotledger(Words{"flow", "--rate", "5"} + bad + daemon.location());
    EXPECT_EQ(outcome.status, 2);
    EXPECT_HAS(outcome.errors, "must be");
  }
  EXPECT_EQ(daemon.Tell({"flow"}), rules);

  daemon.Stop(SIGTERM);
  const std::string path = daemon.data() + "/POLICY";
  for (const std::string& damaged : {ReadFile(path) + '\0', std::string()}) {
    WriteFile(path, damaged);
    EXPECT_HAS(Hotledger({"serve", "--data", daemon.data(), "--listen", "127.0.0.1:0"}).errors,
               "POLICY");
  }
}

}  // namespace
}  // namespace hotledger
