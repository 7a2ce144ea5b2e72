// The commands that manage a running daemon. With `json`, they print its answer unchanged.

#ifndef TOOLS_CLI_CONTROL_H_
#define TOOLS_CLI_CONTROL_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/common/location.h"

namespace hotledger {

Exit ShowStatus(const Location& location, bool json);

// Asks the leader to step down.
Exit RunHandover(const Location& location, bool json);

// The limits as they were typed. A limit that is not given is left unchanged.
struct FlowFlags {
  std::optional<std::string> rate;
  std::optional<std::string> account_rate;
  std::optional<std::string> in_flight;
  std::vector<std::pair<std::string, std::string>> accounts;
};

// Changes the limits that `flags` gives, and prints all the limits.
Exit RunFlow(const Location& location, const FlowFlags& flags, bool json);

// Makes the token here and prints it. The daemon gets only its hash.
Exit RunAddToken(const Location& location, const std::string& name, const std::string& role);
Exit RunRevokeToken(const Location& location, const std::string& name, bool json);
Exit ListTokens(const Location& location, bool json);

}  // namespace hotledger

#endif  // TOOLS_CLI_CONTROL_H_
