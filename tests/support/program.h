// Runs the built programs as a user would.

#ifndef TESTS_SUPPORT_PROGRAM_H_
#define TESTS_SUPPORT_PROGRAM_H_

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "bench/child_process.h"
#include "hotledger/client.h"
#include "tests/support/raw_requests.h"
#include "tests/support/testing.h"

namespace hotledger {

inline const std::string kProgram = HOTLEDGER_BIN_DIR "/hotledger";

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

struct Outcome {
  int status;
  std::string output;
  std::string errors;
};

inline Outcome RunProgram(const Words& words, const std::string& input = "",
                          const std::string& token = kToken) {
  std::signal(SIGPIPE, SIG_IGN);
  const ScratchFolder scratch;
  // A developer's own HOTLEDGER_SERVER must never receive a test's commands.
  ChildProcess child(words, {"HOTLEDGER_TOKEN=" + token, "HOTLEDGER_SERVER="}, scratch / "errors");
  std::jthread feeder([&] {
    child.Write(input);
    child.CloseInput();
  });
  std::string output = child.ReadAll();
  feeder.join();
  const int status = child.Wait();
  return {status, std::move(output), ReadFile(scratch / "errors")};
}

inline Outcome Hotledger(const Words& words, const std::string& input = "") {
  return RunProgram(Words{kProgram} + words, input);
}

inline int64_t PeakMegabytes(pid_t pid) {
  const std::string status = ReadFile("/proc/" + std::to_string(pid) + "/status");
  return std::stoll(status.substr(status.find("VmHWM:") + 6)) / 1024;
}

// Sanitizers keep memory of their own.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr int64_t kMemoryFactor = 10;
#else
inline constexpr int64_t kMemoryFactor = 1;
#endif

inline const Words kAllProtocols = {"--resp", "127.0.0.1:0", "--http", "127.0.0.1:0"};

inline std::string PortOf(const std::string& address) {
  return address.substr(address.rfind(':') + 1);
}

// An address that no other test uses, so that a port on it stays free while its server is down.
inline std::string OwnLoopbackAddress() {
  return fmt::format("127.{}.{}.{}", 1 + (getpid() >> 16), getpid() >> 8 & 255, getpid() & 255);
}

// One that is its own authority, for `names` such as "IP:127.0.0.1".
struct Certificate {
  explicit Certificate(const std::string& names = "IP:127.0.0.1") { Renew(names); }

  void Renew(const std::string& names) const {
    const Outcome made =
        RunProgram({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                    "subjectAltName=" + names, "-out", file, "-keyout", key});
    EXPECT_EQ(made.status, 0) << made.errors;
  }
  Words serving() const { return {"--tls-cert", file, "--tls-key", key}; }

  ScratchFolder scratch;
  std::string file = scratch / "cert.pem";
  std::string key = scratch / "key.pem";
};

// A daemon that can be killed, and started again on the same port.
class TestDaemon {
 public:
  explicit TestDaemon(Words flags = {}, Words environment = {})
      : flags_(std::move(flags)), environment_(std::move(environment)) {
    Start();
  }

  void Start() {
    const Words place = {"--data", data(), "--listen",
                         daemon_.address.empty() ? "127.0.0.1:0" : daemon_.address};
    daemon_ =
        Daemon::Start(kProgram, place + flags_, kToken, scratch_ / "log", environment_).value();
  }
  int Stop(int signal) const { return daemon_.process->Stop(signal); }

  int Wait() const { return daemon_.process->Wait(); }

  void Pause() const { daemon_.process->Pause(); }
  pid_t pid() const { return daemon_.process->pid(); }
  std::string data() const { return scratch_ / "ledger"; }
  std::string log() const { return ReadFile(scratch_ / "log"); }
  const std::string& address() const { return daemon_.address; }
  const std::string& resp() const { return daemon_.resp; }
  const std::string& http() const { return daemon_.http; }
  Words location() const { return {"--server", address()}; }

  // Runs `hotledger WORDS --server ADDRESS`, which must succeed, and gives its output.
  std::string Tell(const Words& words) const {
    const Outcome outcome = Hotledger(words + location());
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    return outcome.output;
  }

  std::string AddToken(const std::string& name, const std::string& role,
                       const Words& flags = {}) const {
    const std::string line = Tell(Words{"token", "add", name, "--role", role} + flags);
    return line.substr(0, line.find('\n'));
  }

  std::unique_ptr<Ledger> Client(
      std::chrono::milliseconds timeout = std::chrono::seconds(60)) const {
    return Connect(address(), {.token = kToken, .timeout = timeout}).value();
  }

 private:
  ScratchFolder scratch_;
  Words flags_;
  Words environment_;
  Daemon daemon_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_PROGRAM_H_
