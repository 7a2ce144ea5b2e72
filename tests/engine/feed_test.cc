#include "hotledger/feed.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <future>
#include <map>
#include <semaphore>
#include <set>

#include "engine/format/command_codec.h"
#include "tests/support/fake_disk.h"
#include "tests/support/program.h"
#include "tests/support/random_history.h"

namespace hotledger {
namespace {

using std::chrono_literals::operator""ms;

void SkipEntry(const FeedEntry& /*entry*/) {}

void SpendOnes(Ledger& ledger, int first, int count) {
  Batch batch;
  for (int i = first; i < first + count; ++i) batch.Add(Deduct{std::to_string(i), "a", 1});
  ledger.Run(std::move(batch));
}

TEST(Feed, GivesEveryEntryAsItWasAnsweredAndLegsThatAddUpToTheBalances) {
  const ScratchFolder scratch;
  WriteRandomHistory(scratch / "ledger", 1);
  const auto ledger = OpenLedger(scratch / "ledger").value();
  std::map<std::string, absl::int128> sums;  // What the legs add up to, by account.
  std::set<size_t> ops;
  Words lines;
  WalkFeed(*ledger, 0, [&](const FeedEntry& entry) {
    ASSERT_EQ(entry.seq, std::ssize(lines) + 1);
    lines.push_back(JsonOf(entry.command) + JsonOf(entry.reply()));
    ops.insert(entry.command.index());
    const auto labels = std::visit([](auto& one) { return LabelsOfFields(one); }, entry.command);
    if (!labels.key.empty() && kOps.at(entry.command.index()).source != Source::kLedgerOnly) {
      const Reply first = ledger->Run(Lookup{labels.key});
      Reply reply = *first.reply;
      reply.replies.clear();  // A group's steps are entries of their own.
      EXPECT_EQ(lines.back(), JsonOf(*first.command.Decode()) + JsonOf(reply));
    }
    for (const Leg& leg : entry.legs) {
      if (!entry.moves_money()) break;
      if (leg.from != kOutside) sums[std::string(leg.from)] -= leg.amount;
      if (leg.to != kOutside) sums[std::string(leg.to)] += leg.amount;
    }
    for (const FeedAccount& one : entry.accounts) {
      EXPECT_EQ(one.balance, sums[std::string(one.account)] -= one.lapsed);
      if (entry.follows > 0) continue;
      EXPECT_EQ(one.held, ledger->Run(Balance{one.account, entry.seq}).accounts.at(0).held);
    }
  });
  EXPECT_EQ(ops.size(), 15U) << "every write but the clock's two, adopt and retain";

  for (const Seq after : {Seq{1}, Seq{31}, Seq{32}, Seq{777}, Seq{std::ssize(lines)}}) {
    Words rest;
    WalkFeed(*ledger, after, [&](const FeedEntry& entry) {
      rest.push_back(JsonOf(entry.command) + JsonOf(entry.reply()));
    });
    EXPECT_EQ(rest, Words(lines.begin() + after, lines.end()));
  }
}

TEST(Feed, ShowsNothingUntilItIsOnDisk) {
  FakeDisk disk;
  std::counting_semaphore<> may_sync(2);
  disk.before_append = [&] { may_sync.acquire(); };
  const auto ledger = LedgerOn(disk.Open());
  Fund(*ledger, "a", 10);
  Feed feed(*ledger, {2});
  auto reader = std::async([&] {
    while (feed.position().seq == 2) ASSERT_OK(feed.Next(SkipEntry, 20ms));
  });
  ledger->Submit(BatchOf({Deduct{"k", "a", 1}}), nullptr);
  EXPECT_EQ(reader.wait_for(100ms), std::future_status::timeout);
  may_sync.release();
  reader.get();
  EXPECT_EQ(feed.position().seq, 3);
}

TEST(Feed, AWaitEndsWithTheNextEntryOrItsTimeAndHoldsUpNobody) {
  const TestDaemon daemon;
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", 10);
  const Entries wait{.from_seq = 3, .wait_ms = 1000};
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(ledger->Run(Entries{.from_seq = 3, .wait_ms = 60}).page->count, 0);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 60ms);

  // More clients wait on the feed than there are threads for slow reads. If any read below had to
  // wait for those clients to time out, they would come back empty.
  std::vector<std::unique_ptr<Ledger>> clients(12);
  for (auto& client : clients) client = daemon.Client();
  std::atomic<int64_t> entries = 0;
  for (const auto& client : clients) {
    client->Submit(BatchOf({wait}),
                   [&](const Replies& replies) { entries += replies.begin()->page->count; });
  }
  ledger->Submit(BatchOf({wait}), nullptr);
  std::this_thread::sleep_for(20ms);
  EXPECT_EQ(ledger->Run(Statement{"a"}).lines.size(), 1U);
  ledger->Run(Deduct{"k", "a", 1});
  clients.clear();
  EXPECT_EQ(entries, 12);
}

TEST(Feed, AReaderThatStallsHoldsUpNoWriteAndMissesNone) {
  FakeDisk disk;
  const auto ledger = LedgerOn(disk.Open(), {.journal_tail_bytes = 4096});
  Fund(*ledger, "a", kMaxAmount);
  SpendOnes(*ledger, 0, 25'000);
  Seq seen = 0;
  WalkFeed(*ledger, 0, [&](const FeedEntry& entry) {
    ASSERT_EQ(entry.seq, ++seen);
    if (seen == 5) SpendOnes(*ledger, 25'000, 25'000);
  });
  EXPECT_EQ(seen, 50'002);

  Feed bounded(*ledger, {10}, 12'345);
  for (int page = 0; page < 4; ++page) ASSERT_OK(bounded.Next(SkipEntry));
  EXPECT_EQ(bounded.position().seq, 12'345);
}

TEST(Feed, RefusesAPositionThatIsNotInThisHistory) {
  FakeDisk disk;
  const auto ledger = LedgerOn(disk.Open());
  Fund(*ledger, "a", 10);
  const FeedPosition end = WalkFeed(*ledger, 0, SkipEntry);
  const auto from = [&](FeedPosition position) { return Feed(*ledger, position).Next(SkipEntry); };
  ASSERT_OK(from(end));
  for (const auto& [position, cause] : std::vector<std::pair<FeedPosition, std::string>>{
           {{2, *end.ledger ^ 1, end.history}, "another ledger"},
           {{2, end.ledger, *end.history ^ 1}, "restore"},
           {{3, end.ledger, end.history}, "ends at seq 2"},
           {{2, end.ledger, end.history, *end.time + 1ms}, "another entry"}}) {
    EXPECT_TRUE(absl::IsAborted(from(position)));
    EXPECT_HAS(from(position).message(), cause);
  }
}

TEST(Feed, NeverStopsInsideAGroupAndShowsTagsAuthorsGrantsLapsesAndAlerts) {
  const TestDaemon daemon({"--test-clock", "2030-01-01T00:00:00Z"});
  const auto ledger = daemon.Client();
  ledger->Run(Atomic{
      .key = "g",
      .commands = {Open{"a"}, Open{"a"}, Configure{.account = "a", .alert_below = 5},
                   Credit{.account = "a", .amount = 10, .tags = {{"plan", "trial"}}, .ttl_ms = 1}},
      .tags = {{"plan", "pro"}, {"src", "web"}}});
  Connect(daemon.address(), {.token = daemon.AddToken("shop", "spend")})
      .value()
      ->Run(Deduct{.key = "d", .account = "a", .amount = 6, .tags = {{"room", "7"}}});
  RunAll(*ledger, {AdvanceClock{1}, Refund{"r", "d", {2}}});

  for (const auto& [after, last, seqs] :
       std::vector<std::tuple<Seq, Seq, std::vector<Seq>>>{{0, 1, {1, 2, 3, 4}},
                                                           {0, 3, {1, 2, 3, 4}},
                                                           {2, 3, {3, 4}},
                                                           {3, 5, {4, 5}},
                                                           {2, 2, {}}}) {
    std::vector<Seq> visited;
    Feed feed(*ledger, {after}, last);
    ASSERT_OK(feed.Next([&](const FeedEntry& entry) {
      visited.push_back(entry.seq);
      EXPECT_EQ(entry.follows, std::max<Seq>(4 - entry.seq, 0));
      EXPECT_EQ(entry.group, entry.seq > 1 && entry.seq <= 4 ? 1 : 0);
    }));
    EXPECT_EQ(visited, seqs);
  }

  std::istringstream output(daemon.Tell({"feed"}));
  boost::json::array lines = {nullptr};
  for (std::string line; std::getline(output, line);) lines.push_back(boost::json::parse(line));
  for (const auto& [pointer, json] : std::vector<std::pair<const char*, const char*>>{
           {"/1/follows", "3"},
           {"/3/group", "1"},
           {"/4/tags", R"({"plan":"trial","src":"web"})"},
           {"/4/grants",
            R"([{"seq":4,"account":"a","key":"g","remaining":10,"held":0,"priority":50,)"
            R"("expires_at":"2030-01-01T00:00:00.001000Z"}])"},
           {"/5/by", R"("shop")"},
           {"/5/reply/accounts/0/low", "true"},
           {"/5/grants/0/remaining", "4"},
           {"/7/command", R"({"op":"expire","grant":"g"})"},
           {"/7/legs", R"([{"from":"a","to":"@outside","amount":4}])"},
           {"/8/tags", R"({"room":"7"})"},
           {"/8/reply/accounts/0/lapsed", "2"}}) {
    EXPECT_EQ(boost::json::value(lines).at_pointer(pointer), boost::json::parse(json)) << pointer;
  }
  EXPECT_FALSE(lines[7].as_object().contains("by"));
}

TEST(Feed, TheProgramFollowsThroughRestartsWithoutAGapOrARepeat) {
  TestDaemon daemon;
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", kMaxAmount);
  ChildProcess feed(
      Words{kProgram, "feed", "--after", "1", "--follow", "--timeout", "0.3"} + daemon.location(),
      {std::string("HOTLEDGER_TOKEN=") + kToken}, "/dev/null");
  const auto next = [&] { return boost::json::parse(feed.ReadLine().value_or("{}")).as_object(); };
  const boost::json::object first = next();
  EXPECT_EQ(first.at("command"),
            boost::json::parse(JsonOf(Command(Credit{"fund-a", "a", kMaxAmount}))));
  EXPECT_EQ(first.at("reply"), boost::json::parse(JsonOf(*ledger->Run(Lookup{"fund-a"}).reply)));
  Seq seq = 2;
  for (int round = 0; round < 3; ++round) {
    SpendOnes(*ledger, round * 500, 500);
    daemon.Stop(SIGKILL);
    if (round == 1) std::this_thread::sleep_for(700ms);
    daemon.Start();
    for (int i = 0; i < 500; ++i) ASSERT_EQ(next().at("seq"), ++seq);
  }

  const auto run = [&](const Words& flags) {
    return Hotledger(Words{"feed"} + flags + daemon.location());
  };
  const std::string history(first.at("history").as_string());
  EXPECT_EQ(run({"--after", "1502", "--history", history}).status, 0);
  EXPECT_EQ(run({"--after", "1503"}).status, 2);
  const Outcome other = run({"--history", "0123456789abcdef"});
  EXPECT_EQ(other.status, 1);
  EXPECT_EQ(other.output, "");
}

}  // namespace
}  // namespace hotledger
