// The control requests that show or change the rate limits, and what every control request needs to
// read its fields. docs/control.md lists the requests.

#ifndef NET_SERVER_POLICY_POLICY_REQUESTS_H_
#define NET_SERVER_POLICY_POLICY_REQUESTS_H_

#include <fmt/core.h>

#include <boost/json/fwd.hpp>
#include <initializer_list>
#include <utility>

#include "engine/access/prefix_set.h"
#include "net/server/policy/policy.h"

namespace hotledger {

template <class... Parts>
absl::Status BadRequest(fmt::format_string<Parts...> format, Parts&&... parts) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Parts>(parts)...));
}

// Fails if `request` has a field other than "op" and `known`.
absl::Status CheckFields(const boost::json::object& request,
                         std::initializer_list<std::string_view> known);

// Empty unless the field is a text.
std::string_view TextField(const boost::json::object& request, std::string_view name);

// Accepts the same forms as an account's limits do: a number, a string of digits, or "none".
absl::StatusOr<int64_t> LimitOf(const boost::json::value& value, std::string_view name);

// Of the accounts that have rates of their own, it shows those in `seen`.
boost::json::object FlowJson(const FlowRules& rules, const PrefixSet& seen);

// Applies the request to `policy`. Applying it twice, as a retry may, does no harm. After an error
// `policy` may be partly changed, and the caller must discard it. The error is Aborted if a limit
// is not what the request's "expected" says.
absl::Status SetFlow(const boost::json::object& request, Policy& policy);

}  // namespace hotledger

#endif  // NET_SERVER_POLICY_POLICY_REQUESTS_H_
