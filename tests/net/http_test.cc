#include <boost/json/parse.hpp>

#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

std::string HttpDeduct(std::string_view key, std::string_view account, std::string_view amount) {
  return fmt::format(R"({{"op":"deduct","key":"{}","account":"{}","amount":{}}})", key, account,
                     amount);
}

TEST(Http, ARefusalNeverHasTheCodeOfSuccess) {
  const TestDaemon daemon(kAllProtocols);
  Fund(*daemon.Client(), "a", 10);
  RawSocket socket(daemon.http());
  const std::string reader = daemon.AddToken("reader", "read");
  for (const auto& [request, code, part] : std::vector<std::tuple<std::string, int, std::string>>{
           {HttpPost(HttpDeduct("1", "a", "7")), 200, R"("balance":3)"},
           {HttpPost("\xEF\xBB\xBF" + HttpDeduct("1", "a", "7") + "\r\n") + "\r\n", 200,
            "replayed"},
           {HttpPost(HttpDeduct("1", "a", "1")), 409, "key_conflict"},
           {HttpPost(HttpDeduct("2", "a", "7")), 422, "insufficient_funds"},
           {HttpPost(HttpDeduct("2", "a", "7")), 422, "replayed"},
           {HttpPost(HttpDeduct("3", "b", "7")), 404, "unknown_account"},
           {HttpPost(HttpDeduct("4", "a", "1.5")), 400, "amount"},
           {HttpPost(HttpDeduct("4", "a", "1"), reader), 403, "a read token"},
           {HttpPost('[' + HttpDeduct("4", "a", "1")), 400, "JSON"},
           {HttpPost(""), 400, "JSON"},
           {HttpPost(JsonArrayOf("1", 500'000)), 400, "at most 32768"},
           {HttpPost(R"({"op":"cancel","key":"5"})"), 200, "cancelled"},
           {HttpPost(HttpDeduct("5", "a", "1")), 409, "cancelled"},
           {HttpPost('[' + HttpDeduct("6", "a", "1") + ",7]"), 200,
            R"("version":3}]},{"status":"invalid")"},
           {HttpPost(R"({"op":"nothing"})", kToken, "/v1/control"), 400, "set_flow"},
           {"GET /healthz?x HTTP/1.1\r\n\r\n", 200, "ok"},
           {HttpPost(HttpDeduct("7", "a", "1"), "wrong"), 401, "Bearer"}}) {
    socket.Send(request);
    const std::string head = socket.Text("\r\n\r\n");
    EXPECT_HAS(head, fmt::format("HTTP/1.1 {} ", code));
    EXPECT_HAS(socket.Text("\n"), part);
  }
  EXPECT_EQ(socket.Text(), "");
  EXPECT_EQ(BalanceOf(*daemon.Client(), "a"), 2);
}

TEST(Http, GroupsGrantsAndScalesHaveTheirPathsAndCodes) {
  const TestDaemon daemon(kAllProtocols);
  Fund(*daemon.Client(), "a", 10);
  const std::string spender = daemon.AddToken("spender", "spend");
  const auto post = [](std::string_view op, std::string_view fields,
                       std::string_view token = kToken) {
    return HttpPost(fmt::format(R"({{"op":"{}",{}}})", op, fields), token,
                    fmt::format("/v1/commands/{}", op));
  };
  const std::string hold =
      R"({"op":"hold","key":"h","legs":[{"from":"a","to":"@outside","amount":2}],"ttl_ms":600000})";
  RawSocket socket(daemon.http());
  for (
      const auto& [request, code, part] : std::vector<std::tuple<std::string, int, std::string>>{
          // No valid request nests deeper.
          {HttpPost(R"([{"op":"atomic","key":"1","commands":[)" + hold + "]}]"), 200,
           R"("replies":[{"status":"ok","seq":4,)"},
          {post("atomic", R"("key":"2","commands":[)" + hold + ']'), 409, "key_used"},
          {post(
               "atomic",
               R"("key":"3","commands":[{"op":"open","account":"b"},{"op":"deduct","account":"b","amount":1}])"),
           422, R"("step":1)"},
          {post("atomic", R"("key":"4","commands":[{"op":"cancel","key":"c"}])"), 400,
           "commands[0]"},
          {post("atomic", R"("key":"4","commands":[{"op":"credit","account":"a","amount":1}])",
                spender),
           403, "unauthorized"},
          {post("adjust", R"("key":"5","hold":"h","amounts":[4])"), 200, R"("available":6)"},
          {post("credit",
                R"("key":"6","account":"a","amount":1,"expires_at":"2001-01-01T00:00:00Z")"),
           422, "grant_expired"},
          {post("credit", R"("key":"7","account":"a","amount":1,"priority":9)"), 200,
           R"("balance":11)"},
          {post("balance", R"("account":"a","all_grants":true)"), 200,
           R"("grants":[{"key":"7","remaining":1,"held":0,"priority":9,"seq":9}])"},
          {post("balance", R"("account":"a","all_grants":true,"at_seq":2)"), 400, "all_grants"},
          {post("balance", R"("account":"b","all_grants":true)"), 404, "unknown_account"},
          {post("deduct", R"("key":"8","account":"a","amount":20,"force":true)", spender), 403,
           "unauthorized"},
          {post("deduct", R"("key":"8","account":"a","amount":20,"force":true)"), 200,
           R"("balance":-9)"},
          {post("define_asset", R"("asset":"usd","scale":2)"), 200, "ok"},
          {post("define_asset", R"("asset":"usd","scale":3)"), 409, "asset_defined"},
          {post("asset", R"("asset":"usd")"), 200, R"("scale":2)"}}) {
    socket.Send(request);
    EXPECT_HAS(socket.Text("\r\n\r\n"), fmt::format("HTTP/1.1 {} ", code)) << request;
    EXPECT_HAS(socket.Text("\n"), part);
  }
}

TEST(Http, BadInputGetsItsReasonAndMovesNothing) {
  const TestDaemon daemon(kAllProtocols);
  const std::string start =
      fmt::format("POST /v1/commands HTTP/1.1\r\nAuthorization: Bearer {}\r\n", kToken);
  const std::string chunked = start + "Transfer-Encoding: chunked\r\n\r\n";
  const std::string open = HttpPost(R"({"op":"open","account":"a"})");
  for (const auto& [bytes, code] : std::vector<std::pair<std::string, int>>{
           {"POST /v1/commands HTTP/1.1\r\nContent-Length: 900\r\n\r\n", 401},
           {start + "Content-Length: 99999999\r\n\r\n", 413},
           {chunked + "ffffff\r\n", 413},
           {chunked + "1;" + std::string(200'000, 'x'), 431},
           {start + "X: " + std::string(20'000, 'x'), 431},
           {start + "Content-Length: 2\r\nContent-Length: 3\r\n\r\n[]", 400},
           {HelloFrame(kToken), 400},
           {"GET /v1/commands HTTP/1.1\r\n\r\n", 405},
           {fmt::format("GET /healthz HTTP/1.1\r\nContent-Length: {}\r\n\r\n", open.size()), 200},
           {"GET /../LEDGER HTTP/1.1\r\n\r\n", 404}}) {
    EXPECT_HAS(Exchange(daemon.http(), bytes + open).substr(0, 20),
               fmt::format("HTTP/1.1 {} ", code));
  }
  EXPECT_TRUE(daemon.Client()->Run(Accounts{}).accounts.empty());
}

TEST(Http, ProbesAnswerGetHeadAndOptionsWithoutAToken) {
  const TestDaemon daemon(kAllProtocols);
  for (const char* path : {"/healthz", "/livez", "/readyz"}) {
    const auto answer = [&](const char* method) {
      return Exchange(daemon.http(), fmt::format("{} {} HTTP/1.0\r\n\r\n", method, path));
    };
    for (const char* method : {"GET", "HEAD", "OPTIONS"})
      EXPECT_HAS(answer(method), "HTTP/1.1 200 OK");
    EXPECT_TRUE(answer("HEAD").ends_with("\r\n\r\n"));
    EXPECT_HAS(answer("DELETE"), "HTTP/1.1 405");
    EXPECT_HAS(answer("DELETE"), "Allow: GET, HEAD, OPTIONS");
  }
  // A load balancer that was given no path must not take a standby's console for a leader.
  EXPECT_HAS(Exchange(daemon.http(), "OPTIONS / HTTP/1.0\r\n\r\n"), "HTTP/1.1 405");
}

TEST(Http, ATargetMayBeAWholeUrl) {
  const TestDaemon daemon(kAllProtocols);
  for (const auto& [target, part] : std::vector<std::pair<std::string, std::string>>{
           {"http://ledger:7413/healthz", R"({"status":"ok"})"},
           {"HTTPS://[::1]/readyz?from=http://a/b", R"({"status":"ok"})"},
           {"http://ledger", "text/html"},
           {"http://ledger?to=/healthz", "text/html"},
           {"http://ledger/nothing", "HTTP/1.1 404"},
           {"ftp://ledger/healthz", "HTTP/1.1 404"}}) {
    EXPECT_HAS(Exchange(daemon.http(), fmt::format("GET {} HTTP/1.1\r\n\r\n", target)), part);
  }
  const std::string open = R"({"op":"open","account":"a"})";
  EXPECT_HAS(Exchange(daemon.http(), HttpPost(open, "wrong", "http://ledger/v1/commands")),
             " 401 ");
  EXPECT_HAS(Exchange(daemon.http(), HttpPost(open, kToken, "http://ledger/v1/commands")), " 200 ");
}

TEST(Http, AnOpsPathRunsOnlyThatOp) {
  const TestDaemon daemon(kAllProtocols);
  Fund(*daemon.Client(), "a", 10);
  const std::string deduct = HttpDeduct("1", "a", "7");
  for (const auto& [op, body, code, part] :
       std::vector<std::tuple<std::string, std::string, int, std::string>>{
           {"balance", deduct, 400, "whose op is balance"},
           {"deduct", '[' + deduct + ']', 400, "one command"},
           {"deduct", "[]", 400, "one command"},
           {"deduct", HttpDeduct("1", "a", "1.5"), 400, "amount"},
           {"expire", deduct, 404, "no such path"},
           {"", deduct, 404, "no such path"},
           {"deduct", HttpDeduct("2", "a", "1"), 200, R"("balance":9)"},
           {"deduct", HttpDeduct("3", "a", "10"), 422, "insufficient_funds"}}) {
    const std::string response =
        Exchange(daemon.http(), HttpPost(body, kToken, "/v1/commands/" + op));
    EXPECT_HAS(response, fmt::format("HTTP/1.1 {} ", code));
    EXPECT_HAS(response, part);
  }
  EXPECT_HAS(Exchange(daemon.http(), HttpPost(deduct, "wrong", "/v1/commands/deduct")), " 401 ");
  EXPECT_EQ(BalanceOf(*daemon.Client(), "a"), 9);
}

TEST(Http, CurlGetsAllOfALongArrayInAnyWayThatItAsks) {
  const TestDaemon daemon(kAllProtocols);
  Fund(*daemon.Client(), "a", 1);
  const std::string body = JsonArrayOf(R"({"op":"statement","account":"a"})", 5000);
  for (const Words& way : std::vector<Words>{
           {}, {"--http1.0"}, {"-H", "Transfer-Encoding: chunked", "-H", "Expect: 100-continue"}}) {
    const Outcome outcome =
        RunProgram(Words{"curl", "-sSf", "--noproxy", "*", "--oauth2-bearer", kToken,
                         "--data-binary", "@-", daemon.http() + "/v1/commands"} +
                       way,
                   body);
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_EQ(boost::json::parse(outcome.output).as_array().size(), 5000U);
  }
}

}  // namespace
}  // namespace hotledger
