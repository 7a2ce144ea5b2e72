// The control requests that show or change the policy. docs/control.md lists them.

#ifndef NET_SERVER_POLICY_POLICY_REQUESTS_H_
#define NET_SERVER_POLICY_POLICY_REQUESTS_H_

#include <boost/json/fwd.hpp>
#include <initializer_list>

#include "net/server/policy/policy.h"

namespace hotledger {

// The start-up token is the admin token that the daemon was started with. It is listed by this
// name.
inline constexpr std::string_view kStartupTokenName = "startup";

// Returns the tokens that were added to `policy` and the start-up tokens, except for revoked ones.
std::vector<TokenRecord> AcceptedTokens(const Policy& policy, const std::string& startup_hash);

boost::json::object FlowJson(const FlowRules& rules);
boost::json::array TokensJson(const std::vector<TokenRecord>& tokens);

// Fails if `request` has a field other than "op" and `known`.
absl::Status CheckFields(const boost::json::object& request,
                         std::initializer_list<std::string_view> known);

// Each of these applies one request to `policy`. Applying it twice, as a retry may, does no harm.
// After an error `policy` may be partly changed, and the caller must discard it.
absl::Status SetFlow(const boost::json::object& request, Policy& policy);
absl::Status AddToken(const boost::json::object& request, const std::string& startup_hash,
                      Policy& policy);
absl::Status RevokeToken(const boost::json::object& request, const std::string& startup_hash,
                         Policy& policy);

// Revokes each of `tokens` that `policy` has not revoked yet.
void RevokeAll(const std::vector<TokenRecord>& tokens, Policy& policy);

// The tokens that `before` accepts and `after` has revoked.
std::vector<TokenRecord> NewlyRevoked(const Policy& before, const Policy& after,
                                      const std::string& startup_hash);

// Records the start-up token of the node at the address `node`, so that the whole cluster accepts
// it. It replaces any token that was recorded for that address.
void ShareStartupToken(const std::string& node, const std::string& hash, Policy& policy);

}  // namespace hotledger

#endif  // NET_SERVER_POLICY_POLICY_REQUESTS_H_
