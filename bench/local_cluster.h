// A cluster on this machine: three members of etcd, and three nodes.

#ifndef BENCH_LOCAL_CLUSTER_H_
#define BENCH_LOCAL_CLUSTER_H_

#include <memory>
#include <string>
#include <vector>

#include "bench/child_process.h"

namespace hotledger {

// The command for member number `member` of an etcd whose members have `peer_urls`.
std::vector<std::string> EtcdMemberCommand(size_t member, const std::string& folder,
                                           const std::vector<std::string>& client_urls,
                                           const std::vector<std::string>& peer_urls);

struct LocalCluster {
  // Each node gets `flags`, and a folder in `scratch`.
  static absl::StatusOr<LocalCluster> Start(const ScratchFolder& scratch,
                                            const std::vector<std::string>& flags,
                                            const std::string& token);

  std::vector<std::unique_ptr<ChildProcess>> members;
  std::vector<Daemon> nodes;  // The first one leads.
};

}  // namespace hotledger

#endif  // BENCH_LOCAL_CLUSTER_H_
