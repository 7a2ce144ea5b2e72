// What an operator may change while the daemon runs, and it keeps across restarts: tokens and flow
// rules. It is no part of the ledger's history, so it takes no seq and never reaches a feed.

#ifndef NET_SERVER_POLICY_POLICY_H_
#define NET_SERVER_POLICY_POLICY_H_

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/format/fields.h"

namespace hotledger {

// Each may do all that those before it may.
enum class Role : uint8_t { kRead, kSpend, kAdmin };
inline constexpr std::array<std::string_view, 3> kRoleNames = {"read", "spend", "admin"};

inline std::string_view RoleName(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }

struct TokenRecord {
  std::string name{};
  Role role = Role::kRead;
  std::string sha256{};  // In hex.
};
BOOST_DESCRIBE_STRUCT(TokenRecord, (), (name, role, sha256))

struct AccountRate {
  std::string account{};
  int64_t rate = kNoLimit;
};
BOOST_DESCRIBE_STRUCT(AccountRate, (), (account, rate))

// Rates are in commands a second.
struct FlowRules {
  int64_t rate = kNoLimit;
  int64_t account_rate = kNoLimit;
  int64_t in_flight = kNoLimit;
  std::vector<AccountRate> accounts{};  // In place of `account_rate`, in order of name.
};
BOOST_DESCRIBE_STRUCT(FlowRules, (), (rate, account_rate, in_flight, accounts))

struct Policy {
  std::vector<TokenRecord> tokens{};
  std::vector<std::string>
      revoked{};  // Hashes, which never work again, even as a start-up token's.
  FlowRules flow{};
  std::vector<TokenRecord> startups{};  // In a cluster: each node's start-up token.
  int64_t version = 0;                  // Rises with each change.
};
BOOST_DESCRIBE_STRUCT(Policy, (), (tokens, revoked, flow, startups, version))

// The stored form, with a checksum. Empty bytes hold the default policy.
std::string PackPolicy(const Policy& policy);
absl::StatusOr<Policy> UnpackPolicy(std::string_view bytes);

// Where the stored form is kept: a file, or a cluster's etcd.
struct PolicyShelf {
  std::function<absl::StatusOr<std::string>()> load;

  // Durable once it returns true. False if another node has changed it since it was `before`.
  std::function<absl::StatusOr<bool>(const std::string& before, const std::string& after)> replace;
};

}  // namespace hotledger

#endif  // NET_SERVER_POLICY_POLICY_H_
