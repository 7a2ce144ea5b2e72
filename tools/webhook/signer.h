// Signs messages as the Standard Webhooks specification says, with its symmetric scheme.

#ifndef TOOLS_WEBHOOK_SIGNER_H_
#define TOOLS_WEBHOOK_SIGNER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace hotledger {

class WebhookSigner {
 public:
  // Reads the secrets in `file`, or without one in HOTLEDGER_WEBHOOK_SECRET. White space separates
  // several, which is how one is rotated. No error shows a secret.
  static absl::StatusOr<WebhookSigner> Load(const std::string& file);

  // The three headers of one attempt, as whole lines.
  std::vector<std::string> Headers(std::string_view id, int64_t unix_seconds,
                                   std::string_view body) const;

 private:
  std::vector<std::string> keys_;
};

}  // namespace hotledger

#endif  // TOOLS_WEBHOOK_SIGNER_H_
