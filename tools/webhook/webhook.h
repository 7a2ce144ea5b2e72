// Delivers the feed to an HTTP receiver. docs/webhooks.md is the reference.

#ifndef TOOLS_WEBHOOK_WEBHOOK_H_
#define TOOLS_WEBHOOK_WEBHOOK_H_

#include <optional>
#include <string>

#include "tools/common/feed_follower.h"

namespace hotledger {

struct WebhookFlags {
  std::string url;
  std::string position_file;
  std::string secret_file;
  std::string ca_file;
  FilterFlags filter;
  std::optional<Seq> after;  // Only for a new position file.
  Seq skip = 0;
  bool once = false;
  bool allow_plaintext = false;
};

// Runs until SIGTERM or SIGINT, or with `once` until all is delivered. It fails with kAborted if
// the receiver is gone for good, or if the saved position is not in the ledger's history.
absl::Status DeliverWebhooks(const Location& location, const WebhookFlags& flags);

}  // namespace hotledger

#endif  // TOOLS_WEBHOOK_WEBHOOK_H_
