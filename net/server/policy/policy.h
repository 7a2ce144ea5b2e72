// The policy is the daemon's tokens and rate limits. An operator can change it while the daemon
// runs, and it survives restarts. It is not part of the ledger's history, so a change takes no seq
// and never appears in the feed.

#ifndef NET_SERVER_POLICY_POLICY_H_
#define NET_SERVER_POLICY_POLICY_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/access/scope_rules.h"
#include "engine/format/fields.h"
#include "engine/format/op_traits.h"

namespace hotledger {

// One secret, and what it allows. After a rotation, the old and the new secret share a name.
struct TokenRecord {
  std::string name{};
  Role role = Role::kRead;
  std::string sha256{};  // The hash of the token, in hex.
  ScopeRules scope{};
  std::optional<int64_t> rate{};     // Commands a second, over all connections.
  std::optional<Time> expires_at{};  // By the daemon's wall clock, as is `last_used`.
  bool replaced = false;             // A rotation has given the name a newer secret.
  std::optional<Time> last_used{};   // Stored now and then, so it may be behind.
};
BOOST_DESCRIBE_STRUCT(TokenRecord, (),
                      (name, role, sha256, scope, rate, expires_at, replaced, last_used))

// Who changed a token, the rate limits, the retention or the clock.
struct ChangeRecord {
  bool operator==(const ChangeRecord&) const = default;

  Time time{};
  std::string by{};  // The name of the token that made the change.
  std::string op{};
  std::string details{};  // The request's other fields, as JSON that may be cut short.
  Seq seq = 0;            // The entry, if the change was a command.
};
BOOST_DESCRIBE_STRUCT(ChangeRecord, (), (time, by, op, details, seq))

struct AccountRate {
  bool operator==(const AccountRate&) const = default;

  std::string account{};
  int64_t rate = kNoLimit;
};
BOOST_DESCRIBE_STRUCT(AccountRate, (), (account, rate))

// The limits that `hotledger flow` sets. Rates are in commands per second.
struct FlowRules {
  bool operator==(const FlowRules&) const = default;

  int64_t rate = kNoLimit;
  int64_t account_rate = kNoLimit;
  int64_t in_flight = kNoLimit;
  std::vector<AccountRate> accounts{};  // These override `account_rate`. They are sorted by name.
};
BOOST_DESCRIBE_STRUCT(FlowRules, (), (rate, account_rate, in_flight, accounts))

struct Policy {
  std::vector<TokenRecord> tokens{};
  // The hashes of revoked tokens. These never work again, not even as a start-up token.
  std::vector<std::string> revoked{};
  FlowRules flow{};
  std::vector<TokenRecord> startups{};  // In a cluster: each node's start-up token.
  int64_t version = 0;                  // Rises with each change.
  std::vector<ChangeRecord> changes{};  // Oldest first.
};
BOOST_DESCRIBE_STRUCT(Policy, (), (tokens, revoked, flow, startups, version, changes))

// Convert to and from the stored form, which has a checksum. An empty string unpacks to the
// default.
std::string PackPolicy(const Policy& policy);
absl::StatusOr<Policy> UnpackPolicy(std::string_view bytes);

// Packs all but the start-up tokens, which belong to the machines that the ledger now runs on.
std::string PackForBackup(Policy policy);

// Loads and saves the stored form, which is in a file or in a cluster's etcd.
struct PolicyShelf {
  std::function<absl::StatusOr<std::string>()> load;

  // A compare-and-swap. It returns true once `after` is durable, and false if another node has
  // changed the policy since it was `before`.
  std::function<absl::StatusOr<bool>(const std::string& before, const std::string& after)> replace;
};

}  // namespace hotledger

#endif  // NET_SERVER_POLICY_POLICY_H_
