#include "absl/strings/str_replace.h"
#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

const std::string kClients = HOTLEDGER_SOURCE_DIR "/tests/clients/";

// The script and its digest as docs/redis.md publishes them. Applications hold copies of both.
const std::string kScript =
    "for i, key in ipairs(KEYS) do table.insert(ARGV, i + 1, key) end return "
    "redis.call(unpack(ARGV))";
const std::string kDigest = "a0d621f18901d8690c15c50307386de3e93bcd31";

std::string Bulk(std::string_view text) { return fmt::format("${}\r\n{}\r\n", text.size(), text); }

std::string OkWith(int balance, bool replayed = false) {
  return fmt::format("*3\r\n$2\r\nok\r\n:{}\r\n:{:d}\r\n", balance, replayed);
}

// Sends all the requests as one pipeline. Each must get exactly one reply, which is the one given.
// For an error, only its start is given.
void ExpectReplies(const TestDaemon& daemon,
                   const std::vector<std::pair<Words, std::string>>& steps) {
  std::string requests;
  for (const auto& [words, reply] : steps) requests += RespOf(words);
  std::string rest = Exchange(daemon.resp(), requests);
  for (const auto& [words, reply] : steps) {
    ASSERT_EQ(rest.substr(0, reply.size()), reply) << RespOf(words);
    rest.erase(0, reply.starts_with('-') ? rest.find('\n') + 1 : reply.size());
  }
  EXPECT_EQ(rest, "");
}

TEST(Resp, RepliesKeepTheOrderOfAMixedPipeline) {
  const TestDaemon daemon(kAllProtocols);
  std::string requests;
  std::string replies;
  for (const auto& [words, reply] : std::vector<std::pair<Words, std::string>>{
           {{"DEDUCT", "a", "1", "k"}, "-NOAUTH send AUTH and a hotledger token first\r\n"},
           {{"auth", "anyone", kToken}, "+OK\r\n"},
           {{"open", "a", "gold"}, "*3\r\n$2\r\nok\r\n:0\r\n:0\r\n"},
           {{"OPEN", "a"}, "*3\r\n$14\r\naccount_exists\r\n$-1\r\n:0\r\n"},
           {{"PING"}, "+PONG\r\n"},
           {{"CREDIT", "a", "5", "a key"}, "*3\r\n$2\r\nok\r\n:5\r\n:0\r\n"},
           {{"CREDIT", "a", "5", "a key"}, "*3\r\n$2\r\nok\r\n:5\r\n:1\r\n"},
           {{"DEDUCT", "a", "1.5", "k"}, "*3\r\n$7\r\ninvalid\r\n$-1\r\n:0\r\n"},
           {{"DEDUCT", "a", "1"},
            "-ERR wrong number of arguments; send DEDUCT account amount key\r\n"},
           {{"BALANCE", "a", "b"}, "-ERR wrong number of arguments; send BALANCE account\r\n"},
           {{"SELECT", "0"}, "+OK\r\n"},
           {{"SELECT", "1"}, "-ERR DB index is out of range: a ledger has only 0\r\n"},
           {{"LEDGER", R"({"op":"holds","account":"a"})"},
            "$26\r\n{\"status\":\"ok\",\"holds\":[]}\r\n"},
           {{"BALANCE", "a"}, "*3\r\n$2\r\nok\r\n:5\r\n:0\r\n"},
           {{"QUIT"}, "+OK\r\n"},
           {{"DEDUCT", "a", "1", "k"}, ""}}) {
    requests += RespOf(words);
    replies += reply;
  }
  EXPECT_EQ(Exchange(daemon.resp(), requests), replies);
  EXPECT_HAS(Exchange(daemon.resp(), RespOf({"HELLO", "3", "AUTH", "u", kToken}) + "BALANCE b\r\n"),
             "unknown_account\r\n_\r\n");
}

TEST(Resp, BadInputGetsItsReasonAndMovesNothing) {
  const TestDaemon daemon(kAllProtocols);
  const std::string open = RespOf({"OPEN", "a"});
  for (const auto& [bytes, reason] : std::vector<std::pair<std::string, std::string>>{
           {RespOf({"AUTH", "wrong"}) + RespAuth(), "-WRONGPASS"},
           {"*2\r\n$2000\r\n", "at most 1024 bytes"},
           {RespAuth() + "*2\r\n$2000000\r\n", "at most 1048576 bytes"},
           {RespAuth() + "*99999999\r\n", "1024 words"},
           {RespAuth() + "*1\r\n$-1\r\n", "expected '$'"},
           {RespAuth() + "*1\r\n$1\r\nPING\r\n", "longer than"},
           {RespAuth() + std::string(5000, 'x'), "at most 4096"},
           {RespAuth() + "OPEN \"a\"\r\n", "quotes"},
           {RespAuth() + RespOf({"X\r\n+OK"}) + "MULTI\r\n", "unknown command 'X  +OK'"}}) {
    EXPECT_HAS(Exchange(daemon.resp(), bytes + open), reason);
  }
  EXPECT_TRUE(daemon.Client()->Run(Accounts{}).accounts.empty());
}

TEST(Resp, FunctionsAndThePublishedScriptRunCommands) {
  const std::string manual = ReadFile(HOTLEDGER_SOURCE_DIR "/docs/redis.md");
  EXPECT_HAS(manual, "```lua\n" + kScript + "\n```");
  EXPECT_HAS(manual, kDigest);
  const std::string holds = R"({"op":"holds","account":"a"})";
  const std::string no_holds = Bulk(R"({"status":"ok","holds":[]})");
  ExpectReplies(TestDaemon(kAllProtocols),
                {{{"AUTH", kToken}, "+OK\r\n"},
                 {{"FCALL", "open", "1", "a", "gold"}, OkWith(0)},
                 {{"fcall", "CREDIT", "1", "a", "9", "in"}, OkWith(9)},
                 {{"FCALL", "deduct", "1", "a", "1", "1"}, OkWith(8)},
                 {{"DEDUCT", "a", "1", "1"}, OkWith(8, true)},
                 {{"FCALL", "deduct", "0", "a", "1", "2"}, OkWith(7)},
                 {{"FCALL_RO", "balance", "1", "a"}, OkWith(7)},
                 {{"FCALL", "ledger", "0", holds}, no_holds},
                 {{"EVALSHA", kDigest, "1", "a", "deduct", "1", "3"}, OkWith(6)},
                 {{"EVAL", kScript, "1", "a", "deduct", "1", "3"}, OkWith(6, true)},
                 {{"EVAL", kScript, "0", "deduct", "a", "1", "4"}, OkWith(5)},
                 {{"EVALSHA_RO", kDigest, "0", "ledger", holds}, no_holds},
                 {{"SCRIPT", "LOAD", kScript}, Bulk(kDigest)},
                 {{"SCRIPT", "EXISTS", kDigest, "abc"}, "*2\r\n:1\r\n:0\r\n"}});
}

TEST(Resp, AGroupRunsThroughLedgerAndItsFunction) {
  const std::string group = R"({"op":"atomic","key":"g","commands":[{"op":"open","account":"a"},)"
                            R"({"op":"credit","account":"a","amount":9,"ttl_ms":5}]})";
  const std::string rest =
      R"("seq":1,"time":"$T","replies":[{"status":"ok","seq":2,"time":"$T"},{"status":"ok","seq":3,"time":"$T",)"
      R"("amounts":[9],"accounts":[{"account":"a","balance":9,"available":9,"version":1}]}]})";
  const auto reply = [](const std::string& json) {
    return Bulk(absl::StrReplaceAll(json, {{"$T", "2030-01-01T00:00:00.000000Z"}}));
  };
  ExpectReplies(
      TestDaemon(kAllProtocols + Words{"--test-clock", "2030-01-01T00:00:00Z"}),
      {{{"AUTH", kToken}, "+OK\r\n"},
       {{"FCALL_RO", "ledger", "0", group}, "-ERR FCALL_RO can't write"},
       {{"LEDGER", group}, reply(R"({"status":"ok",)" + rest)},
       {{"FCALL", "ledger", "0", group}, reply(R"({"status":"ok","replayed":true,)" + rest)},
       {{"DEDUCT", "a", "2", "d"}, OkWith(7)},
       {{"LEDGER", R"({"op":"advance_clock","ms":5})"},
        Bulk(R"({"status":"ok","seq":5,"time":"2030-01-01T00:00:00.005000Z"})")},
       {{"BALANCE", "a"}, OkWith(0)},
       {{"FCALL_RO", "ledger", "0", R"({"op":"asset"})"},
        Bulk(
            R"({"status":"ok","assets":[{"asset":"default","balance":"0","entered":"9","left":"9"}]})")}});
}

TEST(Resp, ACopyOfTheScriptMayBeSpacedInAnyWay) {
  const TestDaemon daemon(kAllProtocols);
  const auto load = [&](size_t spaces) {
    const std::string script = std::string(spaces, ' ') + kScript + "\n";
    const std::string replies =
        Exchange(daemon.resp(), RespAuth() + RespOf({"SCRIPT", "LOAD", script}));
    return replies.substr(replies.size() - 42, 40);
  };
  const std::string first = load(1);
  ExpectReplies(daemon,
                {{{"AUTH", kToken}, "+OK\r\n"}, {{"EVALSHA", first, "1", "a", "open"}, OkWith(0)}});
  // The daemon remembers a bounded number of copies, and always the published one.
  for (size_t spaces = 2; spaces < 70; ++spaces) load(spaces);
  ExpectReplies(daemon, {{{"AUTH", kToken}, "+OK\r\n"},
                         {{"EVALSHA", first, "1", "b", "open"}, "-NOSCRIPT"},
                         {{"EVAL", ' ' + kScript + '\n', "1", "b", "open"}, OkWith(0)},
                         {{"EVALSHA", first, "1", "c", "open"}, OkWith(0)},
                         {{"EVALSHA", kDigest, "1", "d", "open"}, OkWith(0)}});
}

TEST(Resp, AFaultyCallGetsItsReasonAndMovesNothing) {
  const TestDaemon daemon(kAllProtocols);
  Fund(*daemon.Client(), "a", 5000);
  const std::string deduct = R"({"op":"deduct","key":"k","account":"a","amount":1})";
  ExpectReplies(
      daemon,
      {{{"FCALL", "deduct", "1", "a", "1", "k"}, "-NOAUTH"},
       {{"EVAL", kScript, "1", "a", "deduct", "1", "k"}, "-NOAUTH"},
       {{"AUTH", kToken}, "+OK\r\n"},
       {{"FCALL", "deduct"}, "-ERR FCALL takes the number of keys"},
       {{"FCALL", "deduct", "1"}, "-ERR FCALL takes the number of keys"},
       {{"FCALL", "deduct", "-1", "a", "1", "k"}, "-ERR FCALL takes the number of keys"},
       {{"FCALL", "deduct", "a", "1", "k"}, "-ERR FCALL takes the number of keys"},
       {{"FCALL", "deduct", "1", "a", "1"}, "-ERR wrong number of arguments"},
       {{"FCALL", "ledger", "0"}, "-ERR wrong number of arguments"},
       {{"FCALL", "ping", "0"}, "-ERR Function not found"},
       // As a Lua script is called: the account and order 1017 as keys, and then the amount.
       {{"FCALL", "deduct", "2", "a", "1017", "5"}, "-ERR FCALL takes only the account as a key"},
       {{"EVALSHA", kDigest, "2", "a", "1017", "deduct", "5"},
        "-ERR EVALSHA takes only the account"},
       {{"FCALL_RO", "deduct", "1", "a", "1", "k"}, "-ERR FCALL_RO can't write"},
       {{"EVAL_RO", kScript, "0", "ledger", deduct}, "-ERR EVAL_RO can't write"},
       {{"EVAL", kScript, "1", "a"}, "-ERR the script's first argument must name a command"},
       {{"EVAL", kScript + " + 1", "1", "a", "deduct", "1", "k"}, "-ERR hotledger runs only"},
       {{"EVALSHA", std::string(40, '0'), "1", "a", "deduct", "1", "k"}, "-NOSCRIPT"},
       {{"SCRIPT", "LOAD", "return 1"}, "-ERR hotledger runs only"},
       {{"FUNCTION", "LOAD", "x"}, "-ERR FUNCTION is not supported: the functions are built in"},
       {{"AUTH", daemon.AddToken("reader", "read")}, "+OK\r\n"},
       {{"FCALL", "deduct", "1", "a", "1", "k"}, "*3\r\n$12\r\nunauthorized\r\n$-1\r\n:0\r\n"},
       {{"BALANCE", "a"}, OkWith(5000)}});
}

TEST(Resp, ATransactionAbortsAndLeavesTheConnectionUsable) {
  const std::string refused = "-ERR hotledger has no transactions";
  ExpectReplies(TestDaemon(kAllProtocols), {{{"AUTH", kToken}, "+OK\r\n"},
                                            {{"OPEN", "a"}, OkWith(0)},
                                            {{"MULTI"}, "+OK\r\n"},
                                            {{"CREDIT", "a", "1", "k"}, refused},
                                            {{"FCALL", "credit", "1", "a", "1", "k"}, refused},
                                            {{"MULTI"}, refused},
                                            {{"PING"}, refused},
                                            {{"EXEC"}, "-EXECABORT"},
                                            {{"EXEC"}, "-ERR EXEC without MULTI"},
                                            {{"WATCH", "a"}, "-ERR WATCH is not supported"},
                                            {{"UNWATCH"}, "+OK\r\n"},
                                            {{"MULTI"}, "+OK\r\n"},
                                            {{"CREDIT", "a", "1", "k"}, refused},
                                            {{"DISCARD"}, "+OK\r\n"},
                                            {{"CREDIT", "a", "2", "k"}, OkWith(2)}});
}

// The Java and Go libraries can't be installed for the tests, so this sends what they send.
TEST(Resp, TheGreetingsOfJavaAndGoClientsSucceed) {
  const TestDaemon daemon(kAllProtocols);
  ExpectReplies(daemon, {{{"AUTH", "default", kToken}, "+OK\r\n"},
                         {{"CLIENT", "SETNAME", "shop"}, "+OK\r\n"},
                         {{"CLIENT", "SETINFO", "lib-name", "Lettuce"}, "+OK\r\n"},
                         {{"CLIENT", "CAPA", "redirect"}, "+OK\r\n"},
                         // Lettuce and go-redis go on without this extension if it gets an error.
                         {{"CLIENT", "MAINT_NOTIFICATIONS", "on"}, "-ERR unknown command"},
                         {{"ROLE"}, "*3\r\n$6\r\nmaster\r\n:0\r\n*0\r\n"},
                         {{"PING"}, "+PONG\r\n"}});
  const std::string replies = Exchange(
      daemon.resp(), RespOf({"HELLO", "3", "AUTH", "default", kToken}) + "INFO replication\r\n");
  for (const char* part : {"$2\r\nid\r\n:1\r\n", "$4\r\nrole\r\n$6\r\nmaster\r\n",
                           "\r\nredis_version:7.0.0\r\n", "\r\nrole:master\r\n"})
    EXPECT_HAS(replies, part);
}

TEST(Resp, ALoneDaemonNamesItselfAsSentinelsMaster) {
  const TestDaemon daemon(kAllProtocols);
  const Words find = {"SENTINEL", "get-master-addr-by-name", "hotledger"};
  const std::string channel = Bulk("+switch-master");
  ExpectReplies(
      daemon, {{find, "*2\r\n" + Bulk("127.0.0.1") + Bulk(PortOf(daemon.resp()))},
               {{"SENTINEL", "get-master-addr-by-name", "mymaster"}, "*-1\r\n"},
               {{"SENTINEL", "master", "mymaster"},
                "-ERR No such master with that name; the only one is hotledger"},
               {{"SENTINEL", "replicas", "hotledger"}, "*0\r\n"},
               {{"SENTINEL", "sentinels", "hotledger"}, "*0\r\n"},
               {{"SENTINEL", "failover", "hotledger"}, "-ERR SENTINEL takes"},
               {{"SENTINEL"}, "-ERR SENTINEL takes"},
               {{"PING"}, "-NOAUTH"},
               {{"INFO"}, "-NOAUTH"},
               {{"SUBSCRIBE", "orders"}, "-ERR the only channels"},
               {Words{"SUBSCRIBE"} + Words(33, "+a"), "-ERR a connection may have at most 32"},
               {{"SUBSCRIBE", "+switch-master"}, "*3\r\n" + Bulk("subscribe") + channel + ":1\r\n"},
               {{"PING"}, "*2\r\n" + Bulk("pong") + Bulk("")},
               {find, "-ERR a subscriber may only"},
               {{"UNSUBSCRIBE"}, "*3\r\n" + Bulk("unsubscribe") + channel + ":0\r\n"},
               {{"OPEN", "a"}, "-NOAUTH"}});
  // Subscribing under RESP3 keeps a connection open without a token, but lets it do no more.
  EXPECT_HAS(Exchange(daemon.resp(), "HELLO 3\r\nPSUBSCRIBE *\r\nOPEN a\r\n"),
             ">3\r\n" + Bulk("psubscribe") + Bulk("*") + ":1\r\n-NOAUTH");

  ExpectReplies(TestDaemon(kAllProtocols + Words{"--advertise-resp", "ledger.example:6379"}),
                {{find, "*2\r\n" + Bulk("ledger.example") + Bulk("6379")}});
  for (const Words& flags : {Words{"--advertise-resp", "ledger.example:6379"},
                             kAllProtocols + Words{"--advertise-resp", "0.0.0.0:6379"}}) {
    const ScratchFolder scratch;
    EXPECT_HAS(
        Hotledger(Words{"serve", "--data", scratch / "ledger", "--listen", "127.0.0.1:0"} + flags)
            .errors,
        "--advertise-resp");
  }
}

TEST(Resp, PhpsClientWorks) {
  const TestDaemon daemon(kAllProtocols);
  const Outcome php =
      RunProgram({"php", kClients + "phpredis.php", PortOf(daemon.resp()), kScript});
  EXPECT_EQ(php.status, 0) << php.output << php.errors;
  EXPECT_EQ(BalanceOf(*daemon.Client(), "php"), 6);
}

TEST(Resp, ValkeyGlideWorks) {
  const TestDaemon daemon(kAllProtocols);
  const Outcome node = RunProgram({"node", kClients + "glide.js", PortOf(daemon.resp()), kScript});
  EXPECT_EQ(node.status, 0) << node.errors;
  EXPECT_HAS(daemon.Tell({"totals", "--json"}), R"("entered":"20","left":"6")");
}

TEST(Resp, RedisToolsAndPythonsClientWork) {
  const TestDaemon daemon(kAllProtocols);
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", 5000);
  const Words place = {"-h", "127.0.0.1", "-p", PortOf(daemon.resp()), "-a", kToken};
  EXPECT_EQ(RunProgram(Words{"redis-cli"} + place + Words{"-3", "DEDUCT", "a", "1", "k"}).output,
            "ok\n4999\n0\n");
  const Outcome load = RunProgram(
      Words{"redis-benchmark"} + place +
      Words{"-c", "4", "-P", "8", "-n", "2000", "-r", "100", "DEDUCT", "a", "1", "__rand_int__"});
  EXPECT_EQ(load.status, 0) << load.errors;
  EXPECT_NEAR(static_cast<double>(BalanceOf(*ledger, "a")), 4900, 1);
  const Outcome python =
      RunProgram({"/usr/bin/python3", kClients + "redis_py.py", PortOf(daemon.resp()), kScript});
  EXPECT_EQ(python.status, 0) << python.errors;
  EXPECT_EQ(BalanceOf(*ledger, "py"), 2);
}

TEST(Resp, NodesClientsWorkOverTls) {
  const Certificate certificate;
  const TestDaemon daemon(kAllProtocols + certificate.serving());
  const Outcome node =
      RunProgram({"node", kClients + "node_clients.js", PortOf(daemon.resp()), certificate.file});
  EXPECT_EQ(node.status, 0) << node.errors;
  EXPECT_HAS(daemon.Tell({"totals", "--json", "--tls-ca", certificate.file}),
             R"("entered":"300","left":"300")");
}

}  // namespace
}  // namespace hotledger
