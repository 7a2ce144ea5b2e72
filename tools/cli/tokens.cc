#include "tools/cli/tokens.h"

#include <fmt/core.h>

#include <boost/json/value.hpp>
#include <charconv>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "net/server/access/access.h"
#include "tools/cli/control.h"
#include "tools/common/table.h"
#include "tools/common/time_flag.h"

namespace hotledger {
namespace {

// Reads a length of time such as 90d, 12h, 30m, 45s or 0.
std::optional<int64_t> MillisecondsIn(std::string_view word) {
  if (word == "0") return 0;
  uint32_t count = 0;
  const auto [unit, error] = std::from_chars(word.begin(), word.end(), count);
  if (error != std::errc()) return std::nullopt;
  for (const auto& [name, ms] :
       {std::pair("s", 1000), {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}}) {
    if (std::string_view(unit, word.end()) == name) return int64_t{count} * ms;
  }
  return std::nullopt;
}

absl::Status AddExpiry(const std::string& word, boost::json::object& request) {
  const absl::StatusOr<std::string> time = ExpandTime(word);
  if (word == "never") {
    request["expires_at"] = "none";
  } else if (const std::optional<int64_t> ms = MillisecondsIn(word)) {
    request["ttl_ms"] = *ms;
  } else if (time.ok() && word != kNow) {
    request["expires_at"] = *time;
  } else {
    return absl::InvalidArgumentError(
        "--expires must be a length such as 90d, 12h, 30m or 45s, a date such as 2027-06-01, an "
        "RFC "
        "3339 time, or never");
  }
  return absl::OkStatus();
}

// Makes a secret, sends `request` with its hash, and prints the secret if that succeeds.
Exit SendNewSecret(const Location& location, const TokenFlags& flags, boost::json::object request) {
  if (flags.expires) {
    if (const absl::Status status = AddExpiry(*flags.expires, request); !status.ok())
      return Report(status);
  }
  const std::string token = NewToken();
  request["name"] = flags.name;
  request["sha256"] = TokenHash(token);
  return SendControlRequest(location, request, /*json=*/false,
                            [&](const boost::json::value& /*tokens*/) {
                              Tell("hotledger: keep this token, as it can't be shown again\n");
                              return token + '\n';
                            });
}

// Such as "2027-01-02T08:00:00Z", or empty if `object` has no such field.
std::string WholeSeconds(const boost::json::object& object, std::string_view field) {
  if (!object.contains(field)) return "";
  const std::string time = ShownValue(object.at(field));
  return time.substr(0, time.find('.')) + 'Z';
}

// The flags that would make a token of the same scope.
std::string ScopeFlags(const boost::json::object& token) {
  const auto list = [&](std::string_view field) {
    std::vector<std::string> items;
    if (!token.contains(field)) return items;
    for (const auto& item : token.at(field).as_array()) items.push_back(ShownValue(item));
    return items;
  };
  std::vector<std::string> words;
  if (token.contains("ops")) words.push_back("--ops " + absl::StrJoin(list("ops"), ","));
  const bool tenant = list("accounts") == list("keys");
  for (const std::string_view field : {"from", "to", "accounts", "keys"}) {
    if (tenant && field == "keys") continue;
    for (const std::string& prefix : list(field)) {
      words.push_back(
          fmt::format("--{} {}", tenant && field == "accounts" ? "tenant" : field, prefix));
    }
  }
  if (token.contains("rate")) words.push_back("--rate " + ShownValue(token.at("rate")));
  return absl::StrJoin(words, " ");
}

std::string TokenTable(const boost::json::array& tokens) {
  TextTable table(
      {"TOKEN", "ROLE", "LAST USED", ">UNAUTHORIZED", ">RATE LIMITED", "EXPIRES", "SCOPE"});
  for (const boost::json::value& one : tokens) {
    const boost::json::object& token = one.as_object();
    const auto refusals = [&](std::string_view status) {
      const boost::json::value* counts = token.if_contains("refusals");
      return counts == nullptr || counts->at(status) == 0 ? "" : ShownValue(counts->at(status));
    };
    table.AddRow({ShownValue(token.at("name")) + (token.contains("replaced") ? " (old)" : ""),
                  ShownValue(token.at("role")), WholeSeconds(token, "last_used"),
                  refusals("unauthorized"), refusals("rate_limited"),
                  token.contains("expired") ? "expired" : WholeSeconds(token, "expires_at"),
                  ScopeFlags(token)});
  }
  return table.Text();
}

std::string TokensText(const boost::json::value& answer) {
  return TokenTable(answer.at("tokens").as_array());
}

std::string ChangesText(const boost::json::value& answer) {
  TextTable table({"TIME", "BY", "OP", ">SEQ", "DETAILS"});
  for (const boost::json::value& one : answer.at("changes").as_array()) {
    const boost::json::object& change = one.as_object();
    table.AddRow({WholeSeconds(change, "time"), ShownValue(change.at("by")),
                  ShownValue(change.at("op")),
                  change.contains("seq") ? ShownValue(change.at("seq")) : "",
                  ShownValue(change.at("details"))});
  }
  const std::string text = table.Text();
  return text.empty() ? "no changes\n" : text;
}

}  // namespace

Exit RunAddToken(const Location& location, const TokenFlags& flags) {
  boost::json::object request = {{"op", "add_token"}, {"role", flags.role}};
  for (auto [field, words] : flags.lists) {
    if (field == "ops") {
      // A verb may be written as the command line spells it.
      std::string all = absl::StrJoin(words, ",");
      std::replace(all.begin(), all.end(), '-', '_');
      words = absl::StrSplit(all, ',');
    }
    request[field] = boost::json::array(words.begin(), words.end());
  }
  if (flags.rate) request["rate"] = *flags.rate;
  return SendNewSecret(location, flags, std::move(request));
}

Exit RunRotateToken(const Location& location, const TokenFlags& flags) {
  boost::json::object request = {{"op", "rotate_token"}};
  if (flags.overlap) {
    const std::optional<int64_t> ms = MillisecondsIn(*flags.overlap);
    if (!ms) {
      return Report(
          absl::InvalidArgumentError("--overlap must be a length such as 7d, 12h, 30m, 45s or 0"));
    }
    request["overlap_ms"] = *ms;
  }
  return SendNewSecret(location, flags, std::move(request));
}

Exit RunRevokeToken(const Location& location, const std::string& name, bool json) {
  return SendControlRequest(location, {{"op", "revoke_token"}, {"name", name}}, json, TokensText);
}

Exit ListTokens(const Location& location, bool json) {
  return SendControlRequest(location, {{"op", "tokens"}}, json, TokensText);
}

Exit ShowOwnToken(const Location& location, bool json) {
  return SendControlRequest(location, {{"op", "token"}}, json,
                            [](const boost::json::value& answer) {
                              return TokenTable(boost::json::array(1, answer.at("token")));
                            });
}

Exit ListChanges(const Location& location, bool json) {
  return SendControlRequest(location, {{"op", "changes"}}, json, ChangesText);
}

}  // namespace hotledger
