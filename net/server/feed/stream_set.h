// Turns pages of the feed into the events of many streams. Each entry is decoded once, and written
// as JSON at most once, however many streams there are.

#ifndef NET_SERVER_FEED_STREAM_SET_H_
#define NET_SERVER_FEED_STREAM_SET_H_

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "net/server/session.h"

namespace hotledger {

// A stream gets no more events while this many of its bytes are unsent. It then falls behind, and
// later catches up from the journal.
inline constexpr int64_t kStreamBufferBytes = int64_t{256} << 10;

struct StreamOutput {
  std::string text;
  Status status = Status::kOk;  // Any other ends the stream, and `text` is then the reason.
};

// One client's stream.
struct EventStream {
  bool full() const { return unsent + std::ssize(events) >= kStreamBufferBytes; }

  const FeedFilter filter;
  std::function<void(StreamOutput)> send;  // It only queues, and any thread may call it.
  std::atomic<int64_t> unsent = 0;         // The connection lowers this as it writes.

  // Only the thread that serves the stream's set uses the rest.
  Seq after = 0;                     // It has been given all that it wants up to here.
  int64_t stride = Entries{}.limit;  // About how many entries it can pass before it is full.
  std::string events{};
  bool active = false;  // It takes part in the present page.
  Seq judged_seq = 0;   // The last entry that its filter was tried on.
  int64_t follows = 0;  // How many more events it gets of the present atomic group.
};

// The streams whose tokens see the same feed. Not thread-safe.
class StreamSet {
 public:
  bool empty() const { return streams_.empty(); }
  void Add(std::shared_ptr<EventStream> stream);
  void Remove(const EventStream& stream);  // It need not be in the set.

  // Serves the streams whose next entry is in `page`, which holds the entries after `start`.
  void Serve(Seq start, const EntryPage& page);

  // Sends each stream its position. That keeps a quiet connection alive, and spares a client that
  // reconnects the search through entries that its filter has already dropped.
  void SendPositions();

  // Ends the streams that are at `position`, or without one, all.
  void End(std::optional<Seq> position, const Reply& why);

  // Of the streams that have room and are from `first` to before `end`, the one furthest behind.
  const EventStream* FurthestBehind(Seq first, Seq end) const;

 private:
  using Streams = std::vector<EventStream*>;

  Streams& ListOf(const FeedFilter& filter);
  void Match(const FeedEntry& entry);
  void EmitMatches(Seq last, Seq start);
  static void Flush(EventStream& stream);

  std::vector<std::shared_ptr<EventStream>> streams_;
  std::string history_;

  // Each stream is in one of these lists, so that an entry meets only the filters that it may pass.
  absl::flat_hash_map<std::string, Streams> by_tag_;
  absl::flat_hash_map<std::string, Streams> by_prefix_;
  std::map<size_t, size_t> prefix_sizes_;  // How many streams have a prefix of each size.
  Streams low_;
  Streams unfiltered_;

  // The matches of one entry, or of one atomic group, and the starts of their events.
  struct Found {
    EventStream* stream;
    size_t offset;
    size_t size;
  };
  std::vector<Found> found_;
  std::string starts_;
  size_t active_ = 0;
};

}  // namespace hotledger

#endif  // NET_SERVER_FEED_STREAM_SET_H_
