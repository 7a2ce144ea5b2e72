// Which releases of etcd can be trusted with a ledger. docs/cluster.md gives the sources.

#ifndef STORAGE_CLUSTER_ETCD_VERSIONS_H_
#define STORAGE_CLUSTER_ETCD_VERSIONS_H_

#include <string>

#include "absl/status/statusor.h"

namespace hotledger {

// Fails for a `version`, such as "3.5.2", that is known to be unsafe. Otherwise it gives a warning
// for the operator, or an empty string if none is due.
absl::StatusOr<std::string> CheckEtcdVersion(const std::string& version);

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_ETCD_VERSIONS_H_
