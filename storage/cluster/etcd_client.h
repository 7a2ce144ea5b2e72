// The client of a real etcd, over gRPC.

#ifndef STORAGE_CLUSTER_ETCD_CLIENT_H_
#define STORAGE_CLUSTER_ETCD_CLIENT_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "storage/cluster/etcd.h"

namespace hotledger {

struct EtcdOptions {
  std::vector<std::string> urls{};  // All http:// or all https://.

  // The contents of PEM files. Without `ca`, the system's certificate authorities are trusted.
  std::string ca{};
  std::string certificate{};
  std::string key{};

  // The client logs in whenever etcd's authentication is on, which may change while it runs.
  std::string user{};
  std::string password{};

  // Called when a login first finds that authentication is off. It may run on any thread.
  std::function<void()> on_auth_off = [] {};
};

// Returns a thread-safe client, which connects on its first call. It stays with one member until a
// call to that member fails, or until Inspect finds that another one leads.
absl::StatusOr<std::unique_ptr<Etcd>> NewEtcdClient(EtcdOptions options);

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_ETCD_CLIENT_H_
