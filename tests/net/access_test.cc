// Tokens, roles and TLS.

#include <filesystem>

#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

TEST(Access, EachRoleMaySendOnlyItsOwn) {
  const TestDaemon daemon;
  Fund(*daemon.Client(), "a", 100);
  const std::vector<Command> reads = {Balance{"a"}, Lookup{"fund-a"}, Statement{"a"}, Holds{"a"},
                                      Accounts{},   Totals{},         Blocks{1},      Entries{}};
  const std::vector<Command> spends = {Open{"b"},
                                       Deduct{"d", "a", 5},
                                       Transfer{"t", {{"a", "b", 1}, {"b", kOutside, 1}}},
                                       Hold{"h", {{"a", "b", 1}}, 60'000},
                                       Capture{"c", "h"},
                                       Release{"r", "h"},
                                       Refund{"f", "d"},
                                       Cancel{"x"}};
  const std::vector<Command> rest = {Credit{"1", "a", 1},
                                     Transfer{"2", {{"a", "b", 1}, {kOutside, "a", 1}}},
                                     Configure{.key = "3", .account = "a", .overdraft = 5}};
  int rank = 0;
  for (const char* role : {"read", "spend", "admin"}) {
    const std::string token = daemon.AddToken(role, role);
    const auto ledger = Connect(daemon.address(), {.token = token}).value();
    int needed = 0;
    for (const auto* commands : {&reads, &spends, &rest}) {
      for (const Reply& reply : RunAll(*ledger, *commands)) {
        EXPECT_EQ(reply.status == Status::kUnauthorized, rank < needed) << role << JsonOf(reply);
      }
      ++needed;
    }
    const auto run = [&](const Words& words) {
      return RunProgram(Words{kProgram} + words + daemon.location(), "", token).status;
    };
    EXPECT_EQ(run({"status"}) + run({"flow"}), 0);
    for (const Words& words : std::vector<Words>{{"flow", "--rate", "none"},
                                                 {"token", "list"},
                                                 {"token", "add", "new", "--role", "admin"},
                                                 {"token", "revoke", "new"}}) {
      EXPECT_EQ(run(words), rank == 2 ? 0 : 3) << role << ' ' << words[1];
    }
    EXPECT_EQ(ledger->Run(Lookup{"2"}).ok(), rank++ == 2);
  }
}

TEST(Access, ASpendTokenCannotUndoWhatAnAdminDid) {
  const TestDaemon daemon;
  const auto admin = Connect(daemon.address(), {.token = daemon.AddToken("ops", "admin")}).value();
  const auto shop = Connect(daemon.address(), {.token = daemon.AddToken("shop", "spend")}).value();
  Fund(*admin, "a", 100);
  shop->Run(Open{"b"});
  ASSERT_TRUE(shop->Run(Transfer{"sale", {{"a", "b", 10}}}).ok());
  for (const Reply& reply :
       RunAll(*admin, {Deduct{"clawback", "a", 5}, Hold{"dispute", {{"a", "b", 5}}, 600'000},
                       Configure{.key = "freeze", .account = "b", .frozen = Frozen::kDebits}})) {
    ASSERT_TRUE(reply.ok());
  }
  for (const Command& command :
       std::vector<Command>{Refund{"k", "clawback"}, Refund{"k", "fund-a"}, Refund{"k", "sale"},
                            Release{"k", "dispute"}, Capture{"k", "dispute"}, Cancel{"import:c"},
                            Deduct{"reconcile-1", "a", 1}}) {
    EXPECT_EQ(shop->Run(command).status, Status::kUnauthorized) << JsonOf(command);
  }
  EXPECT_EQ(shop->Run(Lookup{"k"}).status, Status::kNotFound);
  EXPECT_EQ(admin->Run(Refund{"k", "sale"}).status, Status::kOk);

  Words authors;
  for (const StatementLine& line : shop->Run(Statement{"a"}).lines) authors.push_back(line.by);
  EXPECT_EQ(authors, (Words{"ops", "ops", "ops", "shop", "ops"}));
}

TEST(Access, ApplyRunsNothingBehindACommandThatItsRoleForbids) {
  const TestDaemon daemon;
  const Outcome outcome =
      RunProgram(Words{kProgram, "apply"} + daemon.location(), R"({"op":"open","account":"a"}
{"op":"credit","key":"in","account":"a","amount":5}
{"op":"deduct","key":"out","account":"a","amount":5}
)",
                 daemon.AddToken("shop", "spend"));
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(daemon.Client()->Run(Lookup{"out"}).status, Status::kNotFound);
}

TEST(Access, PacingRefusesNothingThatComesBeforeAForbiddenCommand) {
  const TestDaemon daemon;
  daemon.Tell({"flow", "--rate", "1000"});
  std::vector<Command> commands(300, Totals{});
  commands.insert(commands.end(), {Open{"a"}, Totals{}});
  const auto ledger =
      Connect(daemon.address(), {.token = daemon.AddToken("r", "read"), .in_order = true}).value();
  const std::vector<Reply> replies = RunAll(*ledger, commands);
  EXPECT_EQ(
      std::find_if(replies.begin(), replies.end(), [](const Reply& one) { return !one.ok(); }) -
          replies.begin(),
      300);
  EXPECT_EQ(replies.back().status, Status::kUnauthorized);
}

TEST(Access, StartingTheDaemonWithALesserOrRevokedTokenGainsItNothing) {
  TestDaemon daemon;
  const std::string lesser = daemon.AddToken("lesser", "spend");
  const std::string revoked = daemon.AddToken("revoked", "read");
  daemon.Tell({"token", "revoke", "revoked"});
  daemon.Stop(SIGTERM);
  for (const std::string& token : {lesser, revoked}) {
    const Daemon again =
        Daemon::Start(kProgram, {"--data", daemon.data(), "--listen", "127.0.0.1:0"}, token,
                      daemon.data() + ".log")
            .value();
    EXPECT_EQ(RunProgram({kProgram, "credit", "a", "1", "--key", "k", "--server", again.address},
                         "", token)
                  .status,
              3);
    EXPECT_HAS(ReadFile(daemon.data() + ".log"), "stays so");
  }
}

TEST(Access, ARevokedTokenStopsAtOnceAndForGoodAndIsNeverWrittenDown) {
  TestDaemon daemon(kAllProtocols);
  const std::string token = daemon.AddToken("shop", "spend");
  const std::string kept = daemon.AddToken("owner", "admin");
  const auto ledger = Connect(daemon.address(), {.token = token}).value();
  RawSocket redis(daemon.resp());
  redis.Send(RespOf({"AUTH", token}));
  ASSERT_EQ(redis.Text("\n"), "+OK\r\n");
  EXPECT_TRUE(ledger->Run(Open{"a"}).ok());
  EXPECT_EQ(Hotledger(Words{"token", "add", "shop", "--role", "read"} + daemon.location()).status,
            2);

  daemon.Tell({"token", "revoke", "shop"});
  EXPECT_FALSE(IsFinal(ledger->Run(Open{"b"}).status));
  redis.Send(RespOf({"OPEN", "b"}));
  EXPECT_EQ(redis.Text().find("ok"), std::string::npos);
  EXPECT_HAS(Exchange(daemon.http(), HttpPost("[]", token)), "HTTP/1.1 401");
  EXPECT_EQ(daemon.Client()->Run(Balance{"b"}).status, Status::kUnknownAccount);

  daemon.Tell({"token", "revoke", "startup"});
  std::string written = daemon.log();
  daemon.Stop(SIGKILL);
  daemon.Start();
  for (const std::string& gone : {token, std::string(kToken)}) {
    EXPECT_TRUE(absl::IsUnauthenticated(Connect(daemon.address(), {.token = gone}).status()));
  }
  EXPECT_HAS(
      RunProgram(Words{kProgram, "token", "revoke", "owner"} + daemon.location(), "", kept).errors,
      "the last admin token");
  written += daemon.log();
  for (const auto& file : std::filesystem::recursive_directory_iterator(daemon.data())) {
    if (file.is_regular_file()) written += ReadFile(file.path());
  }
  for (const std::string& secret : {token, kept, std::string(kToken)}) {
    EXPECT_EQ(written.find(secret), std::string::npos);
  }
}

TEST(Tls, EveryProtocolUsesItAndTheClientChecksTheCertificate) {
  const Certificate certificate;
  const Certificate other;
  const TestDaemon daemon(kAllProtocols + certificate.serving());
  const auto failure = [&](const std::string& host, ClientOptions options) {
    options.token = kToken;
    return Connect(host + ':' + PortOf(daemon.address()), options).status().ToString();
  };
  EXPECT_HAS(failure("127.0.0.1", {}), "does it need TLS?");
  EXPECT_HAS(failure("127.0.0.1", {.tls = true}), "not trusted");
  EXPECT_HAS(failure("127.0.0.1", {.tls_ca_file = other.file}), "not trusted");
  EXPECT_HAS(failure("localhost", {.tls_ca_file = certificate.file}), "hostname mismatch");
  EXPECT_EQ(Exchange(daemon.resp(), RespAuth()).find("OK"), std::string::npos);
  EXPECT_EQ(Exchange(daemon.http(), HttpPost("[]")).find("HTTP"), std::string::npos);
  const Outcome bench = RunProgram(Words{kProgram + "-bench", "--count", "20000", "--interface",
                                         "binary,client,resp,http", "--resp", daemon.resp(),
                                         "--http", daemon.http(), "--tls-ca", certificate.file} +
                                   daemon.location());
  EXPECT_EQ(bench.status, 0) << bench.errors;
  EXPECT_EQ(RunProgram({"curl", "-s", "--noproxy", "*", "--cacert", certificate.file,
                        "https://" + daemon.http() + "/healthz"})
                .output,
            "{\"status\":\"ok\"}\n");

  certificate.Renew("IP:127.0.0.2,DNS:localhost");
  kill(daemon.pid(), SIGHUP);
  EXPECT_TRUE(
      Eventually([&] { return failure("localhost", {.tls_ca_file = certificate.file}) == "OK"; }));
  EXPECT_HAS(failure("127.0.0.1", {.tls_ca_file = certificate.file}), "IP address mismatch");
}

TEST(Tls, AMistakeStopsTheDaemonBeforeItMakesALedger) {
  const Certificate certificate;
  const Certificate other;
  const std::string data = certificate.scratch / "ledger";
  for (const auto& [flags, complaint] : std::vector<std::pair<Words, std::string>>{
           {{"--resp", "0.0.0.0:0"}, "--allow-plaintext"},
           {{"--http", "0.0.0.0:0"}, "--allow-plaintext"},
           {{"--tls-cert", certificate.file}, "go together"},
           {{"--tls-cert", certificate.file, "--tls-key", other.key}, "is not the key of"},
           {{"--tls-cert", data, "--tls-key", other.key}, "No such file"}}) {
    const Outcome outcome =
        Hotledger(Words{"serve", "--data", data, "--listen", "127.0.0.1:0"} + flags);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_HAS(outcome.errors, complaint);
  }
  EXPECT_FALSE(std::filesystem::exists(data));
}

}  // namespace
}  // namespace hotledger
