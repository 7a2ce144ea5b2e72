#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

const std::string kClients = HOTLEDGER_SOURCE_DIR "/tests/clients/";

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
      RunProgram({"/usr/bin/python3", kClients + "redis_py.py", PortOf(daemon.resp())});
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
