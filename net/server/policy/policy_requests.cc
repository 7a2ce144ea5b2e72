#include "net/server/policy/policy_requests.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/value.hpp>
#include <charconv>

#include "engine/base/check.h"
#include "engine/format/validate.h"

namespace hotledger {
namespace {

namespace json = boost::json;

constexpr int64_t kLargestLimit = 1'000'000'000;
constexpr size_t kMaxAccountRates = 4096;
constexpr size_t kMaxTokens = 256;
constexpr FieldSchema kTokenName{"name", Kind::kName, 1, 64, ""};

template <class... Parts>
absl::Status BadRequest(fmt::format_string<Parts...> format, Parts&&... parts) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Parts>(parts)...));
}

std::string_view TextField(const json::object& request, std::string_view name) {
  const json::value* value = request.if_contains(name);
  return value != nullptr && value->is_string() ? std::string_view(value->get_string()) : "";
}

json::value LimitJson(int64_t limit) { return limit == kNoLimit ? json::value("none") : limit; }

// Accepts the same forms as an account's limits do: a number, a string of digits, or "none".
absl::StatusOr<int64_t> LimitOf(const json::value& value, std::string_view name) {
  if (value == "none") return kNoLimit;
  int64_t limit = value.is_int64() ? value.get_int64() : 0;
  if (const json::string* text = value.if_string()) {
    if (std::from_chars(text->begin(), text->end(), limit).ptr != text->end()) limit = 0;
  }
  if (limit >= 1 && limit <= kLargestLimit) return limit;
  return BadRequest(R"("{}" must be a whole number from 1 to {}, or "none")", name, kLargestLimit);
}

bool IsRevoked(const Policy& policy, const std::string& hash) {
  return std::find(policy.revoked.begin(), policy.revoked.end(), hash) != policy.revoked.end();
}

absl::Status SetAccountRate(std::string_view account, const json::value& rate,
                            std::vector<AccountRate>& rates) {
  if (!Allows(SchemaOf("account"), account)) {
    return absl::InvalidArgumentError(Requirement(SchemaOf("account")));
  }
  auto place = std::partition_point(rates.begin(), rates.end(),
                                    [&](const AccountRate& one) { return one.account < account; });
  if (place != rates.end() && place->account == account) place = rates.erase(place);
  if (rate == "default") return absl::OkStatus();
  ASSIGN_OR_RETURN(const int64_t limit, LimitOf(rate, account));
  rates.insert(place, {std::string(account), limit});
  return rates.size() <= kMaxAccountRates
             ? absl::OkStatus()
             : BadRequest("at most {} accounts may have rates of their own", kMaxAccountRates);
}

}  // namespace

std::vector<TokenRecord> AcceptedTokens(const Policy& policy, const std::string& startup_hash) {
  std::vector<TokenRecord> tokens = policy.startups;
  if (tokens.empty() && !startup_hash.empty()) {
    tokens.push_back({std::string(kStartupTokenName), Role::kAdmin, startup_hash});
  }
  // Starting the daemon with a read or spend token must not promote that token to admin.
  std::erase_if(tokens, [&](const TokenRecord& startup) {
    const auto same = [&](const TokenRecord& token) { return token.sha256 == startup.sha256; };
    return std::any_of(policy.tokens.begin(), policy.tokens.end(), same);
  });
  tokens.insert(tokens.end(), policy.tokens.begin(), policy.tokens.end());
  std::erase_if(tokens, [&](const TokenRecord& token) { return IsRevoked(policy, token.sha256); });
  return tokens;
}

json::object FlowJson(const FlowRules& rules) {
  json::object accounts;
  for (const AccountRate& own : rules.accounts) accounts[own.account] = LimitJson(own.rate);
  return {{"rate", LimitJson(rules.rate)},
          {"account_rate", LimitJson(rules.account_rate)},
          {"in_flight", LimitJson(rules.in_flight)},
          {"accounts", std::move(accounts)}};
}

json::array TokensJson(const std::vector<TokenRecord>& tokens) {
  json::array list;
  for (const TokenRecord& token : tokens) {
    list.push_back({{"name", token.name}, {"role", RoleName(token.role)}});
  }
  return list;
}

absl::Status CheckFields(const json::object& request,
                         std::initializer_list<std::string_view> known) {
  for (const auto& field : request) {
    const std::string_view name = field.key();
    if (name == "op" || std::count(known.begin(), known.end(), name) != 0) continue;
    return BadRequest(R"("{}" is not a field of {})", Abridged(name, 64), TextField(request, "op"));
  }
  return absl::OkStatus();
}

absl::Status SetFlow(const json::object& request, Policy& policy) {
  RETURN_IF_ERROR(CheckFields(request, {"rate", "account_rate", "in_flight", "accounts"}));
  FlowRules& rules = policy.flow;
  for (const auto& [name, limit] : {std::pair("rate", &rules.rate),
                                    {"account_rate", &rules.account_rate},
                                    {"in_flight", &rules.in_flight}}) {
    if (!request.contains(name)) continue;
    ASSIGN_OR_RETURN(*limit, LimitOf(request.at(name), name));
  }
  const json::value* accounts = request.if_contains("accounts");
  if (accounts == nullptr) return absl::OkStatus();
  if (!accounts->is_object()) return BadRequest(R"("accounts" must map names to rates)");
  for (const auto& own : accounts->get_object()) {
    RETURN_IF_ERROR(SetAccountRate(own.key(), own.value(), rules.accounts));
  }
  return absl::OkStatus();
}

absl::Status AddToken(const json::object& request, const std::string& startup_hash,
                      Policy& policy) {
  RETURN_IF_ERROR(CheckFields(request, {"name", "role", "sha256"}));
  const auto* role = std::find(kRoleNames.begin(), kRoleNames.end(), TextField(request, "role"));
  const TokenRecord added{std::string(TextField(request, "name")),
                          static_cast<Role>(role - kRoleNames.begin()),
                          std::string(TextField(request, "sha256"))};
  if (!Allows(kTokenName, std::string_view(added.name)))
    return absl::InvalidArgumentError(Requirement(kTokenName));
  if (role == kRoleNames.end()) return BadRequest(R"("role" must be read, spend or admin)");
  if (added.sha256.size() != 64 ||
      added.sha256.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return BadRequest(R"("sha256" must be the token's SHA-256, as 64 lower-case hex digits)");
  }
  if (added.name.starts_with(kStartupTokenName) || added.sha256 == startup_hash) {
    return BadRequest("names that begin with startup, and that token's hash, are taken");
  }
  if (IsRevoked(policy, added.sha256)) return BadRequest("that token was revoked; make a new one");
  for (const TokenRecord& token : policy.tokens) {
    const bool same_name = token.name == added.name;
    const bool same_hash = token.sha256 == added.sha256;
    if (same_name && same_hash && token.role == added.role) return absl::OkStatus();
    if (same_name || same_hash) {
      return BadRequest(R"(the token "{}" already exists; revoke it first)", token.name);
    }
  }
  if (policy.tokens.size() == kMaxTokens)
    return BadRequest("there are {} tokens already", kMaxTokens);
  policy.tokens.push_back(added);
  return absl::OkStatus();
}

absl::Status RevokeToken(const json::object& request, const std::string& startup_hash,
                         Policy& policy) {
  RETURN_IF_ERROR(CheckFields(request, {"name"}));
  const std::string_view name = TextField(request, "name");
  const size_t revoked_before = policy.revoked.size();
  for (const TokenRecord& token : AcceptedTokens(policy, startup_hash)) {
    const bool named =
        token.name == name || (name == kStartupTokenName && token.name.starts_with(name));
    if (named) policy.revoked.push_back(token.sha256);
  }
  if (policy.revoked.size() == revoked_before) {
    return absl::NotFoundError(fmt::format(R"(no token is named "{}")", Abridged(name, 64)));
  }
  std::erase_if(policy.tokens, [&](const TokenRecord& token) { return token.name == name; });
  const std::vector<TokenRecord> left = AcceptedTokens(policy, startup_hash);
  const auto admin = [](const TokenRecord& token) { return token.role == Role::kAdmin; };
  return std::any_of(left.begin(), left.end(), admin)
             ? absl::OkStatus()
             : BadRequest("that is the last admin token; add another first");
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
