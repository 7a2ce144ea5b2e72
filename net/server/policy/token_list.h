// Which tokens a policy accepts.

#ifndef NET_SERVER_POLICY_TOKEN_LIST_H_
#define NET_SERVER_POLICY_TOKEN_LIST_H_

#include "net/server/policy/policy.h"

namespace hotledger {

// The start-up token is the admin token that the daemon was started with. It is listed by this
// name.
inline constexpr std::string_view kStartupTokenName = "startup";

bool IsRevoked(const Policy& policy, const std::string& hash);

// Returns the tokens that were added to `policy` and the start-up tokens, except for revoked ones.
// Some may have expired.
std::vector<TokenRecord> AcceptedTokens(const Policy& policy, const std::string& startup_hash);

// Revokes each of `tokens` that `policy` has not revoked yet.
void RevokeAll(const std::vector<TokenRecord>& tokens, Policy& policy);

// The tokens that `before` accepts and `after` has revoked.
std::vector<TokenRecord> NewlyRevoked(const Policy& before, const Policy& after,
                                      const std::string& startup_hash);

// Records the start-up token of the node at the address `node`, so that the whole cluster accepts
// it. It replaces any token that was recorded for that address.
void ShareStartupToken(const std::string& node, const std::string& hash, Policy& policy);

}  // namespace hotledger

#endif  // NET_SERVER_POLICY_TOKEN_LIST_H_
