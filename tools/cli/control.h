// The commands that manage a running daemon. With `json`, they print its answer unchanged.

#ifndef TOOLS_CLI_CONTROL_H_
#define TOOLS_CLI_CONTROL_H_

#include <boost/json/fwd.hpp>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/common/location.h"

namespace hotledger {

// Sends `request`, and prints the answer or what `render` makes of it. `render` may throw if the
// answer is malformed.
Exit SendControlRequest(const Location& location, const boost::json::object& request, bool json,
                        const std::function<std::string(const boost::json::value&)>& render);

// A text without its quotes, and any other value as JSON.
std::string ShownValue(const boost::json::value& value);

Exit ShowStatus(const Location& location, bool json);

// Asks the leader to step down.
Exit RunHandover(const Location& location, bool json);

Exit RunForgetMirror(const Location& location, const std::string& name, bool json);

// The limits as they were typed. A limit that is not given is left unchanged.
struct FlowFlags {
  std::optional<std::string> rate;
  std::optional<std::string> account_rate;
  std::optional<std::string> in_flight;
  std::vector<std::pair<std::string, std::string>> accounts;
};

// Changes the limits that `flags` gives, and prints all the limits.
Exit RunFlow(const Location& location, const FlowFlags& flags, bool json);

}  // namespace hotledger

#endif  // TOOLS_CLI_CONTROL_H_
