// The verbs of `hotledger token`, and `hotledger changes`. With `json`, they print the daemon's
// answer unchanged.

#ifndef TOOLS_CLI_TOKENS_H_
#define TOOLS_CLI_TOKENS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/common/location.h"

namespace hotledger {

// The flags as they were typed.
struct TokenFlags {
  std::string name;
  std::string role;
  std::map<std::string, std::vector<std::string>> lists;  // By field, such as "ops" or "tenant".
  std::optional<std::string> rate;
  std::optional<std::string> expires;
  std::optional<std::string> overlap;
};

// These two make the secret here and print it. The daemon gets only its hash.
Exit RunAddToken(const Location& location, const TokenFlags& flags);
Exit RunRotateToken(const Location& location, const TokenFlags& flags);

Exit RunRevokeToken(const Location& location, const std::string& name, bool json);
Exit ListTokens(const Location& location, bool json);

// Shows the token that the command itself presents.
Exit ShowOwnToken(const Location& location, bool json);

Exit ListChanges(const Location& location, bool json);

}  // namespace hotledger

#endif  // TOOLS_CLI_TOKENS_H_
