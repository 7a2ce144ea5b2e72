#include "net/server/policy/token_requests.h"

#include <algorithm>
#include <boost/json/value.hpp>

#include "engine/access/scope.h"
#include "engine/base/check.h"
#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"
#include "net/server/policy/policy_requests.h"
#include "net/server/policy/token_list.h"

namespace hotledger {
namespace {

namespace json = boost::json;

constexpr ptrdiff_t kMaxTokens = 256;
constexpr ptrdiff_t kMaxOldSecrets = 4;
constexpr size_t kMaxListItems = 64;
// In a cluster the whole policy is one value in etcd, which limits a request to 1.5 MB.
constexpr size_t kMaxTokenListBytes = size_t{256} << 10;
constexpr int64_t kDayMs = 86'400'000;
constexpr FieldSchema kTokenName{"name", Kind::kName, 1, 64, ""};
constexpr FieldSchema kListItem{"", Kind::kName, 1, kMaxNameBytes, ""};
constexpr FieldSchema kTokenExpiry{"expires_at", Kind::kTime, 0, 0, ""};
constexpr FieldSchema kTokenTtl{"ttl_ms", Kind::kNumber, 1, 3660 * kDayMs, ""};
constexpr FieldSchema kOverlap{"overlap_ms", Kind::kNumber, 0, 366 * kDayMs, ""};

absl::StatusOr<Time> TimeAfter(Time now, const json::object& request, const FieldSchema& field) {
  ASSIGN_OR_RETURN(const int64_t ms, NumberField(request, field));
  return now + std::chrono::milliseconds(ms);
}

// An empty list or prefix is refused. It may come from a variable that was never set, and would
// give the token everything.
absl::Status AppendList(const json::object& request, std::string_view name,
                        std::vector<std::string>& list) {
  const json::value* value = GivenField(request, name);
  if (value == nullptr) return absl::OkStatus();
  const auto sound = [](const json::value& item) {
    return item.is_string() && Allows(kListItem, std::string_view(item.get_string()));
  };
  const json::array* items = value->if_array();
  if (items == nullptr || items->empty() || list.size() + items->size() > kMaxListItems ||
      !std::all_of(items->begin(), items->end(), sound)) {
    return BadRequest(
        R"("{}" must list 1 to {} texts, each of 1 to {} bytes without control characters)", name,
        kMaxListItems, kListItem.max);
  }
  for (const json::value& item : *items) {
    const std::string text(item.get_string());
    if (std::count(list.begin(), list.end(), text) == 0) list.push_back(text);
  }
  return absl::OkStatus();
}

absl::Status ReadScope(const json::object& request, TokenRecord& token) {
  absl::Status status;
  ForEachField(token.scope, [&]<class Field>(Field, std::vector<std::string>& list) {
    status.Update(AppendList(request, Field::name, list));
  });
  status.Update(AppendList(request, "tenant", token.scope.accounts));
  status.Update(AppendList(request, "tenant", token.scope.keys));
  RETURN_IF_ERROR(status);
  const Problem problem = Scope::Check(token.role, token.scope);
  return problem ? absl::InvalidArgumentError(*problem) : absl::OkStatus();
}

// Leaves the expiry as it is if the request gives none.
absl::Status ReadExpiry(const json::object& request, Time now, TokenRecord& token) {
  const json::value* time = GivenField(request, kTokenExpiry.name);
  if (GivenField(request, kTokenTtl.name)) {
    if (time != nullptr) return BadRequest(R"(give "expires_at" or "ttl_ms", and not both)");
    ASSIGN_OR_RETURN(token.expires_at, TimeAfter(now, request, kTokenTtl));
  } else if (time != nullptr && *time == "none") {
    token.expires_at.reset();
  } else if (time != nullptr && !ReadTime(kTokenExpiry, TextField(request, kTokenExpiry.name),
                                          token.expires_at.emplace())) {
    return absl::InvalidArgumentError(Requirement(kTokenExpiry));
  }
  if (token.expires_at.value_or(Time::max()) > now) return absl::OkStatus();
  return BadRequest("the token's expiry, {}, has passed; give a later one",
                    TimeText(*token.expires_at));
}

Scope ScopeOf(const TokenRecord& token) { return {token.name, token.role, token.scope}; }

// Whoever makes a token holds its secret, and must gain nothing by that.
absl::Status CheckMayMake(const TokenRecord& sender, const TokenRecord& token) {
  if (!ScopeOf(sender).Covers(ScopeOf(token))) {
    return absl::PermissionDeniedError(
        "a token may only make tokens that are at least as narrow as itself; repeat its --ops and "
        "prefixes, or narrower ones");
  }
  if (token.rate.value_or(kNoLimit) > sender.rate.value_or(kNoLimit)) {
    return absl::PermissionDeniedError(
        fmt::format("this token may only make tokens with a --rate of at most {}", *sender.rate));
  }
  if (token.expires_at.value_or(Time::max()) > sender.expires_at.value_or(Time::max())) {
    return absl::PermissionDeniedError(fmt::format(
        "this token may only make tokens that expire by {}", TimeText(*sender.expires_at)));
  }
  return absl::OkStatus();
}

// Adds `token`, if its secret is sound and new. Old secrets whose overlap has ended make way.
absl::Status AddSecret(TokenRecord token, const TokenContext& context, Policy& policy) {
  if (token.sha256.size() != 64 ||
      token.sha256.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return BadRequest(R"("sha256" must be the token's SHA-256, as 64 lower-case hex digits)");
  }
  if (IsRevoked(policy, token.sha256)) return BadRequest("that token was revoked; make a new one");
  const std::vector<TokenRecord> accepted = AcceptedTokens(policy, context.startup_hash);
  const auto same = [&](const TokenRecord& other) { return other.sha256 == token.sha256; };
  if (token.sha256 == context.startup_hash || std::any_of(accepted.begin(), accepted.end(), same)) {
    return BadRequest("another token already has that hash; make a new one");
  }
  std::erase_if(policy.tokens, [&](const TokenRecord& other) {
    return other.replaced && other.expires_at <= context.now;
  });
  policy.tokens.push_back(std::move(token));
  return Encode(policy.tokens).size() <= kMaxTokenListBytes
             ? absl::OkStatus()
             : BadRequest("all tokens and their prefixes may take at most {} kB; revoke some first",
                          kMaxTokenListBytes >> 10);
}

// A sender with prefixes doesn't learn whether a token that is beyond it exists.
absl::Status NoSuchToken(std::string_view name, const TokenRecord& sender) {
  if (ScopeOf(sender).has_prefixes()) {
    return absl::PermissionDeniedError(
        "no token that is at least as narrow as this one has that name");
  }
  return absl::NotFoundError(fmt::format(R"(no token is named "{}")", Abridged(name, 64)));
}

// Without such a token, nobody could ever again make one.
bool IsFullAdmin(const TokenRecord& token) {
  return token.role == Role::kAdmin && token.scope == ScopeRules{} && !token.rate &&
         !token.expires_at;
}

absl::Status CheckFullAdminIsLeft(const Policy& policy, const TokenContext& context) {
  const std::vector<TokenRecord> left = AcceptedTokens(policy, context.startup_hash);
  return std::any_of(left.begin(), left.end(), IsFullAdmin)
             ? absl::OkStatus()
             : BadRequest(
                   "that is the last admin token that has no scope, rate or expiry; add another "
                   "first");
}

auto FindNewestSecret(std::vector<TokenRecord>& tokens, std::string_view name) {
  return std::find_if(tokens.begin(), tokens.end(), [&](const TokenRecord& token) {
    return token.name == name && !token.replaced;
  });
}

}  // namespace

bool MayManage(const TokenRecord& sender, const TokenRecord& token) {
  const Scope own = ScopeOf(sender);
  return !own.has_prefixes() || own.Covers(ScopeOf(token));
}

json::object TokenJson(const TokenRecord& token, Time now) {
  json::object shown = {{"name", token.name}, {"role", RoleName(token.role)}};
  ForEachField(token.scope, [&]<class Field>(Field, const std::vector<std::string>& list) {
    if (!list.empty()) shown[Field::name] = json::array(list.begin(), list.end());
  });
  if (token.rate) shown["rate"] = *token.rate;
  if (token.expires_at) shown["expires_at"] = TimeText(*token.expires_at);
  if (token.expires_at.value_or(Time::max()) <= now) shown["expired"] = true;
  if (token.replaced) shown["replaced"] = true;
  if (token.last_used) shown["last_used"] = TimeText(*token.last_used);
  return shown;
}

absl::Status AddToken(const json::object& request, const TokenContext& context, Policy& policy) {
  RETURN_IF_ERROR(CheckFields(request, {"name", "role", "sha256", "ops", "from", "to", "accounts",
                                        "keys", "tenant", "rate", "expires_at", "ttl_ms"}));
  const auto* role = std::find(kRoleNames.begin(), kRoleNames.end(), TextField(request, "role"));
  TokenRecord added{std::string(TextField(request, "name")),
                    static_cast<Role>(role - kRoleNames.begin()),
                    std::string(TextField(request, "sha256"))};
  if (!Allows(kTokenName, std::string_view(added.name)))
    return absl::InvalidArgumentError(Requirement(kTokenName));
  if (added.name.starts_with(kStartupTokenName))
    return BadRequest("names that begin with startup are taken");
  if (role == kRoleNames.end()) return BadRequest(R"("role" must be read, spend or admin)");
  RETURN_IF_ERROR(ReadScope(request, added));
  RETURN_IF_ERROR(ReadExpiry(request, context.now, added));
  if (const json::value* rate = GivenField(request, "rate"); rate != nullptr && *rate != "none") {
    ASSIGN_OR_RETURN(added.rate, LimitOf(*rate, "rate"));
  }
  RETURN_IF_ERROR(CheckMayMake(context.sender, added));

  if (const auto old = FindNewestSecret(policy.tokens, added.name); old != policy.tokens.end()) {
    // A retry's "ttl_ms" counts from a later moment, so the expiries need not be equal.
    const bool retry = old->sha256 == added.sha256 && old->role == added.role &&
                       old->scope == added.scope && old->rate == added.rate &&
                       (old->expires_at == added.expires_at ||
                        (old->expires_at && GivenField(request, kTokenTtl.name) != nullptr));
    return retry ? absl::OkStatus()
                 : BadRequest(R"(the token "{}" already exists; rotate it, or revoke it first)",
                              added.name);
  }
  const auto newest = [](const TokenRecord& token) { return !token.replaced; };
  if (std::count_if(policy.tokens.begin(), policy.tokens.end(), newest) >= kMaxTokens)
    return BadRequest("there are {} tokens already", kMaxTokens);
  return AddSecret(std::move(added), context, policy);
}

absl::Status RotateToken(const json::object& request, const TokenContext& context, Policy& policy) {
  RETURN_IF_ERROR(CheckFields(request, {"name", "sha256", "overlap_ms", "expires_at", "ttl_ms"}));
  const std::string_view name = TextField(request, "name");
  if (name.starts_with(kStartupTokenName)) {
    return BadRequest("to replace the start-up token, restart the daemon with a new one");
  }
  const auto old = FindNewestSecret(policy.tokens, name);
  if (old == policy.tokens.end() || !MayManage(context.sender, *old))
    return NoSuchToken(name, context.sender);
  if (old->sha256 == TextField(request, "sha256")) return absl::OkStatus();

  TokenRecord fresh = *old;
  fresh.sha256 = TextField(request, "sha256");
  fresh.last_used.reset();
  RETURN_IF_ERROR(ReadExpiry(request, context.now, fresh));
  RETURN_IF_ERROR(CheckMayMake(context.sender, fresh));
  ASSIGN_OR_RETURN(const Time end, GivenField(request, kOverlap.name)
                                       ? TimeAfter(context.now, request, kOverlap)
                                       : context.now + std::chrono::milliseconds(kDayMs));
  const bool was_full_admin = IsFullAdmin(*old);
  old->replaced = true;
  // Every older secret ends by then too, so that an overlap of 0 answers a leak.
  for (TokenRecord& token : policy.tokens) {
    if (token.name == name) token.expires_at = std::min(token.expires_at.value_or(end), end);
  }
  RETURN_IF_ERROR(AddSecret(std::move(fresh), context, policy));
  const auto named = [&](const TokenRecord& token) { return token.name == name; };
  if (std::count_if(policy.tokens.begin(), policy.tokens.end(), named) > 1 + kMaxOldSecrets) {
    return BadRequest("{} older secrets of this token still work; wait, or give an overlap of 0",
                      kMaxOldSecrets);
  }
  return was_full_admin ? CheckFullAdminIsLeft(policy, context) : absl::OkStatus();
}

absl::Status RevokeToken(const json::object& request, const TokenContext& context, Policy& policy) {
  RETURN_IF_ERROR(CheckFields(request, {"name"}));
  const std::string_view name = TextField(request, "name");
  std::vector<TokenRecord> named = AcceptedTokens(policy, context.startup_hash);
  std::erase_if(named, [&](const TokenRecord& token) {
    return !(token.name == name || (name == kStartupTokenName && token.name.starts_with(name))) ||
           !MayManage(context.sender, token);
  });
  if (named.empty()) return NoSuchToken(name, context.sender);
  RevokeAll(named, policy);
  return std::any_of(named.begin(), named.end(), IsFullAdmin)
             ? CheckFullAdminIsLeft(policy, context)
             : absl::OkStatus();
}

}  // namespace hotledger
