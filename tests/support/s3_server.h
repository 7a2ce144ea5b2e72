// A real S3 server on loopback, and the AWS variables that lead to it.

#ifndef TESTS_SUPPORT_S3_SERVER_H_
#define TESTS_SUPPORT_S3_SERVER_H_

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/program.h"
#include "tools/common/archive.h"

namespace hotledger {

inline constexpr const char* kS3KeyId = "HOTLEDGERTEST";
inline constexpr const char* kS3Secret = "s3cret/k3y+0f:the-tests";

// Where tools/check installs SeaweedFS.
inline const std::string kWeed = HOTLEDGER_SOURCE_DIR "/.cache/seaweedfs/bin/weed";
inline constexpr const char* kNoS3 =
    "SeaweedFS is missing; tools/check installs it with micromamba";
inline bool HasS3Server() { return std::filesystem::exists(kWeed); }

// Sets every variable that is read, so that a developer's own account or proxy is never used.
inline Words AwsVariables(const std::string& endpoint) {
  return {"AWS_ENDPOINT_URL=" + endpoint,
          "AWS_ENDPOINT_URL_S3=",
          "AWS_REGION=",
          "AWS_DEFAULT_REGION=",
          std::string("AWS_ACCESS_KEY_ID=") + kS3KeyId,
          std::string("AWS_SECRET_ACCESS_KEY=") + kS3Secret,
          "AWS_SESSION_TOKEN=",
          "AWS_CA_BUNDLE=",
          "no_proxy=*"};
}

// Changes this process's environment, which its children inherit, for a scope. No other thread may
// run while it is made or destroyed. If a name repeats, the last value wins.
// NOLINTBEGIN(concurrency-mt-unsafe)
class ScopedVariables {
 public:
  explicit ScopedVariables(const Words& settings) {
    for (const std::string& setting : settings) {
      const std::string name = setting.substr(0, setting.find('='));
      const char* before = std::getenv(name.c_str());
      saved_.emplace_back(name,
                          before != nullptr ? std::optional<std::string>(before) : std::nullopt);
      setenv(name.c_str(), setting.substr(name.size() + 1).c_str(), 1);
    }
  }
  ScopedVariables(const ScopedVariables&) = delete;
  ScopedVariables& operator=(const ScopedVariables&) = delete;
  ~ScopedVariables() {
    for (; !saved_.empty(); saved_.pop_back()) {
      const auto& [name, value] = saved_.back();
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

 private:
  std::vector<std::pair<std::string, std::optional<std::string>>> saved_;
};
// NOLINTEND(concurrency-mt-unsafe)

// SeaweedFS with one empty bucket, "ledgers". It checks signatures. While it lives, the environment
// holds its address and credentials.
class S3Server {
 public:
  S3Server() {
    WriteFile(scratch_ / "users.json",
              fmt::format(R"({{"identities": [{{"name": "test", "actions": ["Admin"],
                              "credentials": [{{"accessKey": "{}", "secretKey": "{}"}}]}}]}})",
                          kS3KeyId, kS3Secret));
    Words words = {kWeed,
                   "-logtostderr",
                   "server",
                   "-dir=" + scratch_ / "",
                   "-ip=" + host_,
                   "-master.peers=none",
                   "-master.telemetry=false",
                   "-volume.minFreeSpace=0",
                   "-filer.localSocket=" + scratch_ / "filer.sock",
                   "-s3",
                   "-s3.config=" + scratch_ / "users.json",
                   "-s3.localSocket=" + scratch_ / "s3.sock",
                   "-s3.cert.file=" + certificate_.file,
                   "-s3.key.file=" + certificate_.key,
                   "-s3.port.iceberg=0",
                   fmt::format("-s3.port={}", port_),
                   fmt::format("-s3.port.https={}", tls_port_)};
    for (const char* flag : {"master.port", "master.port.grpc", "volume.port", "volume.port.grpc",
                             "filer.port", "filer.port.grpc", "s3.port.grpc"}) {
      words.push_back(fmt::format("-{}={}", flag, NewPort()));
    }
    process_ = std::make_unique<ChildProcess>(words, Words{"NO_PROXY=*"}, scratch_ / "log");

    const std::shared_ptr<ObjectStore> probe = OpenObjects(Url("probe"), false).value();
    EXPECT_TRUE(Eventually([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      RunProgram({"curl", "-sX", "PUT", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user",
                  fmt::format("{}:{}", kS3KeyId, kS3Secret), "http://" + address() + "/ledgers"});
      // Version 4.18 takes one write at once, and the next only when it has run for 15 s.
      return probe->Put("first", "x").ok() && probe->Put("second", "x").ok();
    })) << ReadFile(scratch_ / "log");
  }

  // SeaweedFS leaves behind sockets, whose place no flag sets.
  ~S3Server() {
    process_ = nullptr;
    for (const char* part : {"master", "volume", "filer", "s3"}) {
      for (const int port : ports_) {
        unlink(fmt::format("/tmp/seaweedfs-{}-grpc-{}.sock", part, port).c_str());
      }
    }
  }

  static std::string Url(const std::string& prefix) { return "s3://ledgers/" + prefix; }
  std::string address() const { return fmt::format("{}:{}", host_, port_); }
  std::string tls_endpoint() const { return fmt::format("https://{}:{}", host_, tls_port_); }
  const std::string& ca_file() const { return certificate_.file; }

  // While it is paused, it accepts connections and answers nothing.
  void Pause() const { process_->Pause(); }
  void Resume() const { kill(process_->pid(), SIGCONT); }

  // Whether a client has sent something that the server has not read.
  bool HasUnreadRequest() const {
    std::istringstream queues(
        RunProgram({"ss", "-Htn", "state", "established", "src", address()}).output);
    for (std::string line; std::getline(queues, line);) {
      if (std::stoll(line) > 0) return true;
    }
    return false;
  }

 private:
  int NewPort() {
    while (true) {
      if (const auto [port, is_new] = ports_.insert(FreePort()); is_new) return *port;
    }
  }

  std::string host_ = OwnLoopbackAddress();
  std::set<int> ports_;
  int port_ = NewPort();
  int tls_port_ = NewPort();
  Certificate certificate_{"IP:" + host_};
  ScopedVariables variables_{AwsVariables("http://" + address())};
  ScratchFolder scratch_;
  std::unique_ptr<ChildProcess> process_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_S3_SERVER_H_
