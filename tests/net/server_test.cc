// Clients that misbehave, and a good one that must not notice.

#include "net/server/server.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <list>

#include "net/server/binary/binary_session.h"
#include "net/server/http/http_session.h"
#include "net/server/resp/resp_session.h"
#include "net/server/service.h"
#include "tests/support/fake_disk.h"
#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

using std::chrono::milliseconds;

class ServerTest : public testing::Test {
 protected:
  void Start(ServerLimits limits = {}) {
    limits.threads = 2;
    server.emplace(*service, limits);
    address = Listen([] { return std::make_unique<BinarySession>(); });
    resp = Listen([this] { return std::make_unique<RespSession>(resp_node); });
    http = Listen([this] { return NewHttpSession(probes); });
    good = Connect(address, {.token = kToken}).value();
    Fund(*good, "a", 1'000'000);
  }

  std::string Listen(const Server::MakeSession& make_session) {
    Port port = Port::Bind({"127.0.0.1", 0}).value();
    std::string bound = port.address().Text();
    EXPECT_TRUE(server->Listen(std::move(port), make_session).ok());
    return bound;
  }

  // The reason that the server gives for hanging up after `bytes`.
  std::string GoodbyeAfter(const std::string& bytes) const {
    RawSocket socket(address);
    socket.Send(bytes);
    const std::vector<Reply> replies = socket.Replies();
    return replies.empty()
               ? "none"
               : fmt::format("{}: {}", StatusName(replies.back().status), replies.back().message);
  }

  static std::string Deducts(int first, int count) {
    Batch batch;
    for (int i = first; i < first + count; ++i) batch.Add(Deduct{std::to_string(i), "a", 1});
    return CommandsFrame(batch);
  }

  const std::string hello = HelloFrame(kToken);
  FakeDisk disk;
  std::unique_ptr<Pipeline> pipeline = Pipeline::Open(disk.Open().value(), {}).value();
  std::unique_ptr<Service> service =
      Service::Start(*pipeline, {.startup_token = kToken,
                                 .shelf = {.load = [] { return ""; }, .replace = nullptr}})
          .value();
  HttpProbes probes;
  RespNode resp_node;
  std::optional<Server> server;
  std::string address;
  std::string resp;
  std::string http;
  std::unique_ptr<Ledger> good;
};

TEST_F(ServerTest, FramesMayBeSplitAtAnyByte) {
  Start();
  const std::string bytes = hello + Deducts(0, 2) + Deducts(2, 1);
  for (size_t at = 1; at < bytes.size(); ++at) {
    RawSocket socket(address);
    socket.Send(bytes.substr(0, at));
    std::this_thread::sleep_for(milliseconds(1));
    socket.Send(bytes.substr(at));
    ASSERT_EQ(socket.Replies(3).at(2).seq, 5) << at;
  }
  EXPECT_EQ(BalanceOf(*good, "a"), 999'997);
}

TEST_F(ServerTest, ABadFrameGetsItsReasonAndMovesNothing) {
  Start();
  std::string damaged = Deducts(0, 1);
  damaged.back() ^= 1;
  const std::string overrun = BatchOf({Deduct{"k", "a", 1}}).bytes() + "\x7F";
  EXPECT_HAS(GoodbyeAfter(HelloFrame("wrong") + Deducts(0, 1)), "unauthorized");
  EXPECT_HAS(GoodbyeAfter(HelloFrame("") + Deducts(0, 1)), "unauthorized");
  EXPECT_HAS(GoodbyeAfter(Deducts(0, 1)), "must be a hello");
  EXPECT_HAS(GoodbyeAfter(FrameOf(FrameType::kHello, Encode(Hello{.version = 2, .token = kToken}))),
             "version 1, not 2");
  EXPECT_HAS(GoodbyeAfter("GET / HTTP/1.1\r\n\r\n"), "is this the hotledger binary protocol?");
  EXPECT_HAS(GoodbyeAfter(hello + "\xFF\xFF\xFF\xFF"), "the limit here is 1048576");
  EXPECT_HAS(GoodbyeAfter(hello + damaged + Deducts(1, 1)), "checksum");
  EXPECT_HAS(GoodbyeAfter(hello + hello), "only frames of commands");
  EXPECT_HAS(GoodbyeAfter(hello + FrameOf(FrameType::kCommands, overrun)), "overruns");
  EXPECT_HAS(
      GoodbyeAfter(hello + FrameOf(FrameType::kCommands, std::string(kMaxFrameCommands + 1, '\0'))),
      "at most 65536");
  EXPECT_EQ(BalanceOf(*good, "a"), 1'000'000);
}

TEST_F(ServerTest, ABadCommandIsInvalidAndTheRestGoOn) {
  Start();
  RawSocket socket(address);
  socket.Send(hello + FrameOf(FrameType::kCommands, "") +
              FrameOf(FrameType::kCommands, std::string("\0\1\x63\2\2\x7F", 6)) + Deducts(0, 1));
  std::vector<Status> statuses;
  for (const Reply& reply : socket.Replies(4)) statuses.push_back(reply.status);
  EXPECT_EQ(statuses,
            (std::vector{Status::kInvalid, Status::kInvalid, Status::kInvalid, Status::kOk}));
}

TEST_F(ServerTest, AHalfClosedClientGetsAllItsReplies) {
  Start();
  RawSocket socket(address);
  socket.Send(hello + Deducts(0, 20'000) + Deducts(20'000, 1).substr(0, 12));
  socket.EndSending();
  EXPECT_EQ(socket.Replies().size(), 20'000U);
  EXPECT_TRUE(socket.closed());
}

TEST_F(ServerTest, ResetsLeaveEachCommandWholeOrUndone) {
  Start();
  for (int i = 0; i < 200; ++i) {
    const RawSocket socket(address);
    socket.Send(hello + Deducts(i * 10, 10));
    socket.ResetOnClose();
  }
  RawSocket again(address);
  again.Send(hello + Deducts(0, 2000));
  EXPECT_EQ(again.Replies(2000).size(), 2000U);
  EXPECT_EQ(BalanceOf(*good, "a"), 998'000);
}

TEST_F(ServerTest, AClientThatDoesNotReadIsPushedBackAndLosesNothing) {
  Start({.connection_bytes = 64 << 10});
  RawSocket socket(address);
  socket.Send(hello);
  constexpr int kFrames = 400;
  std::atomic<int> sent = 0;
  const std::jthread sender([&] {
    while (sent < kFrames && socket.Send(Deducts(sent * 2000, 2000))) ++sent;
  });
  Amount balance = 1'000'000;
  ASSERT_TRUE(Eventually([&] {
    std::this_thread::sleep_for(milliseconds(200));
    const Amount before = std::exchange(balance, BalanceOf(*good, "a"));
    return before == balance;
  }));
  EXPECT_GT(balance, 1'000'000 - kFrames * 2000);

  size_t replies = 0;
  while (replies < size_t{kFrames} * 2000 && !socket.closed()) replies += socket.Replies(1).size();
  EXPECT_EQ(BalanceOf(*good, "a"), 1'000'000 - kFrames * 2000);
}

TEST_F(ServerTest, PeersThatStallAreClosedButIdleOnesAreNot) {
  Start({.handshake_time = milliseconds(300), .stall_time = milliseconds(300)});
  RawSocket idle(address);
  idle.Send(hello);
  RawSocket silent(address);
  const RawSocket half_hello(address);
  half_hello.Send(hello.substr(0, 12));
  const RawSocket half_frame(address);
  half_frame.Send(hello + Deducts(0, 1).substr(0, 12));
  const RawSocket deaf(address);
  const std::string reads = CommandsFrame(BatchOf(std::vector<Command>(1000, Balance{"a"})));
  deaf.Send(hello);
  while (deaf.Send(reads)) {
  }

  EXPECT_HAS(silent.Replies().at(0).message, "no token was shown in time");
  EXPECT_TRUE(
      Eventually([&] { return half_hello.closed() && half_frame.closed() && deaf.closed(); }));
  idle.Send(Deducts(0, 1));
  EXPECT_TRUE(idle.Replies(1).at(0).ok());
}

TEST_F(ServerTest, ASubscriberNeedsNoTokenUntilConnectionsRunShort) {
  Start({.connections = 8, .handshake_time = milliseconds(300)});
  RawSocket subscriber(resp);
  subscriber.Send("SUBSCRIBE +switch-master\r\n");
  const RawSocket silent(resp);
  ASSERT_TRUE(Eventually([&] { return silent.closed(); }));
  subscriber.Send("PING\r\n");
  EXPECT_HAS(subscriber.Text("pong"), "pong");

  std::list<RawSocket> clients;
  for (int i = 0; i < 3; ++i) clients.emplace_back(resp).Send(RespAuth());
  EXPECT_TRUE(Eventually([&] { return subscriber.closed(); }));
  for (const RawSocket& client : clients) EXPECT_FALSE(client.closed());
}

TEST_F(ServerTest, ALedgerThatHasStoppedIsNeitherLiveNorReady) {
  Start();
  EXPECT_TRUE(service->Liveness().ok() && service->Readiness().ok());
  disk.Crash();
  EXPECT_FALSE(Connect(address, {.token = kToken, .timeout = milliseconds(500)})
                   .value()
                   ->Run(Deduct{"k", "a", 1})
                   .ok());
  EXPECT_TRUE(Eventually([&] { return !service->Liveness().ok(); }));
  EXPECT_FALSE(service->Readiness().ok());
}

TEST_F(ServerTest, RespAndHttpCloseOnPeersThatStallToo) {
  Start({.handshake_time = milliseconds(300), .stall_time = milliseconds(300)});
  const std::string post = HttpPost(R"({"op":"balance","account":"a"})");
  std::list<RawSocket> stalled;
  stalled.emplace_back(resp);
  stalled.emplace_back(resp).Send(RespAuth() + "*2\r\n$7\r\nBAL");
  stalled.emplace_back(http);
  stalled.emplace_back(http).Send(post + "POST /v1/comm");
  stalled.emplace_back(http).Send(post.substr(0, post.size() - 3));
  RawSocket idle(resp);
  idle.Send(RespAuth());
  for (const auto& [protocol, first, again] :
       {std::tuple(resp, RespAuth(), RespOf({"ECHO", std::string(9000, 'x')})),
        {resp, RespAuth(), RespOf({"LEDGER", R"({"op":"accounts"})"})},
        {http, post, post}}) {
    const RawSocket& deaf = stalled.emplace_back(protocol);
    for (deaf.Send(first); deaf.Send(again);) {
    }
  }
  for (const RawSocket& socket : stalled) EXPECT_TRUE(Eventually([&] { return socket.closed(); }));
  idle.Send(RespOf({"PING"}));
  EXPECT_EQ(idle.Text("PONG"), "+OK\r\n+PONG");
}

TEST_F(ServerTest, RespAndHttpRequestsMayBeSplitAtAnyByteOrCutOff) {
  Start();
  const std::string deduct = R"({"op":"deduct","key":"h","account":"a","amount":1})";
  for (const auto& [protocol, bytes, last] :
       {std::tuple(resp, RespAuth() + RespOf({"DEDUCT", "a", "1", "r"}) + "PING\r\n", "+PONG"),
        {http, HttpPost(deduct) + HttpPost("[]"), "[]"}}) {
    for (size_t at = 1; at < bytes.size(); ++at) {
      {
        const RawSocket reset(protocol);
        reset.Send(bytes.substr(0, at));
        reset.ResetOnClose();
      }
      RawSocket socket(protocol);
      socket.Send(bytes.substr(0, at));
      std::this_thread::sleep_for(milliseconds(1));
      socket.Send(bytes.substr(at));
      socket.EndSending();
      const std::string text = socket.Text();
      ASSERT_TRUE(text.find("ok") < text.find(last) && text.find(last) != std::string::npos)
          << at << text;
    }
  }
  EXPECT_EQ(BalanceOf(*good, "a"), 999'998);
  EXPECT_TRUE(Eventually([&] { return service->Read().connections == 1; }));
  EXPECT_EQ(service->Read().in_flight, 0);
}

TEST_F(ServerTest, OneConnectionTooManyIsToldSo) {
  Start({.connections = 2});
  std::optional<RawSocket> second(address);
  second->Send(hello);
  ASSERT_EQ(second->Receive().value().type, FrameType::kWelcome);
  EXPECT_HAS(GoodbyeAfter(""), "overloaded: the server has too many connections");
  EXPECT_HAS(Connect(address, {.token = kToken}).status().ToString(), "too many connections");
  EXPECT_HAS(RawSocket(resp).Text(), "-ERR the server has too many");
  EXPECT_HAS(RawSocket(http).Text(), "HTTP/1.1 503");
  second.reset();
  EXPECT_TRUE(Eventually([&] { return Connect(address, {.token = kToken}).ok(); }));
}

TEST_F(ServerTest, ABulkSenderThatWasRefusedForDiskSpaceStaysRefused) {
  Start();
  const auto bulk = Connect(address, {.token = kToken, .in_order = true, .retry_share = 0}).value();
  disk.spare_bytes = 0;
  EXPECT_EQ(bulk->Run(Credit{"in", "a", 1}).status, Status::kOverloaded);
  disk.spare_bytes = INT64_MAX;
  std::this_thread::sleep_for(milliseconds(1100));
  EXPECT_EQ(bulk->Run(Deduct{"out", "a", 1'000'001}).status, Status::kOverloaded);
  EXPECT_EQ(good->Run(Lookup{"out"}).status, Status::kNotFound);
}

TEST_F(ServerTest, StoppingAnswersWhatIsInFlight) {
  std::atomic<int> syncs = 0;
  disk.before_append = [&] {
    if (++syncs == 3) std::this_thread::sleep_for(milliseconds(200));
  };
  Start();
  RawSocket socket(address);
  socket.Send(hello + Deducts(0, 100));
  ASSERT_TRUE(Eventually([&] { return syncs == 3; }));
  const std::jthread stopper([&] { server.reset(); });
  const std::vector<Reply> replies = socket.Replies();
  socket.EndSending();
  ASSERT_EQ(replies.size(), 101U);
  EXPECT_TRUE(replies[99].ok());
  EXPECT_HAS(replies[100].message, "shutting down");
}

// The real daemon, with its real limits.

TEST(Daemon, ServesTenThousandConnectionsInLittleMemory) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  if (files.rlim_cur < 12'000) GTEST_SKIP() << "needs a limit of 12,000 open files";
  const TestDaemon daemon;
  const auto good = daemon.Client();
  Fund(*good, "a", 10'000);
  std::list<RawSocket> crowd;
  for (int i = 0; i < 10'000; ++i) {
    crowd.emplace_back(daemon.address())
        .Send(HelloFrame(kToken) + CommandsFrame(BatchOf({Deduct{std::to_string(i), "a", 1}})));
  }
  for (RawSocket& socket : crowd) ASSERT_TRUE(socket.Replies(1).at(0).ok());
  EXPECT_EQ(BalanceOf(*good, "a"), 0);
  EXPECT_LT(PeakMegabytes(daemon.pid()), 200 * kMemoryFactor);
}

TEST(Daemon, MemoryStaysBoundedUnderClientsThatHoardOrNeverRead) {
  const TestDaemon daemon(kAllProtocols);
  const auto good = daemon.Client();
  const std::string name(128, 'n');
  Fund(*good, name, 1);
  ASSERT_TRUE(good->Run(Transfer{"big", List<Leg>(256, {kOutside, name, 1})}).ok());

  // Each lookup is 7 bytes, and its reply 37,000: 700 GB in all.
  const std::string lookups = CommandsFrame(BatchOf(std::vector<Command>(65'000, Lookup{"big"})));
  const std::string most_of_a_frame =
      FrameOf(FrameType::kCommands, std::string(kMaxCommandsBytes, '\0'))
          .substr(0, kMaxCommandsBytes);
  const std::string lookup = R"({"op":"lookup","key":"big"})";
  std::list<RawSocket> crowd;
  std::list<RawSocket> others;
  for (int i = 0; i < 10; ++i) {
    others.emplace_back(daemon.http()).Send(HttpPost(JsonArrayOf(lookup, 30'000)));
    others.emplace_back(daemon.resp())
        .Send(RespAuth() + Repeated(RespOf({"LEDGER", lookup}), 10'000));
  }
  for (int i = 0; i < 900; ++i) {
    crowd.emplace_back(daemon.address())
        .Send(HelloFrame(kToken) + (i % 3 == 0 ? lookups : most_of_a_frame));
    if (i % 100 == 99) {
      ASSERT_TRUE(good->Run(Deduct{std::to_string(i), name, 1}).ok());
    }
  }
  EXPECT_TRUE(
      Eventually([&] { return crowd.front().closed() || std::next(crowd.begin())->closed(); }));
  EXPECT_LT(PeakMegabytes(daemon.pid()), 900 * kMemoryFactor);
}

TEST(Daemon, GoesOnWithNoFileDescriptorsLeft) {
  const TestDaemon daemon;
  const auto good = daemon.Client();
  Fund(*good, "a", 10);
  rlimit usual{};
  ASSERT_EQ(prlimit(daemon.pid(), RLIMIT_NOFILE, nullptr, &usual), 0);
  const rlimit few{50, usual.rlim_max};
  ASSERT_EQ(prlimit(daemon.pid(), RLIMIT_NOFILE, &few, nullptr), 0);
  std::list<RawSocket> crowd;
  for (int i = 0; i < 60; ++i) crowd.emplace_back(daemon.address());
  ASSERT_TRUE(Eventually([&] { return daemon.log().find("can't accept") != std::string::npos; }));
  EXPECT_TRUE(good->Run(Deduct{"k", "a", 1}).ok());
  crowd.clear();
  EXPECT_EQ(BalanceOf(*daemon.Client(), "a"), 9);
}

// The first part is committed by the network thread, and the rest by another, which needs no sync.
TEST(Daemon, TheRepliesOfABatchThatIsSplitKeepTheirOrder) {
  const TestDaemon daemon({"--test-clock", "2030-01-01"});
  const auto ledger = daemon.Client(std::chrono::seconds(5));
  for (int i = 0; i < 3000; ++i) {
    const std::vector<Reply> replies = RunAll(*ledger, {AdvanceClock{1}, Totals{}});
    ASSERT_EQ(replies.at(0).seq, i + 1) << JsonOf(replies.at(0));
    ASSERT_EQ(replies.at(1).listed, Listed::kAssets);
  }
}

}  // namespace
}  // namespace hotledger
