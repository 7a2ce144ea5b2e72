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

json::value LimitJson(int64_t limit) { return limit == kNoLimit ? json::value("none") : limit; }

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

absl::Status ApplyLimits(const json::object& request, FlowRules& rules) {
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

}  // namespace

std::string_view TextField(const json::object& request, std::string_view name) {
  const json::value* value = request.if_contains(name);
  return value != nullptr && value->is_string() ? std::string_view(value->get_string()) : "";
}

absl::StatusOr<int64_t> LimitOf(const json::value& value, std::string_view name) {
  if (value == "none") return kNoLimit;
  int64_t limit = value.is_int64() ? value.get_int64() : 0;
  if (const json::string* text = value.if_string()) {
    if (std::from_chars(text->begin(), text->end(), limit).ptr != text->end()) limit = 0;
  }
  if (limit >= 1 && limit <= kLargestLimit) return limit;
  return BadRequest(R"("{}" must be a whole number from 1 to {}, or "none")", name, kLargestLimit);
}

json::object FlowJson(const FlowRules& rules, const PrefixSet& seen) {
  json::object accounts;
  for (const AccountRate& own : rules.accounts) {
    if (seen.Has(own.account)) accounts[own.account] = LimitJson(own.rate);
  }
  return {{"rate", LimitJson(rules.rate)},
          {"account_rate", LimitJson(rules.account_rate)},
          {"in_flight", LimitJson(rules.in_flight)},
          {"accounts", std::move(accounts)}};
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
  RETURN_IF_ERROR(
      CheckFields(request, {"rate", "account_rate", "in_flight", "accounts", "expected"}));
  const FlowRules before = policy.flow;
  RETURN_IF_ERROR(ApplyLimits(request, policy.flow));
  const json::value* expected = request.if_contains("expected");
  if (expected == nullptr || expected->is_null()) return absl::OkStatus();
  if (!expected->is_object()) return BadRequest(R"("expected" must be an object of limits)");
  json::object limits = expected->get_object();
  limits["op"] = R"("expected")";  // CheckFields names this in its error.
  RETURN_IF_ERROR(CheckFields(limits, {"rate", "account_rate", "in_flight", "accounts"}));

  // The limits are as expected if setting them so would change nothing. A request that itself
  // changes nothing passes too, because it may be a retry.
  FlowRules believed = before;
  RETURN_IF_ERROR(ApplyLimits(limits, believed));
  if (believed == before || policy.flow == before) return absl::OkStatus();
  return absl::AbortedError(R"(a limit is not what "expected" says, so nothing was changed)");
}

}  // namespace hotledger
