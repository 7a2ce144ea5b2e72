#include "net/server/policy/token_list.h"

#include <fmt/core.h>

#include <algorithm>

namespace hotledger {

bool IsRevoked(const Policy& policy, const std::string& hash) {
  return std::find(policy.revoked.begin(), policy.revoked.end(), hash) != policy.revoked.end();
}

std::vector<TokenRecord> AcceptedTokens(const Policy& policy, const std::string& startup_hash) {
  std::vector<TokenRecord> tokens = policy.startups;
  if (tokens.empty() && !startup_hash.empty()) {
    tokens.push_back({std::string(kStartupTokenName), Role::kAdmin, startup_hash});
  }
  // Starting the daemon with a token that was added must not give that token more rights.
  std::erase_if(tokens, [&](const TokenRecord& startup) {
    const auto same = [&](const TokenRecord& token) { return token.sha256 == startup.sha256; };
    return std::any_of(policy.tokens.begin(), policy.tokens.end(), same);
  });
  tokens.insert(tokens.end(), policy.tokens.begin(), policy.tokens.end());
  std::erase_if(tokens, [&](const TokenRecord& token) { return IsRevoked(policy, token.sha256); });
  return tokens;
}

void RevokeAll(const std::vector<TokenRecord>& tokens, Policy& policy) {
  for (const TokenRecord& token : tokens) {
    if (!IsRevoked(policy, token.sha256)) policy.revoked.push_back(token.sha256);
  }
  std::erase_if(policy.tokens,
                [&](const TokenRecord& token) { return IsRevoked(policy, token.sha256); });
}

std::vector<TokenRecord> NewlyRevoked(const Policy& before, const Policy& after,
                                      const std::string& startup_hash) {
  std::vector<TokenRecord> tokens = AcceptedTokens(before, startup_hash);
  std::erase_if(tokens, [&](const TokenRecord& token) { return !IsRevoked(after, token.sha256); });
  return tokens;
}

void ShareStartupToken(const std::string& node, const std::string& hash, Policy& policy) {
  const std::string name = fmt::format("{}@{}", kStartupTokenName, node);
  for (const TokenRecord& token : policy.startups) {
    if (token.name == name && token.sha256 == hash) return;
  }
  std::erase_if(policy.startups, [&](const TokenRecord& token) { return token.name == name; });
  policy.startups.push_back({name, Role::kAdmin, hash});
}

}  // namespace hotledger
