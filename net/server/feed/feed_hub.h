// Reads the feed on behalf of all event streams, on a thread that starts with the first of them.
//
// Streams whose tokens see the same feed share a channel, which has at most two reads in flight.
// One follows the ledger's end. The other sweeps through the past for the streams that are behind,
// and takes along every one that it passes. So a thousand clients that reconnect after a failover
// cost a few searches of the journal, and not a thousand.

#ifndef NET_SERVER_FEED_FEED_HUB_H_
#define NET_SERVER_FEED_FEED_HUB_H_

#include <functional>
#include <memory>
#include <tuple>

#include "engine/access/scope.h"
#include "net/server/feed/stream_set.h"

namespace hotledger {

class Pipeline;

// Thread-safe.
class FeedHub {
 public:
  // Streams with equal audiences get the same entries, before their filters.
  struct Audience {
    bool operator<(const Audience& other) const {
      return std::tie(scope, allows_standby) < std::tie(other.scope, other.allows_standby);
    }

    std::shared_ptr<const Scope> scope;  // Null if the token sees everything.
    bool allows_standby = false;
  };

  // A connection's hold on its stream, which ends with it. The hub must outlive it.
  class Subscription {
   public:
    Subscription(FeedHub& hub, Audience audience, StreamRequest request,
                 std::function<void(StreamOutput)> send);
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription();

    // Reports bytes that have left the connection's buffers.
    void Sent(size_t bytes);

   private:
    FeedHub& hub_;
    const Audience audience_;
    const std::shared_ptr<EventStream> stream_;
  };

  // `pipeline` must outlive the hub.
  explicit FeedHub(Pipeline& pipeline);
  ~FeedHub();

 private:
  class State;
  const std::unique_ptr<State> state_;
};

}  // namespace hotledger

#endif  // NET_SERVER_FEED_FEED_HUB_H_
