#include "net/server/policy/policy.h"

#include <fmt/core.h>

#include "engine/format/codec.h"
#include "engine/format/hash.h"

namespace hotledger {
namespace {

std::string PolicyHeading(std::string_view body) {
  return fmt::format("hotledger policy format 1 checksum {:016x}\n", Hash(body));
}

}  // namespace

std::string PackPolicy(const Policy& policy) {
  const std::string body = Encode(policy);
  return PolicyHeading(body) + body;
}

std::string PackForBackup(Policy policy) {
  policy.startups.clear();
  policy.copies.clear();
  return PackPolicy(policy);
}

absl::StatusOr<Policy> UnpackPolicy(std::string_view bytes) {
  Policy policy;
  const std::string_view body = bytes.substr(bytes.find('\n') + 1);
  if (bytes.empty() || (bytes.starts_with(PolicyHeading(body)) && Decode(body, policy))) {
    return policy;
  }
  return absl::DataLossError(
      "POLICY, which holds the tokens and rate limits, is damaged or from a newer hotledger; put "
      "back a copy, or delete it and set them again");
}

}  // namespace hotledger
