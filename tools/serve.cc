#include "tools/serve.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>
#include <system_error>

#include "net/binary_session.h"
#include "net/server.h"
#include "storage/open_ledger.h"
#include "tools/where.h"

namespace hotledger {
namespace {

// The token in DIR/admin.token, which is made if it is missing.
absl::StatusOr<std::string> OwnToken(const std::filesystem::path& folder) {
  const std::string path = folder / "admin.token";
  if (access(path.c_str(), F_OK) != 0) {
    std::random_device random;
    std::string text;
    for (int word = 0; word < 8; ++word) text += fmt::format("{:08x}", random());
    text += '\n';
    const std::string unfinished = path + ".new";
    const int file = open(unfinished.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0 || write(file, text.data(), text.size()) != std::ssize(text) || fsync(file) != 0 ||
        close(file) != 0 || rename(unfinished.c_str(), path.c_str()) != 0) {
      return absl::UnavailableError(
          fmt::format("can't write {}: {}", path, std::generic_category().message(errno)));
    }
  }
  spdlog::info("clients need the token in {0}: pass --token-file {0}, or set HOTLEDGER_TOKEN to it",
               path);
  return FindToken(path);
}

void RaiseOpenFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

absl::Status Serve(const ServeFlags& flags) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("hotledger"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
  ASSIGN_OR_RETURN(const Address address, ParseAddress(flags.listen));
  ASSIGN_OR_RETURN(std::string token, FindToken(flags.token_file));
  RaiseOpenFileLimit();

  // Blocked before any thread starts, so that only sigwait sees them.
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGTERM);
  sigaddset(&stops, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);

  absl::Status failure;
  {
    ASSIGN_OR_RETURN(const std::unique_ptr<Pipeline> pipeline,
                     OpenPipeline(flags.data, flags.shards, StoreOptionsFor(flags.data, true)));
    if (token.empty()) {
      ASSIGN_OR_RETURN(token, OwnToken(flags.data));
    }
    pipeline->OnFailure([&](const absl::Status& status) {
      failure = status;
      kill(getpid(), SIGTERM);
    });
    Server server(*pipeline, {});
    ASSIGN_OR_RETURN(const std::string bound, server.Listen(address, [&] {
      return std::make_unique<BinarySession>(token);
    }));
    RETURN_IF_ERROR(Print(fmt::format("listening binary {}\nready\n", bound)));
    spdlog::info("serving {} on {}", flags.data, bound);

    int signal = 0;
    sigwait(&stops, &signal);
    spdlog::info("stopping, once what is in flight is answered");
  }
  return failure;
}

}  // namespace hotledger
