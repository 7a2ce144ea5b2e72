#ifndef ENGINE_ACCESS_SCOPE_RULES_H_
#define ENGINE_ACCESS_SCOPE_RULES_H_

#include <string>
#include <vector>

#include "engine/format/fields.h"

namespace hotledger {

// How a token is narrowed, as it is stored and shown. An empty list narrows nothing.
struct ScopeRules {
  bool operator==(const ScopeRules&) const = default;

  std::vector<std::string> ops{};
  // These are prefixes.
  std::vector<std::string> from{};
  std::vector<std::string> to{};
  std::vector<std::string> accounts{};
  std::vector<std::string> keys{};
};
BOOST_DESCRIBE_STRUCT(ScopeRules, (), (ops, from, to, accounts, keys))

}  // namespace hotledger

#endif  // ENGINE_ACCESS_SCOPE_RULES_H_
