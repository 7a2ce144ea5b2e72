// The entry points of `hotledger serve` and `hotledger dissolve`, and their flags.

#ifndef TOOLS_DAEMON_SERVE_H_
#define TOOLS_DAEMON_SERVE_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "engine/history/tiered_journal.h"
#include "hotledger/commands.h"

namespace hotledger {

struct ClusterFlags {
  std::string etcd;  // The members' URLs, separated by commas.
  std::string name;
  std::string etcd_ca;
  std::string etcd_cert;
  std::string etcd_key;
  std::string etcd_user;
  std::string etcd_password_file;

  std::string advertise;
  std::string tls_ca;  // Verifies the leader's certificate when a standby reads from it.
  int64_t log_mb = 256;
};

struct ServeFlags {
  std::string data;
  std::string archive;  // A folder or an s3:// URL, or empty for none.
  TierTuning tiers;
  std::optional<Time> test_clock;
  int shards = 0;  // 0, here and in the next field, picks a number to suit the usable CPUs.
  int network_threads = 0;
  int busy_poll_us = 50;
  std::string token_file;

  // A protocol whose address is empty is not served.
  std::string listen = "127.0.0.1:7411";
  std::string resp;
  std::string advertise_resp;
  std::string http;
  std::string tls_cert;
  std::string tls_key;
  bool allow_plaintext = false;

  ClusterFlags cluster;
};

// Runs the daemon until SIGTERM or SIGINT, or until its storage fails.
absl::Status Serve(const ServeFlags& flags);

// Ends the cluster of the folder `serving.data`, which takes over its ledger.
absl::Status Dissolve(const ServeFlags& serving, bool etcd_is_lost);

}  // namespace hotledger

#endif  // TOOLS_DAEMON_SERVE_H_
