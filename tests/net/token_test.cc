// Making, narrowing, rotating and watching tokens. scope_test.cc covers what a scope lets through.

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "engine/access/scope.h"
#include "hotledger/feed.h"
#include "net/server/access/access.h"
#include "net/server/policy/change_records.h"
#include "tests/support/dice.h"
#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

// A user of one token, on the command line and through the C++ client.
struct TokenHolder {
  Outcome Type(const Words& words) const {
    return RunProgram(Words{kProgram} + words + daemon.location(), "", token);
  }
  std::unique_ptr<Ledger> Client() const {
    return Connect(daemon.address(), {.token = token, .retry_share = 0}).value();
  }
  Reply Control(const std::string& request) const {
    Batch batch;
    batch.AddControl(request);
    return *Client()->Run(std::move(batch)).begin();
  }
  boost::json::value Ask(const std::string& op) const {
    return boost::json::parse(Control(fmt::format(R"({{"op":"{}"}})", op)).document);
  }
  bool IsAccepted() const { return Connect(daemon.address(), {.token = token}).ok(); }

  const TestDaemon& daemon;
  std::string token = kToken;
};

TEST(Tokens, APrefixSetHasExactlyTheNamesThatStartWithAPrefix) {
  Dice dice(1);
  const auto text = [&](int64_t longest) {
    std::string made = dice.Percent(50) ? "merchant" : "";
    for (int64_t left = dice.Between(1, longest); left > 0; --left)
      made += dice.Among({'a', 'b', '\xc3'});
    return made;
  };
  for (int round = 0; round < 300; ++round) {
    Words prefixes(dice.Below(16) + 1);
    for (std::string& prefix : prefixes) prefix = text(4);
    const PrefixSet set(prefixes);
    for (int i = 0; i < 30; ++i) {
      const std::string name = text(10);
      ASSERT_EQ(set.Has(name), std::any_of(prefixes.begin(), prefixes.end(),
                                           [&](const auto& one) { return name.starts_with(one); }))
          << name << " in " << testing::PrintToString(prefixes);
    }
  }
}

TEST(Tokens, ThoseOfTheFirstReleaseKeepTheirRights) {
  // A policy as release 0.1.0 encodes it: one token, with a name, a role and a hash.
  Policy policy;
  ASSERT_TRUE(Decode("\x01\x01\x07\x04shop\x01\x04hash", policy));
  const Credential token(policy.tokens.at(0), nullptr);
  EXPECT_EQ(token.role(), Role::kSpend);
  EXPECT_FALSE(token.scope().narrowed() || token.HasEnded());
  EXPECT_EQ(Encode(policy.tokens), "\x01\x07\x04shop\x01\x04hash");
}

TEST(Tokens, ABadScopeIsExplainedAndAddsNoToken) {
  const TestDaemon daemon;
  const TokenHolder admin{daemon};
  for (const auto& [flags, complaint] : std::vector<std::pair<Words, std::string>>{
           {{"--tenant", ""}, R"("tenant" must list)"},
           {{"--ops", ""}, R"("ops" must list)"},
           {{"--ops", "dedcut"}, R"("dedcut" is not an op; choose from accounts, )"},
           {{"--ops", "deduct,credit"}, "a spend token can't be given credit"},
           {{"--ops", "backup", "--to", "a"}, "backup concerns the whole ledger"},
           {{"--rate", "0"}, R"("rate" must be a whole number)"},
           {{"--expires", "2001-01-01"}, "has passed"},
           {{"--expires", "90"}, "--expires must be a length"}}) {
    const Outcome outcome = admin.Type(Words{"token", "add", "t", "--role", "spend"} + flags);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_HAS(outcome.errors, complaint);
    EXPECT_EQ(outcome.output, "");
  }
  EXPECT_EQ(admin
                .Control(fmt::format(
                    R"({{"op":"add_token","name":"t","role":"read","sha256":"{}","accounts":[]}})",
                    TokenHash("x")))
                .status,
            Status::kInvalid);
  EXPECT_EQ(admin.Ask("tokens").at("tokens").as_array().size(), 1U);
  EXPECT_EQ(daemon.Tell({"changes"}), "no changes\n");
}

TEST(Tokens, AScopeHoldsOnEveryProtocolAndAfterACrash) {
  TestDaemon daemon(kAllProtocols);
  Fund(*daemon.Client(), "[a]1", 10);
  Fund(*daemon.Client(), "b", 10);
  const TokenHolder shop{
      daemon, daemon.AddToken("shop", "spend", {"--ops", "deduct,force", "--accounts", "[a]"})};
  daemon.Stop(SIGKILL);
  daemon.Start();
  EXPECT_HAS(daemon.Tell({"token", "list"}), "--ops deduct,force --accounts [a]\n");

  const Deduct chargeback{.key = "1", .account = "[a]1", .amount = 50, .force = true};
  const TokenHolder plain{daemon, daemon.AddToken("plain", "spend")};
  EXPECT_EQ(plain.Client()->Run(chargeback).status, Status::kUnauthorized);
  const Reply group = plain.Client()->Run(Atomic{"g", {Open{"c"}, chargeback}});
  EXPECT_EQ(group.status, Status::kUnauthorized);
  EXPECT_EQ(group.step, 1);
  EXPECT_EQ(shop.Client()->Run(chargeback).status, Status::kOk);
  EXPECT_EQ(shop.Client()->Run(Deduct{"2", "b", 1}).status, Status::kUnauthorized);
  EXPECT_HAS(
      Exchange(daemon.resp(), RespOf({"AUTH", shop.token}) + RespOf({"DEDUCT", "b", "1", "2"})),
      "unauthorized");
  EXPECT_HAS(
      Exchange(daemon.http(),
               HttpPost(R"({"op":"deduct","key":"2","account":"b","amount":1})", shop.token)),
      "HTTP/1.1 403");
  EXPECT_EQ(shop.Type({"status"}).status, 3);
  EXPECT_EQ(daemon.Client()->Run(Lookup{"2"}).status, Status::kNotFound);
  EXPECT_EQ(shop.Ask("token").at_pointer("/token/refusals/unauthorized"), 4);

  const ScratchFolder scratch;
  EXPECT_EQ(shop.Type({"backup", scratch / "refused"}).status, 3);
  const TokenHolder backups{daemon, daemon.AddToken("backups", "admin", {"--ops", "backup"})};
  EXPECT_HAS(backups.Type({"backup", scratch / "made"}).output,
             "backed up: 5 entries, 5 of them new (");
}

TEST(Tokens, ATenantSeesAndManagesOnlyItsOwn) {
  const TestDaemon daemon({"--test-clock", "2027-01-01"});
  const auto ledger = daemon.Client();
  for (int i = 0; i < 12; ++i) Fund(*ledger, fmt::format("blue:{}", i), 5);
  daemon.Tell({"flow", "--account", "blue:1", "900", "--account", "red:1", "900"});
  daemon.AddToken("blue", "admin", {"--tenant", "blue:"});
  const TokenHolder red{
      daemon,
      daemon.AddToken("red", "admin", {"--tenant", "red:", "--expires", "2h", "--rate", "999"})};
  ASSERT_TRUE(red.Client()->Run(Open{"red:1"}).ok());

  const Words limits = {"--expires", "1h", "--rate", "5"};
  const auto add = [&](const Words& flags) {
    return red.Type(Words{"token", "add", "till", "--role", "spend"} + flags).status;
  };
  EXPECT_EQ(add(limits), 3);
  EXPECT_EQ(add(limits + Words{"--accounts", "red:"}), 3);
  EXPECT_EQ(add(limits + Words{"--tenant", "red:", "--tenant", "re"}), 3);
  EXPECT_EQ(add({"--tenant", "red:", "--rate", "5"}), 3);
  EXPECT_EQ(add({"--tenant", "red:", "--expires", "1h"}), 3);
  EXPECT_EQ(add(limits + Words{"--tenant", "red:till:"}), 0);

  for (const std::string& request :
       Words{R"({"op":"revoke_token","name":"blue"})", R"({"op":"revoke_token","name":"startup"})",
             fmt::format(R"({{"op":"rotate_token","name":"blue","sha256":"{}"}})", TokenHash("x")),
             R"({"op":"set_flow","rate":1})", R"({"op":"policy"})", R"({"op":"changes"})",
             R"({"op":"handover"})"}) {
    EXPECT_EQ(red.Control(request).status, Status::kUnauthorized) << request;
  }
  for (const Reply& reply :
       RunAll(*red.Client(), {Blocks{1}, HistoryFile{}, Digest{}, Retain{"red:k", 1000},
                              DefineAsset{"coin", 2}, AdvanceClock{1}})) {
    EXPECT_EQ(reply.status, Status::kUnauthorized);
  }

  const boost::json::value status = red.Ask("status");
  EXPECT_EQ(status.at_pointer("/recent/hottest/0/account"), "red:1");
  EXPECT_FALSE(status.as_object().contains("accounts"));
  EXPECT_EQ(red.Ask("flow").at_pointer("/accounts/red:1"), 900);
  EXPECT_EQ(red.Ask("tokens").at("tokens").as_array().size(), 2U);
  for (const Words& words :
       std::vector<Words>{{"status"}, {"flow"}, {"token", "list"}, {"feed"}, {"export"}}) {
    const Outcome outcome = red.Type(words);
    EXPECT_HAS(outcome.output, "red:") << outcome.errors;
    EXPECT_EQ(outcome.output.find("blue"), std::string::npos) << outcome.output;
  }
  EXPECT_EQ(red.Type({"credit", "blue:1", "1.00", "--key", "red:k"}).status, 3);

  ASSERT_TRUE(
      ledger->Run(Credit{.key = "bonus", .account = "red:1", .amount = 7, .ttl_ms = 5}).ok());
  EXPECT_TRUE(
      red.Type({"totals"}).output.ends_with(" 7\n"));  // It can't know what entered or left.
  ledger->Run(AdvanceClock{5});
  EXPECT_HAS(red.Type({"feed"}).output, R"({"op":"expire","grant":"@hidden"})");
  EXPECT_HAS(red.Type({"mirror", "postgresql://127.0.0.1:1/none"}).errors, "needs the whole feed");
  EXPECT_EQ(red.Type({"token", "revoke", "till"}).status, 0);
  EXPECT_HAS(TokenHolder{daemon}.Type({"token", "revoke", "startup"}).errors,
             "the last admin token");
}

TEST(Tokens, AGrantsKeyOutsideTheScopeShowsInNoReadAndNoFeed) {
  const TestDaemon daemon;
  RunAll(*daemon.Client(),
         {Open{"red:1"}, Credit{.key = "ops-bonus", .account = "red:1", .amount = 5, .priority = 1},
          Credit{.key = "red:bonus", .account = "red:1", .amount = 5, .priority = 2}});
  const auto red =
      TokenHolder{daemon, daemon.AddToken("red", "spend", {"--tenant", "red:"})}.Client();
  // The refund opens both grants again, so its entry holds their keys.
  RunAll(*red, {Deduct{"red:spend", "red:1", 10}, Refund{"red:back", "red:spend"}});

  Words keys;
  const auto note_keys = [&](const auto& accounts) {
    for (const auto& account : accounts) {
      for (const auto& grant : account.grants) {
        if (!grant.key.empty()) keys.emplace_back(grant.key);
      }
    }
  };
  ASSERT_OK(Feed(*red, {}).Next([&](const FeedEntry& entry) { note_keys(entry.accounts); }));
  note_keys(red->Run(Balance{"red:1"}).accounts);
  note_keys(red->Run(Balance{.account = "red:1", .all_grants = true}).accounts);
  EXPECT_EQ(keys, Words(4, "red:bonus"));
}

TEST(Tokens, OneThatCannotReadAScaleTakesNoAmountThatCouldBeReadTwoWays) {
  const TestDaemon daemon;
  const auto ledger = daemon.Client();
  ledger->Run(Open{"a", "usd"});
  const TokenHolder till{daemon, daemon.AddToken("till", "admin", {"--ops", "credit"})};
  EXPECT_EQ(till.Type({"credit", "a", "1", "--key", "before"}).errors, "");
  ledger->Run(DefineAsset{"usd", 2});
  EXPECT_HAS(till.Type({"credit", "a", "20", "--key", "bare"}).errors, "--minor-units");
  EXPECT_EQ(till.Type({"credit", "a", "300", "--key", "clear", "--minor-units"}).status, 0);
  EXPECT_EQ(BalanceOf(*ledger, "a"), 301);
}

TEST(Tokens, RotationLeavesNoGapAndEndsTheOldSecretOnTime) {
  const TestDaemon daemon;
  const TokenHolder admin{daemon};
  const TokenHolder first{daemon, daemon.AddToken("shop", "spend", {"--accounts", "a"})};
  const auto connection = first.Client();
  const TokenHolder second{daemon, daemon.Tell({"token", "rotate", "shop"}).substr(0, 64)};
  EXPECT_TRUE(connection->Run(Open{"a1"}).ok());
  EXPECT_TRUE(second.Client()->Run(Open{"a2"}).ok());
  EXPECT_EQ(second.Client()->Run(Open{"b"}).status, Status::kUnauthorized);
  EXPECT_HAS(daemon.Tell({"token", "list"}), "shop (old)");

  const TokenHolder third{daemon, NewToken()};
  const std::string rotate =
      fmt::format(R"({{"op":"rotate_token","name":"shop","overlap_ms":50,"sha256":"{}"}})",
                  TokenHash(third.token));
  ASSERT_TRUE(admin.Control(rotate).ok());
  ASSERT_TRUE(admin.Control(rotate).ok());  // A retry must not start to end the new secret.
  EXPECT_TRUE(Eventually([&] { return !first.IsAccepted() && !second.IsAccepted(); }));
  EXPECT_EQ(connection->Run(Open{"a3"}).status, Status::kUnauthorized);
  EXPECT_TRUE(third.Client()->Run(Open{"a3"}).ok());

  const TokenHolder fourth{daemon, daemon.Tell({"token", "rotate", "shop"}).substr(0, 64)};
  EXPECT_EQ(admin.Ask("tokens").at("tokens").as_array().size(), 3U);
  daemon.Tell({"token", "revoke", "shop"});
  EXPECT_FALSE(third.IsAccepted() || fourth.IsAccepted());
}

TEST(Tokens, AnExpiredTokenIsRefusedUntilItIsRenewed) {
  const TestDaemon daemon;
  const TokenHolder admin{daemon};
  const TokenHolder guest{daemon, NewToken()};
  ASSERT_TRUE(
      admin
          .Control(fmt::format(
              R"({{"op":"add_token","name":"guest","role":"read","ttl_ms":1,"sha256":"{}"}})",
              TokenHash(guest.token)))
          .ok());
  EXPECT_TRUE(Eventually([&] { return !guest.IsAccepted(); }));
  EXPECT_HAS(daemon.Tell({"token", "list"}), "expired");
  EXPECT_HAS(admin.Type({"token", "rotate", "guest"}).errors, "has passed");
  const TokenHolder renewed{
      daemon, daemon.Tell({"token", "rotate", "guest", "--expires", "never"}).substr(0, 64)};
  EXPECT_TRUE(renewed.IsAccepted());
  EXPECT_FALSE(guest.IsAccepted());
}

TEST(Tokens, ARateLimitCoversAllOfATokensConnectionsAndSecretsAndNoOtherToken) {
  const TestDaemon daemon;
  const TokenHolder old{daemon, daemon.AddToken("slow", "read", {"--rate", "2"})};
  const TokenHolder slow{daemon, daemon.Tell({"token", "rotate", "slow"}).substr(0, 64)};
  const auto answered = [&](const TokenHolder& holder) {
    const auto replies = RunAll(*holder.Client(), std::vector<Command>(50, Totals{}));
    return std::count_if(replies.begin(), replies.end(), [](const Reply& one) { return one.ok(); });
  };
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(answered(slow), 2);
  const int64_t more = answered(old);
  EXPECT_LE(more, (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(500) + 1);
  EXPECT_EQ(answered({daemon}), 50);
  EXPECT_EQ(slow.Ask("token").at_pointer("/token/refusals/rate_limited"), 48);
}

TEST(Tokens, ChangesAndLastUsesSurviveARestart) {
  TestDaemon daemon({"--test-clock", "2027-01-01"});
  const TokenHolder admin{daemon};
  const TokenHolder ops{daemon, daemon.AddToken("ops", "admin")};
  daemon.AddToken("idle", "read");
  ops.Control(R"({"op":"set_flow","rate":70000})");
  // A replay and a refusal change nothing.
  RunAll(*ops.Client(),
         {Open{"a"}, Retain{"r", 5000}, Retain{"r", 5000}, Retain{"r", 6000}, AdvanceClock{7}});
  const auto summary = [&] {
    Words lines;
    const boost::json::value answer = admin.Ask("changes");
    for (const boost::json::value& change : answer.at("changes").as_array()) {
      lines.push_back(fmt::format("{} {} {}", change.at("by").as_string().c_str(),
                                  change.at("op").as_string().c_str(),
                                  change.at("details").as_string().c_str()));
    }
    return lines;
  };
  const Words expected = {
      R"(startup add_token {"name":"ops","role":"admin"})",
      R"(startup add_token {"name":"idle","role":"read"})", R"(ops set_flow {"rate":70000})",
      R"(ops retain {"key":"r","keys_ms":5000})", R"(ops advance_clock {"ms":7})"};
  EXPECT_EQ(summary(), expected);
  daemon.Stop(SIGKILL);
  daemon.Start();
  EXPECT_EQ(summary(), expected);

  const TokenHolder late{daemon, daemon.AddToken("late", "read")};
  late.Client()->Run(Totals{});
  daemon.Stop(SIGTERM);
  daemon.Start();
  const boost::json::value tokens = admin.Ask("tokens").at("tokens");
  EXPECT_FALSE(tokens.at(2).as_object().contains("last_used")) << tokens;
  EXPECT_TRUE(tokens.at(3).as_object().contains("last_used")) << tokens;
}

TEST(Tokens, AFloodOfChangesPushesOutOnlyItsOwnRecords) {
  std::vector<ChangeRecord> records = {{.by = "eve", .op = "add_token"}};
  for (Seq seq = 1; seq < static_cast<Seq>(kMaxChangeRecords) + 10; ++seq) {
    KeepChange({.by = "eve", .op = "advance_clock", .seq = seq}, records);
  }
  ASSERT_EQ(records.size(), kMaxChangeRecords);
  EXPECT_EQ(records[0].op, "add_token");
  EXPECT_EQ(records[1].seq, 11);
}

}  // namespace
}  // namespace hotledger
