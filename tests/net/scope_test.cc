// Random commands under random scopes. A second daemon, the twin, has the same tokens without their
// scopes, and gets only what the model allows. So it shows what an allowed command must be
// answered, and the two ledgers stay equal only if nothing else takes effect.

#include <fmt/format.h>

#include <cctype>

#include "hotledger/feed.h"
#include "net/server/access/access.h"
#include "tests/support/program.h"
#include "tests/support/scope_model.h"

namespace hotledger {
namespace {

class ScopeTrial {
 public:
  explicit ScopeTrial(uint64_t seed) : dice_(seed) {
    AddHolder({"root", "admin"});
    AddHolder({"tenant", "admin", {}, {}, {}, {"a:"}, {"a:"}});
    for (int i = 0; i < 10; ++i) AddHolder(traffic_.NextToken(fmt::format("t{}", i)));
    for (const std::string& account : TenantTraffic::AllAccounts()) {
      ToBoth(Open{account});
      ToBoth(Credit{account.substr(0, account.size() - 1) + "K~", account, 5000});
    }
  }

  void Run(int64_t steps, std::map<std::string, int>& met) {
    met_ = &met;
    for (int64_t step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      const Holder& holder = dice_.Percent(15) ? holders_.front() : dice_.From(holders_);
      SCOPED_TRACE(fmt::format("step {}, with the token {}", step, holder.request));
      Write(holder, traffic_.NextWrite(holder.token));
      if (dice_.Percent(40)) ReadSomething(holder);
      if (dice_.Percent(3)) ToBoth(AdvanceClock{1000});
    }
    const Command everything = Accounts{};
    EXPECT_EQ(JsonOf(holders_[0].scoped->Run(everything)),
              JsonOf(holders_[0].twin->Run(everything)));
    for (const Holder& holder : holders_) {
      SCOPED_TRACE(holder.request);
      if (holder.token.Sends("feed")) CheckFeed(holder);
    }
  }

 private:
  struct Holder {
    ModelToken token;
    std::string request;
    std::unique_ptr<Ledger> scoped;
    std::unique_ptr<Ledger> twin;
  };

  static std::unique_ptr<Ledger> AddAndConnect(const TestDaemon& daemon,
                                               const std::string& fields) {
    const std::string secret = NewToken();
    Batch batch;
    batch.AddControl(
        fmt::format(R"({{"op":"add_token","sha256":"{}",{}}})", TokenHash(secret), fields));
    const Reply reply = *daemon.Client()->Run(std::move(batch)).begin();
    EXPECT_TRUE(reply.ok()) << reply.message;
    return Connect(daemon.address(), {.token = secret}).value();
  }

  void AddHolder(const ModelToken& token) {
    const std::string plain = fmt::format(R"("name":"{}","role":"{}")", token.name, token.role);
    std::string fields = plain;
    for (const auto& [field, list] : std::map<std::string, Names>{{"ops", token.ops},
                                                                  {"from", token.from},
                                                                  {"to", token.to},
                                                                  {"accounts", token.accounts},
                                                                  {"keys", token.keys}}) {
      if (!list.empty()) fields += fmt::format(R"(,"{}":["{}"])", field, fmt::join(list, "\",\""));
    }
    holders_.push_back(
        {token, fields, AddAndConnect(daemon_, fields), AddAndConnect(twin_, plain)});
  }

  void ToBoth(const Command& command) {
    EXPECT_EQ(JsonOf(holders_[0].scoped->Run(command)), JsonOf(holders_[0].twin->Run(command)));
  }

  // Whether every account and key in `text` is one that the token may see.
  static bool NamesOnlyWhatIsSeen(const ModelToken& token, std::string_view text) {
    for (size_t end = text.find('~'); end != std::string::npos; end = text.find('~', end + 1)) {
      size_t start = end;
      while (std::isalnum(text[start - 1]) != 0 || text[start - 1] == ':') --start;
      const std::string_view name = text.substr(start, end + 1 - start);
      if (!(name.find('K') != std::string::npos ? token.SeesKey(name) : token.Sees(name)))
        return false;
    }
    return true;
  }

  static Reply Send(const Holder& holder, const Command& command) {
    Reply reply = holder.scoped->Run(command);
    EXPECT_TRUE(NamesOnlyWhatIsSeen(holder.token, JsonOf(reply))) << JsonOf(reply);
    return reply;
  }

  void ExpectRefused(const Reply& reply, const std::string& why) {
    EXPECT_EQ(reply.status, Status::kUnauthorized) << why << ": " << JsonOf(reply);
    ++(*met_)[why];
  }

  // The first of `steps` that the entry which it refers to puts beyond the token, and why.
  std::optional<std::pair<int64_t, std::string>> FirstBeyond(const ModelToken& token,
                                                             std::vector<ModelWrite> steps) const {
    ModelRecords known;
    for (size_t i = 0; i < steps.size(); ++i) {
      ModelWrite& step = steps[i];
      if (const auto old = records_.find(step.original); old != records_.end()) known.insert(*old);
      ResolveLegs(step, known);
      if (known.contains(step.original)) {
        // A group can't be refunded or captured, so what its steps turned out to touch doesn't
        // matter.
        ModelWrite original = known.at(step.original);
        for (ModelWrite& inner : original.steps) {
          if (!inner.original.empty()) inner.accounts.clear();
        }
        if (!token.SeesAll(original)) return {{i, "an unseen original"}};
        if (!token.MayMove(step)) return {{i, "the legs of a " + step.op}};
      }
      step.ok = true;
      if (!step.key.empty() && !records_.contains(step.key)) known.emplace(step.key, step);
    }
    return std::nullopt;
  }

  void Write(const Holder& holder, const ModelWrite& write) {
    SCOPED_TRACE(JsonOf(write.command));
    const ModelToken& token = holder.token;
    const bool group = !write.steps.empty();
    const Reply reply = Send(holder, write.command);
    if (!token.MaySend(write)) return ExpectRefused(reply, group ? "a step's names" : "its names");

    const auto first = records_.find(write.key);
    if (first != records_.end()) {
      Reply expected = holder.twin->Run(write.command);  // This can't change the twin.
      if (!token.SeesAll(first->second) && first->second.op != "cancel") {
        if (expected.replayed) return ExpectRefused(reply, "a replay");
        (*met_)["a hidden first reply"] += static_cast<int>(expected.first != nullptr);
        expected.first = nullptr;
      }
      EXPECT_EQ(Comparable(reply), Comparable(expected));
      return;
    }
    if (const auto beyond = FirstBeyond(token, group ? write.steps : std::vector{write})) {
      // The rules may refuse the group before it gets that far.
      const bool earlier =
          reply.seq != 0 && reply.step &&
          *reply.step < beyond->first + static_cast<int>(reply.status == Status::kKeyUsed);
      if (!earlier) return ExpectRefused(reply, group ? "a step's original" : beyond->second);
    }
    ASSERT_EQ(Comparable(reply), Comparable(holder.twin->Run(write.command)));
    if (reply.seq == 0) return;
    ModelWrite recorded = write;
    if (!reply.account.empty()) recorded.accounts.push_back(reply.account);
    for (ModelWrite& step : recorded.steps) {
      step.in_group = true;
      if (reply.ok()) Record(step, token, true);
    }
    Record(recorded, token, reply.ok());
  }

  void Record(ModelWrite& write, const ModelToken& author, bool ok) {
    write.ok = ok;
    write.author = author.name;
    if (ok) ResolveLegs(write, records_);
    if (ok && author.name != "root") ++(*met_)[write.op];
    if (write.key.empty()) return;
    records_[write.key] = write;
    if (ok) (write.op == "hold" ? traffic_.holds : traffic_.payments).push_back(write.key);
  }

  void ReadSomething(const Holder& holder) {
    const ModelToken& token = holder.token;
    const std::string account = traffic_.AnAccount();
    const std::string key = traffic_.AnOldKey();
    const Command read = dice_.From(std::vector<Command>{
        Balance{account}, Statement{account, 12},
        Statement{.account = account, .limit = 12, .refusals = true},
        Sums{.account = account, .by = dice_.Among({"", "counterparty", "tag:for", "day"})},
        Holds{account}, Lookup{key}, Lookup{key},
        Totals{.prefix = dice_.Among({"", "", "a", "b:"})},
        Accounts{dice_.Among({"", "a", "a:", "b:A1~"}), 2}});
    SCOPED_TRACE(JsonOf(read));
    const Reply reply = Send(holder, read);
    const bool lookup = std::holds_alternative<Lookup>(read);
    const bool listing =
        std::holds_alternative<Totals>(read) || std::holds_alternative<Accounts>(read);
    if (!token.Sends(OpName(static_cast<Op>(read.index()))) ||
        !(listing || (lookup ? token.SeesKey(key) : token.Sees(account)))) {
      return ExpectRefused(reply, "a read");
    }
    if (lookup && records_.contains(key) && !token.SeesAll(records_.at(key)))
      return ExpectRefused(reply, "a lookup");
    if (listing) return CheckListing(holder, read, reply);
    const Reply expected = holder.twin->Run(read);
    if (const auto* sums = std::get_if<Sums>(&read))
      return CheckSums(holder, *sums, reply, expected);
    if (const auto* query = std::get_if<Statement>(&read); query != nullptr && query->refusals)
      return CheckRefusals(holder, account, reply, expected);
    if (NamesOnlyWhatIsSeen(token, JsonOf(expected))) {
      // A line's memo shows all that its entry names, unless it refers to another or is a step.
      if (std::all_of(expected.lines.begin(), expected.lines.end(), [](const StatementLine& line) {
            return !line.group &&
                   Lists({"credit", "deduct", "transfer", "hold", "configure"}, line.op);
          })) {
        EXPECT_EQ(JsonOf(reply), JsonOf(expected));
      }
    }
    EXPECT_EQ(FiguresIn(reply), FiguresIn(expected));
  }

  // Nothing is lost by hiding: a hidden counterparty counts as @outside, and a hidden tag as none.
  void CheckSums(const Holder& holder, const Sums& query, const Reply& reply, const Reply& whole) {
    std::map<std::string, absl::int128> changes;
    for (const SumGroup& one : reply.groups) changes[one.group] += one.in - one.out;
    if (query.by == "tag:for") {
      for (const StatementLine& line : Send(holder, Statement{query.account, 10'000}).lines)
        changes[line.tags.empty() ? "" : line.tags.front().value] -= line.change;
      if (!holder.token.Sends("statement")) return;
    } else {
      for (const SumGroup& one : whole.groups) {
        const bool hidden = query.by == kByCounterparty && !holder.token.Sees(one.group);
        changes[hidden ? std::string(kOutside) : one.group] -= one.in - one.out;
      }
    }
    for (const auto& [group, change] : changes) EXPECT_EQ(change, 0) << group;
    if (JsonOf(reply) != JsonOf(whole)) ++(*met_)["hidden sums by " + std::string(query.by)];
  }

  // A refusal is listed only if the token may see all of it, or if the account caused it.
  void CheckRefusals(const Holder& holder, const std::string& account, const Reply& reply,
                     const Reply& whole) {
    for (const StatementLine& line : whole.lines) {
      if (!line.status || !records_.contains(line.key)) continue;
      const bool seen = holder.token.SeesAll(records_.at(line.key));
      const auto shown = std::ranges::find(reply.lines, line.seq, &StatementLine::seq);
      ASSERT_EQ(shown != reply.lines.end(), seen || line.account == account) << line.key;
      if (shown == reply.lines.end()) {
        ++(*met_)["a hidden refusal"];
        continue;
      }
      EXPECT_EQ(shown->status, line.status);
      EXPECT_EQ(shown->memo, seen ? line.memo : "");
    }
  }

  // What a read must show of an account that the token may see, whatever else it hides.
  static std::vector<int64_t> FiguresIn(const Reply& reply) {
    std::vector<int64_t> figures = {static_cast<int64_t>(reply.status), reply.next.value_or(0)};
    for (const AccountState& state : reply.accounts) {
      figures.insert(figures.end(), {state.balance, state.available, std::ssize(state.grants)});
    }
    for (const StatementLine& line : reply.lines)
      figures.insert(figures.end(), {line.seq, line.change, line.held_change, line.balance});
    for (const OpenHold& hold : reply.holds) figures.push_back(hold.seq);
    return figures;
  }

  static void CheckListing(const Holder& holder, const Command& read, Reply reply) {
    const auto* query = std::get_if<Accounts>(&read);
    Reply expected = holder.twin->Run(
        Accounts{query != nullptr ? query->prefix : std::get<Totals>(read).prefix});
    std::erase_if(expected.accounts,
                  [&](const AccountState& state) { return !holder.token.Sees(state.account); });
    if (query != nullptr) {
      while (!reply.next_account.empty()) {
        const Reply page = Send(holder, Accounts{query->prefix, 2, reply.next_account});
        reply.accounts.insert(reply.accounts.end(), page.accounts.begin(), page.accounts.end());
        reply.next_account = page.next_account;
      }
      EXPECT_EQ(JsonOf(reply), JsonOf(expected));
    } else if (holder.token.accounts.empty()) {
      EXPECT_EQ(JsonOf(reply), JsonOf(holder.twin->Run(read)));
    } else if (expected.accounts.empty()) {
      EXPECT_EQ(JsonOf(reply), R"({"status":"ok","assets":[]})");
    } else {
      Amount sum = 0;
      for (const AccountState& state : expected.accounts) sum += state.balance;
      EXPECT_EQ(
          JsonOf(reply),
          fmt::format(
              R"({{"status":"ok","assets":[{{"asset":"default","balance":"{}","scoped":true}}]}})",
              sum));
    }
  }

  static std::string TextOf(const FeedEntry& entry) {
    std::string text = JsonOf(entry.command) + JsonOf(entry.reply()) + JsonOf(entry.legs);
    for (const Tag& tag : entry.tags.Unpack()) text.append(" ").append(tag.value);
    return text;
  }

  // The feed must explain every balance that the token may see, and show its own entries whole.
  void CheckFeed(const Holder& holder) {
    const ModelToken& token = holder.token;
    if (whole_feed_.empty()) {
      WalkFeed(*holder.twin,
               [&](const FeedEntry& entry) { whole_feed_[entry.seq] = TextOf(entry); });
    }
    std::map<std::string, Amount, std::less<>> balances;
    std::map<Seq, std::string> shown;
    int64_t follows = 0;
    WalkFeed(*holder.scoped, [&](const FeedEntry& entry) {
      const std::string& text = shown[entry.seq] = TextOf(entry);
      EXPECT_TRUE(NamesOnlyWhatIsSeen(token, text)) << text;
      EXPECT_EQ(entry.group != 0, std::exchange(follows, entry.follows) > 0) << text;
      (*met_)["a cut-down entry"] += static_cast<int>(text != whole_feed_[entry.seq]);
      for (const Leg& leg : entry.moves_money() ? entry.legs : List<Leg>{}) {
        balances[std::string(leg.from)] -= leg.amount;
        balances[std::string(leg.to)] += leg.amount;
      }
      for (const FeedAccount& one : entry.accounts) {
        EXPECT_EQ(balances[std::string(one.account)] -= one.lapsed, one.balance) << text;
      }
    });
    for (const AccountState& state : holder.twin->Run(Accounts{}).accounts) {
      EXPECT_EQ(balances[state.account], token.Sees(state.account) ? state.balance : 0);
    }
    for (const auto& [key, write] : records_) {
      if ((!token.SeesAll(write) && write.ok) || write.in_group) continue;
      Seq& seq = seqs_[key];
      if (seq == 0) seq = holder.twin->Run(Lookup{key}).reply->seq;
      EXPECT_EQ(shown[seq], token.SeesAll(write) ? whole_feed_[seq] : "");
    }
  }

  static void WalkFeed(Ledger& ledger, absl::FunctionRef<void(const FeedEntry&)> visit) {
    // Each stretch resumes from the last one's position, which may be that of a hidden entry.
    FeedPosition position;
    for (Seq end = 1; position.seq < end;) {
      Feed feed(ledger, position, position.seq + 100);
      ASSERT_OK(feed.Next(visit));
      position = feed.position();
      end = feed.ledger_seq();
    }
  }

  Dice dice_;
  TenantTraffic traffic_{dice_};
  const TestDaemon daemon_{
      {"--test-clock", "2027-01-01", "--busy-poll-us", "0", "--shards", dice_.Among({"1", "3"})}};
  const TestDaemon twin_{{"--test-clock", "2027-01-01", "--busy-poll-us", "0"}};
  std::vector<Holder> holders_;
  ModelRecords records_;
  std::map<std::string, Seq> seqs_;
  std::map<Seq, std::string> whole_feed_;
  std::map<std::string, int>* met_ = nullptr;  // How often each case has come up.
};

TEST(Scopes, NothingOutsideOneMovesOrShowsAndAllInsideItWorks) {
  std::map<std::string, int> met;
  Words unmet = {"its names",
                 "a step's names",
                 "a step's original",
                 "an unseen original",
                 "the legs of a refund",
                 "the legs of a capture",
                 "a replay",
                 "a hidden first reply",
                 "a lookup",
                 "a cut-down entry",
                 "atomic",
                 "capture",
                 "release",
                 "adjust",
                 "refund",
                 "hidden sums by counterparty",
                 "hidden sums by tag:for",
                 "a hidden refusal"};
  // A few more seeds run if one of those cases has not come up.
  const int64_t first = Setting("HOTLEDGER_FIRST_SEED", 1);
  const int64_t end = first + Setting("HOTLEDGER_SEEDS", 1);
  for (int64_t seed = first; seed < (unmet.empty() ? end : end + 4); ++seed) {
    SCOPED_TRACE(fmt::format("HOTLEDGER_FIRST_SEED={}", seed));
    ScopeTrial(static_cast<uint64_t>(seed)).Run(900, met);
    if (HasFailure()) return;
    std::erase_if(unmet, [&](const std::string& each) { return met[each] > 0; });
  }
  EXPECT_EQ(unmet, Words{});
}

}  // namespace
}  // namespace hotledger
