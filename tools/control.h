// The commands that manage a running daemon. With `json` they print its answer as it is.

#ifndef TOOLS_CONTROL_H_
#define TOOLS_CONTROL_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/where.h"

namespace hotledger {

Exit ShowStatus(const Where& where, bool json);

// Asks the leader to give up the lead.
Exit RunHandover(const Where& where, bool json);

// As typed. What is not given stays as it is.
struct FlowFlags {
  std::optional<std::string> rate;
  std::optional<std::string> account_rate;
  std::optional<std::string> in_flight;
  std::vector<std::pair<std::string, std::string>> accounts;
};

// Changes what is given, and shows the rules.
Exit RunFlow(const Where& where, const FlowFlags& flags, bool json);

// Makes the token here and prints it. The daemon gets only its hash.
Exit RunAddToken(const Where& where, const std::string& name, const std::string& role);
Exit RunRevokeToken(const Where& where, const std::string& name, bool json);
Exit ListTokens(const Where& where, bool json);

}  // namespace hotledger

#endif  // TOOLS_CONTROL_H_
