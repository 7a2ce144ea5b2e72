#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <filesystem>

#include "tests/support/program.h"
#include "tests/support/raw_socket.h"
#include "tools/webhook/signer.h"

namespace hotledger {
namespace {

const std::string kWebhookSecret = "whsec_" + std::string(32, 'A');

class Webhook : public testing::Test {
 protected:
  struct Post {
    std::string Header(const std::string& name) const {
      const size_t start = head.find(name + ": ") + name.size() + 2;
      return head.substr(start, head.find('\r', start) - start);
    }
    Seq seq() const { return boost::json::parse(body).at("data").at("seq").as_int64(); }

    std::string head;
    std::string body;
  };

  Webhook() { WriteFile(scratch / "secret", kWebhookSecret + '\n'); }

  Words Arguments(const Words& flags, const std::string& url = "") const {
    return Words{kProgram,
                 "webhook",
                 url.empty() ? "http://" + address + "/hook" : url,
                 "--position",
                 scratch / "position",
                 "--secret-file",
                 scratch / "secret"} +
           daemon.location() + flags;
  }

  // Returns once the webhook has its position.
  std::unique_ptr<ChildProcess> Start(const Words& flags = {}, const std::string& url = "") const {
    std::filesystem::remove(scratch / "log");
    auto child = std::make_unique<ChildProcess>(
        Arguments(flags, url), Words{std::string("HOTLEDGER_TOKEN=") + kToken}, scratch / "log");
    EXPECT_TRUE(Eventually([&] { return !ReadFile(scratch / "log").empty(); }));
    return child;
  }

  // Takes one request. With an empty `status`, it leaves that unanswered.
  Post Take(std::string_view status = "204 No Content") {
    connection = listener.Accept();
    Post post{connection->Text("\r\n\r\n"), connection->Text(R"("}})")};
    if (!status.empty())
      connection->Send(
          fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", status));
    return post;
  }

  void OpenAccounts(const Words& names) const {
    for (const std::string& name : names) ledger->Run(Open{name});
  }

  ScratchFolder scratch;
  TestDaemon daemon{kAllProtocols};
  std::unique_ptr<Ledger> ledger = daemon.Client();
  std::string address;
  RawSocket listener{/*listens=*/true, address};
  std::unique_ptr<RawSocket> connection;
};

TEST_F(Webhook, ItSignsWithEachSecretAsOpenSslDoes) {
  WriteFile(scratch / "secret",
            "\xEF\xBB\xBF" + kWebhookSecret + "\r\nwhsec_" + std::string(32, '/'));
  const Words headers = WebhookSigner::Load(scratch / "secret").value().Headers("msg_1", 17, "{}");
  std::string signatures = "webhook-signature:";
  for (const char digit : {'0', 'f'}) {
    const std::string mac = RunProgram({"openssl", "dgst", "-sha256", "-binary", "-mac", "HMAC",
                                        "-macopt", "hexkey:" + std::string(48, digit)},
                                       "msg_1.17.{}")
                                .output;
    signatures += " v1," + RunProgram({"openssl", "base64", "-A"}, mac).output;
  }
  EXPECT_EQ(headers, (Words{"webhook-id: msg_1", "webhook-timestamp: 17", signatures}));
}

TEST_F(Webhook, AFailedEntryIsSentAgainBeforeAnyLaterOne) {
  OpenAccounts({"user:old"});
  const auto webhook = Start({"--prefix", "user:"});
  OpenAccounts({"user:a", "other", "user:b", "user:c"});
  const Post first = Take("500 Oops");
  EXPECT_TRUE(first.body.starts_with(R"({"type":"open.ok","timestamp":")")) << first.body;
  const std::string lines = daemon.Tell({"feed", "--after", "1"});
  EXPECT_HAS(first.body, R"("data":)" + lines.substr(0, lines.find('\n')));
  EXPECT_EQ(Take("302 Found\r\nLocation: /moved\r\nRetry-After: 1").body, first.body);
  const auto asked = std::chrono::steady_clock::now();
  const Post third = Take();
  EXPECT_GE(std::chrono::steady_clock::now() - asked, std::chrono::milliseconds(900));
  EXPECT_HAS(third.head, "POST /hook ");
  EXPECT_EQ(third.Header("webhook-id"), first.Header("webhook-id"));
  EXPECT_NE(third.Header("webhook-signature"), first.Header("webhook-signature"));
  EXPECT_EQ(Take("410 Gone").seq(), 4);
  EXPECT_EQ(webhook->Wait(), 1);

  const auto skipping = Start({"--prefix", "user:", "--skip", "4", "--once"});
  EXPECT_EQ(Take().seq(), 5);
  EXPECT_EQ(skipping->Wait(), 0);
}

TEST_F(Webhook, ItsPositionSurvivesAKillAndARestartOfTheDaemon) {
  OpenAccounts({"a", "b", "c"});
  auto webhook = Start({"--after", "1"});
  EXPECT_HAS(RunProgram(Arguments({})).errors, "another webhook");
  EXPECT_EQ(Take().seq(), 2);
  const Post unanswered = Take("");
  webhook->Stop(SIGKILL);
  webhook = Start({"--after", "0"});
  EXPECT_EQ(Take().Header("webhook-id"), unanswered.Header("webhook-id"));
  daemon.Stop(SIGKILL);
  daemon.Start();
  OpenAccounts({"d"});
  EXPECT_EQ(Take().seq(), 4);
  EXPECT_TRUE(Eventually(
      [&] { return ReadFile(scratch / "position").find(R"("seq":4)") != std::string::npos; }));
  EXPECT_EQ(webhook->Stop(SIGTERM), 0);

  daemon.Tell({"backup", scratch / "backup"});
  daemon.Stop(SIGTERM);
  std::filesystem::remove_all(daemon.data());
  ASSERT_EQ(Hotledger({"restore", scratch / "backup", "--data", daemon.data()}).status, 0);
  daemon.Start();
  const Outcome restored = RunProgram(Arguments({}));
  EXPECT_EQ(restored.status, 1);
  EXPECT_HAS(restored.errors, "another history");
}

TEST_F(Webhook, BadInputSaysWhyAndSavesNothing) {
  const auto refuses = [&](const Words& words, std::string_view why) {
    const Outcome outcome = RunProgram(words + Words{"--once"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_HAS(outcome.errors, why);
    EXPECT_EQ(outcome.errors.find("hunter2"), std::string::npos);
  };
  // The ledger is empty, so nothing would be sent even if a check failed.
  refuses(Arguments({}, "http://shop.invalid/hunter2"), "--allow-plaintext");
  refuses(Arguments({}, "ftp://" + address), "must be a URL");
  refuses(Arguments({"--after", "1"}), "the last entry is 0");
  refuses(Arguments({"--tag", "=x"}), "tags");
  EXPECT_FALSE(std::filesystem::exists(scratch / "position"));
  for (const char* text : {"", "my notes", R"({"seq":3})"}) {
    WriteFile(scratch / "position", text);
    refuses(Arguments({}), "is not a position");
    EXPECT_EQ(ReadFile(scratch / "position"), text);
  }
  for (const char* secret :
       {"", "hunter2", "whsec_hunter2", "whsec_hunter2!hunter2!hunter2!hunter2!hunter2!"}) {
    WriteFile(scratch / "secret", secret);
    refuses(Arguments({}), "must hold a secret");
  }
}

TEST_F(Webhook, ItTrustsOnlyASoundCertificate) {
  const Certificate certificate;
  const TestDaemon receiver(kAllProtocols + certificate.serving());
  OpenAccounts({"a"});
  const auto logs = [&](const Words& flags, std::string_view text) {
    const auto webhook =
        Start(Words{"--after", "0"} + flags, "https://" + receiver.http() + "/hook");
    return Eventually([&] { return ReadFile(scratch / "log").find(text) != std::string::npos; });
  };
  EXPECT_TRUE(logs({}, "certificate"));
  EXPECT_TRUE(logs({"--receiver-ca", certificate.file}, "answered 404"));
}

TEST_F(Webhook, TheManualsRecipeTopsUpOnceAndSendsMail) {
  const std::string manual = ReadFile(HOTLEDGER_SOURCE_DIR "/docs/webhooks.md");
  const size_t start = manual.find("```python\n") + 10;
  WriteFile(scratch / "receiver.py", manual.substr(start, manual.find("```", start) - start));
  const std::string port = std::to_string(FreePort());
  ChildProcess receiver(
      {"python3", scratch / "receiver.py"},
      {"HOTLEDGER_WEBHOOK_SECRET=" + kWebhookSecret, "PORT=" + port, "no_proxy=*",
       "LEDGER_URL=http://" + daemon.http(), "SMTP_SERVER=" + address,
       "TOP_UP_TOKEN=" + daemon.AddToken("top-ups", "admin", {"--ops", "credit", "--to", "user:"})},
      scratch / "receiver.log");
  ASSERT_EQ(receiver.ReadLine(), "ready") << ReadFile(scratch / "receiver.log");
  WriteFile(scratch / "token",
            daemon.AddToken("low-alerts", "read", {"--ops", "feed", "--accounts", "user:"}));
  for (const std::string name : {"user:ann", "user:bo"}) {
    Fund(*ledger, name, 150);
    ledger->Run(Configure{.key = "alert-" + name, .account = name, .alert_below = 100});
    ledger->Run(Deduct{"first-" + name, name, 60});
    ledger->Run(Deduct{"second-" + name, name, 10});
  }
  const Words flags = {"--low", "--after", "0", "--once", "--token-file", scratch / "token"};
  for (int delivery = 0; delivery < 2; ++delivery) {
    std::filesystem::remove(scratch / "position");
    const auto webhook = Start(flags, "http://127.0.0.1:" + port);
    const std::unique_ptr<RawSocket> smtp = listener.Accept();
    smtp->Send(
        "220 hello\r\n250 ehlo\r\n250 from\r\n250 to\r\n354 data\r\n250 queued\r\n221 bye\r\n");
    const std::string mail = smtp->Text();
    EXPECT_HAS(mail, "To: bo@example.com");
    EXPECT_HAS(mail, "You have 90 credits left");
    EXPECT_EQ(webhook->Wait(), 0);
    EXPECT_EQ(BalanceOf(*ledger, "user:ann"), 1080);
  }
  WriteFile(scratch / "secret", "whsec_" + std::string(32, 'B'));
  std::filesystem::remove(scratch / "position");
  const auto wrongly_signed = Start(flags, "http://127.0.0.1:" + port);
  EXPECT_TRUE(Eventually(
      [&] { return ReadFile(scratch / "log").find("answered 401") != std::string::npos; }));
}

}  // namespace
}  // namespace hotledger
