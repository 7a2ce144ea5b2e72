// Runs the built programs as a user would.

#ifndef TESTS_SUPPORT_PROGRAM_H_
#define TESTS_SUPPORT_PROGRAM_H_

#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "bench/child_process.h"
#include "hotledger/client.h"
#include "tests/support/testing.h"

namespace hotledger {

inline const std::string kProgram = HOTLEDGER_BIN_DIR "/hotledger";
inline constexpr const char* kToken = "a-token-for-tests";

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
  ChildProcess child(words, {"HOTLEDGER_TOKEN=" + token}, scratch / "errors");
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

// A daemon that can be killed, and started again on the same port.
class TestDaemon {
 public:
  explicit TestDaemon(Words flags = {}) : flags_(std::move(flags)) { Start(); }

  void Start() {
    const Words place = {"--data", data(), "--listen",
                         daemon_.address.empty() ? "127.0.0.1:0" : daemon_.address};
    daemon_ = Daemon::Start(kProgram, place + flags_, kToken, scratch_ / "log").value();
  }
  int Stop(int signal) const { return daemon_.process->Stop(signal); }

  pid_t pid() const { return daemon_.process->pid(); }
  std::string data() const { return scratch_ / "ledger"; }
  std::string log() const { return ReadFile(scratch_ / "log"); }
  const std::string& address() const { return daemon_.address; }
  Words where() const { return {"--server", address()}; }

  std::unique_ptr<Ledger> Client(
      std::chrono::milliseconds timeout = std::chrono::seconds(60)) const {
    return Connect(address(), {.token = kToken, .timeout = timeout}).value();
  }

 private:
  ScratchFolder scratch_;
  Words flags_;
  Daemon daemon_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_PROGRAM_H_
