#include "bench/local_cluster.h"

#include <fmt/ranges.h>
#include <utility>

namespace hotledger {

std::vector<std::string> EtcdMemberCommand(size_t member, const std::string& folder,
                                           const std::vector<std::string>& client_urls,
                                           const std::vector<std::string>& peer_urls) {
  std::vector<std::string> peers;
  peers.reserve(peer_urls.size());
  for (const std::string& url : peer_urls)
    peers.push_back(fmt::format("m{}={}", peers.size(), url));
  return {"etcd",
          fmt::format("--name=m{}", member),
          "--data-dir=" + folder,
          fmt::format("--listen-client-urls={}", fmt::join(client_urls, ",")),
          "--advertise-client-urls=" + client_urls.front(),
          "--listen-peer-urls=" + peer_urls[member],
          "--initial-advertise-peer-urls=" + peer_urls[member],
          fmt::format("--initial-cluster={}", fmt::join(peers, ",")),
          "--pre-vote"};
}

absl::StatusOr<LocalCluster> LocalCluster::Start(const ScratchFolder& scratch,
                                                 const std::vector<std::string>& flags,
                                                 const std::string& token) {
  constexpr size_t kCopies = 3;
  constexpr int kAttempts = 4;
  std::vector<std::string> client_urls;
  std::vector<std::string> peer_urls;
  for (size_t member = 0; member < kCopies; ++member) {
    client_urls.push_back(fmt::format("http://127.0.0.1:{}", FreePort()));
    peer_urls.push_back(fmt::format("http://127.0.0.1:{}", FreePort()));
  }
  LocalCluster cluster;
  for (size_t member = 0; member < kCopies; ++member) {
    const std::string folder = scratch / fmt::format("etcd-{}", member);
    std::vector<std::string> words =
        EtcdMemberCommand(member, folder, {client_urls[member]}, peer_urls);
    words.emplace_back("--snapshot-count=2000");
    cluster.members.push_back(std::make_unique<ChildProcess>(
        words, std::vector<std::string>{"no_proxy=*", "NO_PROXY=*"}, folder + ".log"));
  }
  // A node gives up while etcd is starting.
  for (int failures = 0; cluster.nodes.size() < kCopies;) {
    if (Interrupted()) return absl::CancelledError();
    const std::string folder = scratch / fmt::format("node-{}", cluster.nodes.size());
    std::vector<std::string> words = flags;
    words.insert(words.end(), {"--data", folder, "--cluster", "bench", "--etcd",
                               fmt::format("{}", fmt::join(client_urls, ","))});
    absl::StatusOr<Daemon> node = Daemon::Start(SiblingProgram(), words, token, folder + ".log");
    if (node.ok()) {
      cluster.nodes.push_back(*std::move(node));
    } else if (++failures == kAttempts) {
      return absl::UnavailableError("the cluster did not start; is etcd installed?");
    }
  }
  return cluster;
}

}  // namespace hotledger
