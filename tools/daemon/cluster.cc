#include "tools/daemon/cluster.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "engine/runtime/embedded_ledger.h"
#include "hotledger/client.h"
#include "storage/cluster/etcd_client.h"
#include "storage/cluster/etcd_versions.h"
#include "storage/files.h"
#include "storage/small_files.h"
#include "tools/common/ledger_archive.h"
#include "tools/common/location.h"
#include "tools/daemon/listeners.h"

namespace hotledger {
namespace {

// Returns the contents of the file, or an empty string if `path` is empty.
absl::StatusOr<std::string> TextOfFile(const std::string& path) {
  if (path.empty()) return "";
  ASSIGN_OR_RETURN(const std::optional<std::string> text, ReadSmallFile(path));
  if (text.value_or("").empty()) return absl::InvalidArgumentError(path + " is missing or empty");
  return *text;
}

absl::StatusOr<EtcdOptions> EtcdOptionsOf(const ClusterFlags& flags) {
  for (const auto& [names, one, other] :
       {std::tuple("--etcd and --cluster", &flags.etcd, &flags.name),
        {"--etcd-cert and --etcd-key", &flags.etcd_cert, &flags.etcd_key},
        {"--etcd-user and --etcd-password-file", &flags.etcd_user, &flags.etcd_password_file}}) {
    if (one->empty() != other->empty())
      return absl::InvalidArgumentError(fmt::format("{} go together", names));
  }
  EtcdOptions options{.user = flags.etcd_user};
  for (const absl::string_view url : absl::StrSplit(flags.etcd, ',', absl::SkipWhitespace())) {
    options.urls.emplace_back(absl::StripAsciiWhitespace(url));
  }
  ASSIGN_OR_RETURN(options.ca, TextOfFile(flags.etcd_ca));
  ASSIGN_OR_RETURN(options.certificate, TextOfFile(flags.etcd_cert));
  ASSIGN_OR_RETURN(options.key, TextOfFile(flags.etcd_key));
  if (!flags.etcd_password_file.empty()) {
    ASSIGN_OR_RETURN(options.password, FindToken(flags.etcd_password_file, "password"));
  }
  return options;
}

absl::StatusOr<std::unique_ptr<SharedLog>> LogOf(
    const ClusterFlags& flags, std::function<void()> on_auth_off = [] {}) {
  ASSIGN_OR_RETURN(EtcdOptions options, EtcdOptionsOf(flags));
  options.on_auth_off = std::move(on_auth_off);
  ASSIGN_OR_RETURN(std::unique_ptr<Etcd> etcd, NewEtcdClient(std::move(options)));
  return SharedLog::Make(std::move(etcd), flags.name);
}

// Checks the version of each member, because they differ during an upgrade. A member that is down,
// or whose release tells its version only to root, must not keep the node from starting.
absl::Status CheckEtcdMembers(const ClusterFlags& flags) {
  ASSIGN_OR_RETURN(const EtcdOptions all, EtcdOptionsOf(flags));
  for (const std::string& url : all.urls) {
    EtcdOptions one = all;
    one.urls = {url};
    ASSIGN_OR_RETURN(const std::unique_ptr<Etcd> etcd, NewEtcdClient(std::move(one)));
    const absl::StatusOr<Etcd::MemberStatus> member = etcd->Inspect();
    if (!member.ok()) {
      spdlog::warn("can't check the version of {}", std::string(member.status().message()));
      continue;
    }
    const absl::StatusOr<std::string> warning = CheckEtcdVersion(member->version);
    if (!warning.ok()) {
      return absl::FailedPreconditionError(
          fmt::format("etcd at {}: {}", url, std::string(warning.status().message())));
    }
    if (!warning->empty()) spdlog::warn("etcd at {}: {}", url, *warning);
  }
  return absl::OkStatus();
}

void WarnOfAuthOff() {
  spdlog::warn("etcd's authentication is off, so --etcd-user protects nothing until it is enabled");
}

absl::Status WithEtcdHint(const absl::Status& status) {
  if (!absl::StartsWith(status.message(), "etcd at ")) return status;
  return {status.code(), std::string(status.message()) +
                             "; check that it runs, and --etcd, --etcd-ca and --etcd-user"};
}

}  // namespace

absl::StatusOr<std::unique_ptr<ClusterNode>> ClusterNode::Open(const ServeFlags& flags,
                                                               const Address& bound,
                                                               std::optional<Address> resp) {
  std::unique_ptr<ClusterNode> node(new ClusterNode(flags));
  const ClusterFlags& cluster = flags.cluster;
  ASSIGN_OR_RETURN(const Address address,
                   cluster.advertise.empty() ? bound : ParseAddress(cluster.advertise));
  if (IsWildcard(address) || address.port == 0) {
    return absl::InvalidArgumentError(
        "pass --advertise HOST:PORT, at which clients and the other nodes reach this one");
  }
  node->address_ = address.Text();
  if (resp) {
    // If both protocols share an interface, the host of --advertise reaches both.
    if (flags.advertise_resp.empty() && (IsWildcard(*resp) || resp->host == bound.host))
      resp->host = address.host;
    node->resp_address_ = resp->Text();
  }
  ASSIGN_OR_RETURN(node->log_, LogOf(cluster, WarnOfAuthOff));
  ASSIGN_OR_RETURN(const Tuning tuning, TuningFor(flags.shards));
  RETURN_IF_ERROR(WithEtcdHint(node->log_->ReadHead().status()));  // This waits for etcd.
  RETURN_IF_ERROR(CheckEtcdMembers(cluster));
  StoreOptions options = StoreOptionsFor(flags.data, true, flags.test_clock);
  options.tiers = flags.tiers;
  ASSIGN_OR_RETURN(options.archive,
                   OpenArchiveOf(flags.data, flags.archive, ArchiveUse::kClusterNode));
  absl::StatusOr<Member> member =
      JoinWithSnapshot(flags.data, *node->log_, options, node->leader_,
                       [](const std::string& news) { spdlog::info("{}", news); });
  RETURN_IF_ERROR(WithEtcdHint(member.status()));
  ASSIGN_OR_RETURN(node->replica_,
                   Replica::Open(*std::move(member), *node->log_, tuning, cluster.log_mb << 20));
  RETURN_IF_ERROR(WithEtcdHint(node->replica_->CheckPlace()));
  return node;
}

void ClusterNode::Equip(Host& host) {
  host.shelf = {
      .load = [this]() -> absl::StatusOr<std::string> {
        ASSIGN_OR_RETURN(SharedLog::View view, log_->Read());
        return std::move(view.policy);
      },
      .replace = [this](const std::string& before,
                        const std::string& after) { return log_->ReplacePolicy(before, after); }};
  host.describe = [this] {
    const Replica::State state = replica_->state();
    return NodeState{.role = state.leading ? "leader" : "standby",
                     .address = address_,
                     .leader = state.leader,
                     .problem = state.problem,
                     .lag = state.lag,
                     .log_bytes = state.log_bytes,
                     .etcd_used_bytes = state.space.used_bytes,
                     .etcd_compaction_overdue = state.space.compaction_overdue,
                     .etcd_out_of_space = state.out_of_space,
                     .writes_refused = state.writes_refused,
                     .caught_up = state.caught_up,
                     .leader_resp = state.leader_resp,
                     .others_resp = state.others_resp};
  };
  host.hand_over = [this] { return replica_->HandOver(); };
}

void ClusterNode::Start(Service& service, std::function<void(const absl::Status&)> give_up) {
  replica_->Start(
      {.address = address_,
       .resp_address = resp_address_,
       .fetch = [this](const ClusterHead& leader, Seq from) { return leader_.Fetch(leader, from); },
       .adopt_policy = [&service](const std::string& packed) { return service.Adopt(packed); },
       .begin_term = [&service](const std::string& term) { service.AcceptStandbys(term); },
       .caught_up = [] { Print("ready\n").IgnoreError(); },
       .tell = [](const std::string& news) { spdlog::info("{}", news); },
       .warn = [](const std::string& trouble) { spdlog::warn("{}", trouble); },
       .give_up = std::move(give_up)});
}

ClusterNode::ClusterNode(const ServeFlags& flags)
    : leader_([&flags](const ClusterHead& leader) {
        return Connect(leader.address, {.token = leader.term,
                                        .tls = !flags.tls_cert.empty(),
                                        .tls_ca_file = flags.cluster.tls_ca,
                                        .timeout = std::chrono::seconds(3),
                                        .in_order = true});
      }) {}

absl::Status Dissolve(const ServeFlags& serving, bool etcd_is_lost) {
  const std::string& data = serving.data;
  const ClusterFlags& flags = serving.cluster;
  const StoreOptions options{.test_clock = serving.test_clock};
  if (!Exists(std::filesystem::path(data) / kClusterFile)) {
    return absl::InvalidArgumentError("there is no node of a cluster in " + data);
  }
  if (etcd_is_lost) {
    RETURN_IF_ERROR(AbandonCluster(data, options));
    Tell("hotledger: it may have missed the last changes to tokens and rate limits; check both\n");
  } else if (flags.etcd.empty()) {
    return absl::InvalidArgumentError("pass --etcd and --cluster, or --etcd-is-lost");
  } else {
    ASSIGN_OR_RETURN(const std::unique_ptr<SharedLog> log, LogOf(flags));
    ASSIGN_OR_RETURN(Member member, JoinCluster(data, *log, options));
    ASSIGN_OR_RETURN(const std::unique_ptr<Replica> replica,
                     Replica::Open(std::move(member), *log, {}, 0));
    RETURN_IF_ERROR(replica->Dissolve());
  }
  return Print(fmt::format("{} now stands alone\n", data));
}

}  // namespace hotledger
