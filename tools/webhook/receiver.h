// The other end of a webhook. It is reached through libcurl, so it lives in a module.

#ifndef TOOLS_WEBHOOK_RECEIVER_H_
#define TOOLS_WEBHOOK_RECEIVER_H_

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace hotledger {

struct ReceiverOptions {
  std::string url;
  std::string ca_file;  // Empty for the system's authorities.
  bool allow_plaintext = false;
  std::function<bool()> stopping;  // Asked about once a second while a request waits.
};

struct ReceiverAnswer {
  long code = 0;
  std::chrono::seconds retry_after{};  // From the Retry-After header, or 0.
};

// Not thread-safe. No error shows the URL's path or password, which may be secrets.
class Receiver {
 public:
  virtual ~Receiver() = default;

  // Makes one attempt, and follows no redirect. Each header is a whole line.
  virtual absl::StatusOr<ReceiverAnswer> Post(const std::vector<std::string>& headers,
                                              const std::string& body) = 0;
};

}  // namespace hotledger

// The module's entry point. It checks the URL, and contacts nothing.
extern "C" [[gnu::visibility("default")]] void HotledgerOpenReceiver(
    const hotledger::ReceiverOptions& options,
    absl::StatusOr<std::unique_ptr<hotledger::Receiver>>& receiver);

#endif  // TOOLS_WEBHOOK_RECEIVER_H_
