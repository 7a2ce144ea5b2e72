#include <filesystem>

#include "tests/support/program.h"

namespace hotledger {
namespace {

TEST(Config, AFileGivesFlagsAndTheCommandLineWins) {
  const ScratchFolder scratch;
  const std::string file = scratch / "hotledger.toml";
  WriteFile(
      file,
      fmt::format("\xEF\xBB\xBF# A note\r\ndata = '{}'\r\nlisten = \"nowhere\"\r\n"
                  "  resp = \"127.0.0.1:0\"  # Another\r\nshards = 2\r\nallow_plaintext = false",
                  scratch / "my ledger"));
  const Daemon daemon = Daemon::Start(kProgram, {"--config", file, "--listen", "127.0.0.1:0"},
                                      kToken, scratch / "log")
                            .value();
  EXPECT_NE(daemon.resp, "");
  EXPECT_EQ(daemon.http, "");
  EXPECT_TRUE(std::filesystem::exists(scratch / "my ledger/LEDGER"));

  const TestDaemon packaged({"--config", HOTLEDGER_SOURCE_DIR "/tools/package/hotledger.toml"});
  EXPECT_TRUE(packaged.Client()->Run(Totals{}).ok());
}

TEST(Config, AMistakeIsNamedWithItsLine) {
  const ScratchFolder scratch;
  const std::string file = scratch / "hotledger.toml";
  for (const auto& [line, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"lisen = 'x'", "line 2: lisen is not a setting"},
           {"shards = 0", "line 2: --shards"},
           {"resp = 127.0.0.1:0", "line 2: "},
           {"[serve]\nshards = 1", "line 2: serve is a [section]"},
           {"tls-cert = ''", "line 2: tls-cert is empty"},
           {"data = true", "line 2: data can't take"},
           {"data = '~/x'", "starts with ~"},
           {"resp = '0.0.0.0:0'\nallow-plaintext = false", "--allow-plaintext"}}) {
    WriteFile(file, "listen = '127.0.0.1:0'\n" + line);
    const Outcome outcome = Hotledger({"serve", "--config", file, "--data", scratch / "ledger"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_HAS(outcome.errors, complaint);
  }
  EXPECT_EQ(
      Hotledger({"serve", "--config", scratch / "missing", "--data", scratch / "ledger"}).status,
      2);
}

}  // namespace
}  // namespace hotledger
