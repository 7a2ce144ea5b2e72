#include "tools/daemon/serve.h"

#include <fmt/core.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "engine/base/mutex.h"
#include "engine/json/json_writer.h"
#include "net/server/service.h"
#include "storage/open_ledger.h"
#include "storage/small_files.h"
#include "tools/common/ledger_archive.h"
#include "tools/common/location.h"
#include "tools/daemon/archive_watch.h"
#include "tools/daemon/clock_watch.h"
#include "tools/daemon/cluster.h"
#include "tools/daemon/folder_watch.h"
#include "tools/daemon/listeners.h"

namespace hotledger {
namespace {

// As FindToken, but it refuses a token that is short enough to guess.
absl::StatusOr<std::string> FindStartupToken(const std::string& file) {
  ASSIGN_OR_RETURN(std::string token, FindToken(file));
  if (token.empty() || token.size() >= kMinTokenBytes) return token;
  return absl::InvalidArgumentError(
      fmt::format("the token in {} is shorter than {} bytes, so it could be guessed; make one with "
                  "`openssl rand -hex 32`",
                  file.empty() ? "HOTLEDGER_TOKEN" : file, kMinTokenBytes));
}

// Returns the token in DIR/admin.token, after creating that file if it is missing.
absl::StatusOr<std::string> OwnToken(const std::filesystem::path& folder) {
  const std::string path = folder / "admin.token";
  if (access(path.c_str(), F_OK) != 0) RETURN_IF_ERROR(ReplaceSmallFile(path, NewToken() + '\n'));
  spdlog::info("clients need the token in {0}: pass --token-file {0}, or set HOTLEDGER_TOKEN to it",
               WithReadablePaths(path));
  absl::StatusOr<std::string> token = FindStartupToken(path);
  if (token.ok()) return token;
  return absl::Status(token.status().code(),
                      WithReadablePaths(std::string(token.status().message())));
}

PolicyShelf FileShelf(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kPolicyFile;
  ReservePolicySpace(folder);
  return {.load = [path]() -> absl::StatusOr<std::string> {
            ASSIGN_OR_RETURN(const std::optional<std::string> bytes, ReadSmallFile(path));
            // An empty file is damaged, and must not be taken for a missing one.
            return bytes == "" ? "\n" : bytes.value_or("");
          },
          .replace = [folder, path](const std::string& /*before*/,
                                    const std::string& after) -> absl::StatusOr<bool> {
            const absl::Status status = ReplacePolicyFile(folder, after);
            if (status.ok()) return true;
            // Only a failure after the file was renamed into place leaves the outcome in doubt.
            if (ReadSmallFile(path).value_or(after) == after) return status;
            return absl::ResourceExhaustedError(status.message());
          }};
}

DiskUse DiskUseOf(const std::filesystem::path& folder) {
  std::error_code error;
  const uintmax_t free = std::filesystem::space(folder, error).available;
  return {FolderBytes(folder), error ? 0 : static_cast<int64_t>(free)};
}

void RaiseOpenFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

// Call it before any thread starts, so that only sigtimedwait sees them.
sigset_t BlockSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// `give_up` is called on a fatal error. It must send SIGTERM to this process.
absl::Status ServeUntilSignal(const ServeFlags& flags, std::string token,
                              const std::function<void(const absl::Status&)>& give_up) {
  const sigset_t signals = BlockSignals();
  ASSIGN_OR_RETURN(const std::unique_ptr<Listeners> listeners, Listeners::Bind(flags));
  std::shared_ptr<const Folder> folder;
  Host host{.measure_disk = [&] { return DiskUseOf(folder->path()); }};
  std::unique_ptr<Pipeline> alone;
  std::unique_ptr<ClusterNode> node;
  if (flags.cluster.etcd.empty() && flags.cluster.name.empty()) {
    StoreOptions options = StoreOptionsFor(flags.data, true, flags.test_clock);
    options.tiers = flags.tiers;
    ASSIGN_OR_RETURN(options.archive,
                     OpenArchiveOf(flags.data, flags.archive, ArchiveUse::kMayCreateLedger));
    options.on_lock = [&](const std::shared_ptr<const Folder>& locked) {
      folder = locked;
      return absl::OkStatus();
    };
    ASSIGN_OR_RETURN(alone, OpenPipeline(flags.data, flags.shards, options));
    host.shelf = FileShelf(folder->path());
  } else {
    ASSIGN_OR_RETURN(
        node, ClusterNode::Open(flags, listeners->binary_address(), listeners->resp_address()));
    folder = node->folder();
    node->Equip(host);
  }
  NoteArchive(flags.data, flags.archive);
  Pipeline& pipeline = node != nullptr ? node->pipeline() : *alone;
  pipeline.OnFailure(give_up);
  if (const EngineGauges gauges = pipeline.gauges(); gauges.test_clock) {
    spdlog::warn(
        "this ledger has a test clock: its time is {}, and only `hotledger advance-clock` moves it",
        TimeText(gauges.time));
  }
  pipeline.BusyPoll(std::chrono::microseconds(flags.busy_poll_us));

  ASSIGN_OR_RETURN(host.startup_token, token.empty() ? OwnToken(folder->path()) : std::move(token));
  ASSIGN_OR_RETURN(const std::unique_ptr<Service> service,
                   Service::Start(pipeline, std::move(host)));
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, listeners->Open(*service));
  if (node != nullptr) {
    node->Start(*service, give_up);
  } else {
    RETURN_IF_ERROR(Print("ready\n"));
  }

  FolderWatch watch(*folder, /*in_cluster=*/node != nullptr);
  ClockWatch clock_watch(folder->path());
  ArchiveWatch archive_watch;
  const timespec interval{0, std::chrono::nanoseconds(FolderWatch::kInterval).count()};
  absl::Status status;
  for (bool signalled = false; !signalled && status.ok();) {
    const int signal = sigtimedwait(&signals, nullptr, &interval);
    if (signal == SIGHUP) listeners->RenewTls(*server);
    signalled = signal == SIGTERM || signal == SIGINT;
    const EngineGauges gauges = pipeline.gauges();
    status = watch.Check(gauges.size);
    if (status.ok()) clock_watch.Check(gauges);
    archive_watch.Check(gauges);
  }
  spdlog::info("stopping, once what is in flight is answered");
  if (status.ok()) service->StoreAtStop();
  if (node != nullptr) node->Stop();
  return status;
}

}  // namespace

absl::Status Serve(const ServeFlags& flags) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("hotledger"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
  if (flags.data.empty()) return absl::InvalidArgumentError("--data is required");
  if (flags.cluster.etcd.empty() && !(flags.cluster.tls_ca + flags.cluster.advertise).empty()) {
    return absl::InvalidArgumentError("--tls-ca and --advertise are for the nodes of a cluster");
  }
  ASSIGN_OR_RETURN(const std::string token, FindStartupToken(flags.token_file));
  RaiseOpenFileLimit();

  Mutex mutex;  // Guards `failure`.
  absl::Status failure;
  while (true) {
    RETURN_IF_ERROR(ServeUntilSignal(flags, token, [&](const absl::Status& status) {
      const MutexLock lock(mutex);
      failure.Update(status);
      kill(getpid(), SIGTERM);
    }));
    if (!IsNeedsSnapshot(failure)) return failure;
    spdlog::warn("{}", std::string(std::exchange(failure, {}).message()));
  }
}

}  // namespace hotledger
