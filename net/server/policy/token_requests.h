// The control requests that show or change tokens. docs/control.md lists them.

#ifndef NET_SERVER_POLICY_TOKEN_REQUESTS_H_
#define NET_SERVER_POLICY_TOKEN_REQUESTS_H_

#include <boost/json/fwd.hpp>

#include "net/server/policy/policy.h"

namespace hotledger {

// The circumstances of a request.
struct TokenContext {
  TokenRecord sender{};
  std::string startup_hash{};
  Time now{};  // By the wall clock.
};

// Whether `sender`, an admin, may list and revoke `token`.
bool MayManage(const TokenRecord& sender, const TokenRecord& token);

// All of a token but its hash.
boost::json::object TokenJson(const TokenRecord& token, Time now);

// Each of these applies one request to `policy`, as SetFlow does. They fail with kPermissionDenied
// if the token concerned is beyond the sender.
absl::Status AddToken(const boost::json::object& request, const TokenContext& context,
                      Policy& policy);
absl::Status RotateToken(const boost::json::object& request, const TokenContext& context,
                         Policy& policy);
absl::Status RevokeToken(const boost::json::object& request, const TokenContext& context,
                         Policy& policy);

}  // namespace hotledger

#endif  // NET_SERVER_POLICY_TOKEN_REQUESTS_H_
