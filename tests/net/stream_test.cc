// The feed over every protocol, as pages and as event streams, and reads from a standby.

#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <future>
#include <list>

#include "engine/format/feed_schema.h"
#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

using Seqs = std::vector<Seq>;

std::string HttpGet(std::string_view query, std::string_view headers = "",
                    std::string_view token = kToken) {
  return fmt::format("GET /v1/feed?{} HTTP/1.1\r\nAuthorization: Bearer {}\r\n{}\r\n", query, token,
                     headers);
}

boost::json::value JsonBodyOf(const std::string& response) {
  return boost::json::parse(response.substr(response.find("\r\n\r\n")));
}

Seqs SeqsOfPage(const boost::json::value& reply) {
  Seqs seqs;
  for (const auto& entry : reply.at("entries").as_array())
    seqs.push_back(entry.at("seq").as_int64());
  return seqs;
}

// A client of an event stream.
class EventReader {
 public:
  EventReader(const std::string& address, std::string_view query, const std::string& headers = "",
              std::string_view token = kToken)
      : socket_(address) {
    socket_.Send(HttpGet(query, "Accept: text/event-stream\r\n" + headers, token));
    head = socket_.Text("\r\n\r\n");
    head += socket_.Text(head.starts_with("HTTP/1.1 200") ? "\n\n" : "}\n");
    NoteId(head);
  }

  // The data of the next event, with a newline, or "" if the connection has closed.
  std::string Next() {
    for (std::string event; (event = socket_.Text("\n\n")).ends_with("\n\n");) {
      NoteId(event);
      const size_t data = event.find("data: ");
      if (data != std::string::npos) return event.substr(data + 6, event.size() - data - 7);
      if (++silences_ > 3) break;
    }
    return "";
  }

  // The events up to and with the one that has `text`.
  std::string Until(std::string_view text) {
    std::string lines;
    for (std::string line; line.find(text) == std::string::npos && !(line = Next()).empty();)
      lines += line;
    return lines;
  }

  std::string resuming() const { return "Last-Event-ID: " + last_id + "\r\n"; }

  std::string head;
  std::string last_id;

 private:
  void NoteId(const std::string& event) {
    const size_t id = event.starts_with("id: ") ? 0 : event.find("\nid: ") + 1;
    if (event.compare(id, 4, "id: ") == 0)
      last_id = event.substr(id + 4, event.find('\n', id) - id - 4);
  }

  RawSocket socket_;
  int silences_ = 0;
};

// Seqs 1 to 14.
void WriteRooms(Ledger& ledger) {
  const Tags seven = {{"room", "7"}};
  RunAll(ledger,
         {Open{"user:ann"}, Open{"host:7"}, Credit{"fund", "user:ann", 100},
          Configure{.key = "alert", .account = "user:ann", .alert_below = 50},
          Transfer{.key = "g1",
                   .legs = {{"user:ann", "host:7", 10}},
                   .tags = {{"room", "7"}, {"gift", "a b:c"}}},
          Deduct{.key = "g2", .account = "user:ann", .amount = 45, .tags = {{"room", "8"}}},
          Refund{"r1", "g1"}, Deduct{.key = "no", .account = "host:7", .amount = 1, .tags = seven},
          Atomic{.key = "both",
                 .commands = {Credit{.account = "host:7", .amount = 1, .tags = seven},
                              Deduct{.account = "user:ann", .amount = 1},
                              Credit{.account = "host:7", .amount = 2, .tags = seven},
                              Deduct{.account = "user:ann", .amount = 2}}},
          Cancel{"last"}});
}

// It passes every filter of these tests.
void WriteEndMark(Ledger& ledger) {
  Fund(ledger, "host:end", 9);
  ledger.Run(Configure{.key = "mark", .account = "host:end", .alert_below = 9});
  ledger.Run(Deduct{.key = "the-end",
                    .account = "host:end",
                    .amount = 1,
                    .tags = {{"room", "7"}, {"gift", "a b:c"}}});
}

struct FilterCase {
  std::string json;
  std::string query;
  Words flags;
  Seqs seqs;
};

const std::vector<FilterCase> kFilterCases = {
    {"", "", {}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}},
    {R"(,"tags":{"room":"7"})", "tag=room:7", {"--tag", "room=7"}, {5, 7, 8, 10, 12}},
    {R"(,"tags":{"room":"7","gift":"a b:c"})",
     "tag=room%3A7&tag=gift:a+b:c",
     {"--tag", "room=7", "--tag", "gift=a b:c"},
     {5, 7}},
    {R"(,"prefix":"host:")", "prefix=host:", {"--prefix", "host:"}, {2, 5, 7, 8, 9, 10, 12}},
    {R"(,"low":true)", "low=true", {"--low"}, {6}},
    {R"(,"low":true,"prefix":"host:")",
     "low=true&prefix=host:",
     {"--low", "--prefix", "host:"},
     {}}};

TEST(FeedCommand, EveryDoorGivesTheLinesThatAFilterKeeps) {
  const TestDaemon daemon(kAllProtocols);
  WriteRooms(*daemon.Client());
  for (const FilterCase& one : kFilterCases) {
    SCOPED_TRACE(one.query);
    const std::string command = fmt::format(R"({{"op":"feed","after":0{}}})", one.json);
    const std::string reply = Hotledger(Words{"apply"} + daemon.location(), command).output;
    const boost::json::value page = boost::json::parse(reply);
    EXPECT_EQ(SeqsOfPage(page), one.seqs);
    EXPECT_EQ(page.at("next"), 14);
    std::string lines;
    for (const auto& entry : page.at("entries").as_array()) {
      EXPECT_EQ(entry.at("history"), page.at("history"));
      lines += boost::json::serialize(entry) + '\n';
    }
    EXPECT_EQ(daemon.Tell(Words{"feed"} + one.flags), lines);
    EXPECT_HAS(Exchange(daemon.http(), HttpPost(command)), reply);
    EXPECT_HAS(Exchange(daemon.http(), HttpGet("after=0&" + one.query)), reply);
    EXPECT_HAS(Exchange(daemon.resp(), RespAuth() + RespOf({"LEDGER", command})),
               reply.substr(0, reply.size() - 1));
  }
}

TEST(FeedCommand, APageEndsAtItsLimitButNeverInsideAGroup) {
  const TestDaemon daemon(kAllProtocols);
  WriteRooms(*daemon.Client());
  const auto page = [&](const std::string& query) {
    return JsonBodyOf(Exchange(daemon.http(), HttpGet(query)));
  };
  EXPECT_EQ(SeqsOfPage(page("after=0&limit=2&tag=room:7")), (Seqs{5, 7}));
  EXPECT_EQ(page("after=0&limit=2&tag=room:7").at("next"), 7);
  EXPECT_EQ(SeqsOfPage(page("after=8&limit=1")), (Seqs{9, 10, 11, 12, 13}));
  EXPECT_EQ(SeqsOfPage(page("after=2&before_seq=5")), (Seqs{3, 4}));
  const boost::json::value kept = page("after=8&limit=1&tag=room:7");
  EXPECT_EQ(SeqsOfPage(kept), (Seqs{10, 12}));
  EXPECT_EQ(kept.at("next"), 13);
  EXPECT_EQ(kept.at("last_seq"), 14);
  EXPECT_EQ(kept.at_pointer("/entries/0/follows"), 1);
  EXPECT_FALSE(kept.at_pointer("/entries/1").as_object().contains("follows"));
}

TEST(FeedCommand, ItWaitsForAnEntryThatPassesItsFilter) {
  const TestDaemon daemon;
  const auto ledger = daemon.Client();
  const auto reader = daemon.Client();
  WriteRooms(*ledger);
  Feed feed(*reader, {}, kMaxAmount, {.prefix = "new:"});
  Seqs seqs;
  const auto next = [&](int wait_ms) {
    return feed.Next([&](const FeedEntry& entry) { seqs.push_back(entry.seq); },
                     std::chrono::milliseconds(wait_ms));
  };
  const auto start = std::chrono::steady_clock::now();
  ASSERT_OK(next(50));
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(50));
  EXPECT_EQ(feed.position().seq, 14);
  auto waiting = std::async(std::launch::async, next, 1000);
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  ledger->Run(Open{"other"});
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  ledger->Run(Open{"new:bo"});
  ASSERT_OK(waiting.get());
  EXPECT_EQ(seqs, Seqs{16});
  ASSERT_OK(next(0));  // The position's time still matches.
  EXPECT_TRUE(absl::IsAborted(
      Feed(*reader, {99}, kMaxAmount, {.low = true}).Next([](const FeedEntry&) {})));
}

TEST(FeedCommand, ABadRequestSaysWhy) {
  const TestDaemon daemon(kAllProtocols);
  const std::string stream = "Accept: text/event-stream\r\n";
  for (const auto& [request, code, why] : std::vector<std::tuple<std::string, int, std::string>>{
           {HttpGet(""), 400, R"(after\" is missing)"},
           {HttpGet("after="), 400, "must be a whole number"},
           {HttpGet("after=1"), 400, "the last entry is 0"},
           {HttpGet("after=1", stream), 400, "the last entry is 0"},
           {HttpGet("after=0&after=0"), 400, "given twice"},
           {HttpGet("after=0&min_seq=1"), 400, "the last entry is 0"},
           {HttpGet("after=0&room=7"), 400, "not a field of feed"},
           {HttpGet("after=0&tag=room"), 400, "tag=NAME:VALUE"},
           {HttpGet("after=0&low=1"), 400, "true or false"},
           {HttpGet("after=0&prefix=%f"), 400, "two hex digits"},
           {HttpGet("after=0&prefix=%ff"), 400, "UTF-8"},
           {HttpGet("after=0&history=xyz"), 400, "16 hex digits"},
           {HttpGet("after=0&history=0123456789abcdef"), 410, "restored"},
           {HttpGet("limit=5", stream), 400, "takes no"},
           {HttpGet("", stream + "Last-Event-ID: 42\r\n"), 400, "Last-Event-ID"},
           {HttpGet("after=0", "Hotledger-Standby: yes\r\n"), 400, "true or false"},
           {HttpGet("", stream, "wrong"), 401, "Bearer"},
           {HttpGet("", stream, daemon.AddToken("t", "read", {"--ops", "balance"})), 403, "--ops"},
           {HttpPost("", kToken, "/v1/feed"), 405, "Allow: GET"}}) {
    const std::string response = Exchange(daemon.http(), request);
    EXPECT_HAS(response, fmt::format("HTTP/1.1 {} ", code)) << request;
    EXPECT_HAS(response, why);
  }
  EXPECT_EQ(Hotledger(Words{"feed", "--tag", "room"} + daemon.location()).status, 2);
}

TEST(FeedCommand, AFilterRevealsNothingThatATokenMayNotSee) {
  const TestDaemon daemon(kAllProtocols);
  const auto ledger = daemon.Client();
  const std::string token =
      daemon.AddToken("users", "read", {"--ops", "feed", "--accounts", "user:"});
  EventReader all(daemon.http(), "", "", token);
  EventReader room(daemon.http(), "tag=room:7", "", token);
  const EventReader unscoped(daemon.http(), "");
  WriteRooms(*ledger);
  const auto seqs = [&](const std::string& query) {
    return SeqsOfPage(JsonBodyOf(Exchange(daemon.http(), HttpGet("after=0&" + query, "", token))));
  };
  EXPECT_EQ(seqs("prefix=host:"), Seqs{});
  EXPECT_EQ(seqs("tag=room:7"), Seqs{});
  EXPECT_EQ(seqs("tag=room:8"), Seqs{6});
  ledger->Run(Deduct{.key = "own", .account = "user:ann", .amount = 1, .tags = {{"room", "7"}}});
  const std::string lines = all.Until("own");
  EXPECT_EQ(lines, RunProgram(Words{kProgram, "feed"} + daemon.location(), "", token).output);
  EXPECT_EQ(lines.find("host:"), std::string::npos);
  EXPECT_HAS(room.Next(), R"("key":"own")");
}

TEST(EventStream, LiveAndLateStreamsGetTheLinesOfTheFeed) {
  const TestDaemon daemon(kAllProtocols);
  const auto ledger = daemon.Client();
  std::list<EventReader> live;
  for (const FilterCase& one : kFilterCases) live.emplace_back(daemon.http(), one.query);
  EXPECT_HAS(live.front().head, "Content-Type: text/event-stream");
  WriteRooms(*ledger);
  WriteEndMark(*ledger);
  auto reader = live.begin();
  for (const FilterCase& one : kFilterCases) {
    const std::string lines = daemon.Tell(Words{"feed"} + one.flags);
    EXPECT_EQ(reader++->Until("the-end"), lines) << one.query;
    EXPECT_EQ(EventReader(daemon.http(), "after=0&" + one.query).Until("the-end"), lines);
  }
  EXPECT_TRUE(EventReader(daemon.http(), "").last_id.ends_with("-18"));
}

TEST(EventStream, ItResumesAfterItsLastIdButNotAfterARestore) {
  TestDaemon daemon(kAllProtocols);
  const ScratchFolder scratch;
  WriteRooms(*daemon.Client());
  daemon.Tell({"backup", scratch / "backup"});
  EventReader first(daemon.http(), "after=0");
  const std::string start = first.Until(R"({"seq":10,)");  // This is inside the group.
  const std::string resuming = first.resuming();
  EXPECT_EQ(start + EventReader(daemon.http(), "after=0", resuming).Until("last"),
            daemon.Tell({"feed"}));

  daemon.Stop(SIGTERM);
  EXPECT_HAS(first.Until("unreachable"), "shutting down");
  std::filesystem::remove_all(daemon.data());
  ASSERT_EQ(Hotledger({"restore", scratch / "backup", "--data", daemon.data()}).status, 0);
  daemon.Start();
  EXPECT_HAS(EventReader(daemon.http(), "after=0", resuming).head, "HTTP/1.1 410");
}

TEST(EventStream, ItEndsWithItsToken) {
  const TestDaemon daemon(kAllProtocols);
  EventReader expiring(daemon.http(), "", "",
                       daemon.AddToken("brief", "read", {"--expires", "2s"}));
  EventReader revoked(daemon.http(), "", "", daemon.AddToken("gone", "read"));
  daemon.Tell({"token", "revoke", "gone"});
  daemon.Client()->Run(Open{"secret"});
  EXPECT_EQ(revoked.Next(), R"({"status":"unauthorized","message":"the token was revoked"})"
                            "\n");
  EXPECT_EQ(revoked.Next(), "");
  EXPECT_HAS(expiring.Until("unauthorized"), "has expired");
  EXPECT_EQ(expiring.Next(), "");
}

TEST(EventStream, AStalledReaderCostsLittleMemoryAndMissesNothing) {
  const TestDaemon daemon(kAllProtocols);
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", 1'000'000);
  constexpr int kEvents = 6000;  // Of 2 kB each, as JSON takes six bytes for a control character.
  const auto write = [&](std::string_view name) {
    for (int i = 0; i < kEvents;) {
      Batch batch;
      for (; batch.size() < 200; ++i)
        batch.Add(Deduct{.key = fmt::format("{}-{}", name, i),
                         .account = "a",
                         .amount = 1,
                         .memo = std::string(256, '\1')});
      ledger->Run(std::move(batch));
    }
  };
  write("before");
  const int64_t before = PeakMegabytes(daemon.pid());
  std::list<EventReader> stalled;
  while (stalled.size() < 20) stalled.emplace_back(daemon.http(), "");
  EventReader lively(daemon.http(), "prefix=b");
  write("gift");
  ledger->Run(Open{"b"});
  EXPECT_HAS(lively.Next(), R"("account":"b")");
  for (int i = 0; i < kEvents; ++i) {
    ASSERT_NE(stalled.front().Next().find(fmt::format(R"("gift-{}")", i)), std::string::npos) << i;
  }
  // Their events come to 220 MB, of which the kernel holds at most 80.
  EXPECT_LT(PeakMegabytes(daemon.pid()) - before, 60 * kMemoryFactor);
}

TEST(StandbyReads, AClientThatAsksReadsItsOwnWritesAndWholeGroups) {
  TestCluster cluster(1);
  cluster.Start(0);
  cluster.Start(1);
  ASSERT_EQ(cluster.Leader(), 0U);
  const std::string both = cluster.address(0) + ',' + cluster.address(1);
  const auto ledger = Connect(both, {.token = kToken}).value();
  const auto reports = Connect(both, {.token = kToken, .standby = true}).value();
  Fund(*ledger, "a", 1000);
  Fund(*ledger, "b", 1000);
  Seq seq = ledger->Run(Position{}).seq;
  for (int i = 1; i <= 10; ++i) {
    const Seq before = seq;
    seq = ledger
              ->Run(Atomic{.key = std::to_string(i),
                           .commands = {Deduct{.account = "a", .amount = 1},
                                        Credit{.account = "b", .amount = 1}}})
              .seq;
    EXPECT_EQ(reports->Run(Totals{.min_seq = before}).assets.at(0).balance, 2000);
    const Reply own = reports->Run(Accounts{.min_seq = seq});
    EXPECT_EQ(own.accounts.at(0).balance, 1000 - i);
    EXPECT_EQ(own.accounts.at(1).balance, 1000 + i);
  }
  EXPECT_HAS(cluster.Get(1, "/metrics"), R"({op="accounts",status="ok"} 10)");
  for (const Command& read : std::vector<Command>{
           Balance{"a"}, Lookup{"3"}, Statement{"b"}, Holds{"a"},
           Sums{.account = "a", .by = "day", .min_seq = seq}, ReadFeed{}, Balance{"a", 4}})
    EXPECT_EQ(JsonOf(reports->Run(read)), JsonOf(ledger->Run(read)));
  EXPECT_HAS(Hotledger({"balance", "a", "--json", "--standby", "--min-seq", std::to_string(seq),
                        "--server", both})
                 .output,
             R"("balance":990)");
  EXPECT_HAS(cluster.Get(1, "/metrics"), R"({op="balance",status="ok"} 3)");

  const auto over_http = [&](const std::string& body) {
    std::string request = HttpPost(body);
    return Exchange(cluster.http(1),
                    request.insert(request.find("Auth"), "Hotledger-Standby: true\r\n"));
  };
  const std::string balance = R"({"op":"balance","account":"a"})";
  EXPECT_HAS(over_http(balance), R"("balance":990)");
  EXPECT_HAS(Exchange(cluster.http(1), HttpPost(balance)), "not_leader");
  EXPECT_HAS(over_http(R"({"op":"open","account":"c"})"), "not_leader");
  EXPECT_HAS(over_http(R"({"op":"balance","account":"a","min_seq":999})"), "needs entry 999");
  EXPECT_HAS(
      Exchange(cluster.resp(1), RespAuth() + RespOf({"READONLY"}) + RespOf({"BALANCE", "a"}) +
                                    RespOf({"READWRITE"}) + RespOf({"BALANCE", "a"})),
      ":990\r\n:0\r\n+OK\r\n*3\r\n$10\r\nnot_leader");
  EXPECT_TRUE(reports->Run(Deduct{"moved", "a", 1}).ok());

  // Without etcd the leader applies this write, but can't commit it.
  EventReader stream(cluster.http(1), fmt::format("after={}", seq + 3),
                     "Hotledger-Standby: true\r\n");
  cluster.PauseMember(0);
  RawSocket writer(cluster.http(0));
  writer.Send(HttpPost(R"({"op":"deduct","key":"lost","account":"a","amount":500})"));
  EXPECT_HAS(over_http(balance), R"("balance":989)");
  EXPECT_HAS(stream.Next(), "out of touch");
  cluster.ResumeMember(0);
}

TEST(StandbyReads, NoEventIsMissedOrRepeatedAcrossAFailover) {
  TestCluster cluster(1);
  cluster.Start(0);
  cluster.Start(1);
  ASSERT_EQ(cluster.Leader(), 0U);
  const auto ledger = cluster.Client();
  Fund(*ledger, "a", 1'000'000);
  EventReader on_leader(cluster.http(0), "tag=room:7");
  EventReader on_standby(cluster.http(1), "tag=room:7", "Hotledger-Standby: true\r\n");
  EXPECT_HAS(EventReader(cluster.http(1), "").head, "HTTP/1.1 503");
  std::jthread writer([&] {
    for (int i = 0; i < 100; ++i)
      EXPECT_TRUE(ledger
                      ->Run(Deduct{.key = fmt::format("gift-{}", i),
                                   .account = "a",
                                   .amount = 1,
                                   .tags = {{"room", std::to_string(7 + i % 2)}}})
                      .ok());
    WriteEndMark(*ledger);
  });
  std::string lines = on_leader.Until("gift-20");
  cluster.Stop(0, SIGKILL);
  lines += on_leader.Until("the-end");
  writer.join();
  lines += EventReader(cluster.http(1), "tag=room:7", on_leader.resuming()).Until("the-end");
  EXPECT_EQ(std::count(lines.begin(), lines.end(), '\n'), 51);
  EXPECT_EQ(lines, Hotledger({"feed", "--tag", "room=7", "--server", cluster.address(1)}).output);
  EXPECT_EQ(on_standby.Until("the-end"), lines);
}

TEST(EventStream, TheBenchmarkAuditsItsStreams) {
  const std::string bench = HOTLEDGER_BIN_DIR "/hotledger-bench";
  const Outcome outcome =
      RunProgram({bench, "--streams", "50", "--rate", "2000", "--seconds", "0.2"});
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_HAS(outcome.output, "Every event came once and in order");
}

}  // namespace
}  // namespace hotledger
