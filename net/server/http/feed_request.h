// The request of GET /v1/feed, and the ids of its events. docs/feed.md is the reference.

#ifndef NET_SERVER_HTTP_FEED_REQUEST_H_
#define NET_SERVER_HTTP_FEED_REQUEST_H_

#include <optional>
#include <string>
#include <string_view>

#include "hotledger/batch.h"
#include "net/server/session.h"

namespace hotledger {

struct FeedRequest {
  // One command. For a stream, it checks the token, the filter and the position, and reads nothing.
  Batch batch{};
  std::optional<StreamRequest> stream{};
  bool from_now = false;  // The stream starts after the ledger's last entry.
};

// `query` is what follows the `?`. A request that is malformed gives a command that is `invalid`.
FeedRequest ReadFeedRequest(std::string_view query, bool as_stream, std::string_view last_event_id);

// Appends the line that a client sends back as Last-Event-ID.
void AppendEventId(std::string& out, std::string_view history, Seq seq);

}  // namespace hotledger

#endif  // NET_SERVER_HTTP_FEED_REQUEST_H_
