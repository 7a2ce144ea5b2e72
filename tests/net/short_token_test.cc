#include <filesystem>

#include "net/server/access/access.h"
#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

TEST(ShortToken, TheDaemonDoesNotStartWithOne) {
  const ScratchFolder scratch;
  const std::string data = scratch / "ledger";
  const std::string too_short(15, 'z');
  const auto refusal = [&](const Words& flags, const std::string& token) {
    const ScratchFolder logs;
    EXPECT_FALSE(Daemon::Start(kProgram, Words{"--data", data, "--listen", "127.0.0.1:0"} + flags,
                               token, logs / "log")
                     .ok());
    std::string log = ReadFile(logs / "log");
    EXPECT_EQ(log.find(too_short), std::string::npos);
    return log;
  };
  EXPECT_HAS(refusal({}, too_short), "HOTLEDGER_TOKEN is shorter than 16 bytes");
  WriteFile(scratch / "token", too_short + "\r\n");
  EXPECT_HAS(refusal({"--token-file", scratch / "token"}, kToken), "/token is shorter than 16");
  EXPECT_FALSE(std::filesystem::exists(data));

  EXPECT_TRUE(Daemon::Start(kProgram, {"--data", data, "--listen", "127.0.0.1:0"}, too_short + 'z',
                            scratch / "log")
                  .ok());
  WriteFile(data + "/admin.token", too_short);
  EXPECT_HAS(refusal({}, ""), "admin.token is shorter than 16");
}

// The daemon sees only the hash of an added token, so it can refuse one only when it is used.
TEST(ShortToken, OneThatWasAddedByItsHashDoesNotAuthenticate) {
  const TestDaemon daemon(kAllProtocols);
  for (const size_t size : {15U, 16U}) {
    const std::string token(size, 'z');
    const std::string add =
        fmt::format(R"({{"op":"add_token","name":"t{}","role":"admin","sha256":"{}"}})", size,
                    TokenHash(token));
    ASSERT_TRUE(
        Exchange(daemon.http(), HttpPost(add, kToken, "/v1/control")).starts_with("HTTP/1.1 200"));
    const bool accepted = size == 16;
    EXPECT_EQ(Connect(daemon.address(), {.token = token}).ok(), accepted);
    EXPECT_EQ(Exchange(daemon.resp(), RespOf({"AUTH", token})) == "+OK\r\n", accepted);
    EXPECT_HAS(Exchange(daemon.http(), HttpPost(R"({"op":"totals"})", token)),
               accepted ? "HTTP/1.1 200" : "HTTP/1.1 401");
  }
}

}  // namespace
}  // namespace hotledger
