#ifndef TOOLS_COMMON_FEED_FOLLOWER_H_
#define TOOLS_COMMON_FEED_FOLLOWER_H_

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/format/feed_schema.h"
#include "hotledger/feed.h"
#include "tools/common/location.h"

namespace hotledger {

// Pauses between attempts to reach something, and logs each new reason once.
class Outage {
 public:
  explicit Outage(std::string_view peer) : peer_(peer) {}

  // With `bounded`, returns `why` once the outage has lasted half a minute.
  absl::Status Wait(const absl::Status& why, bool bounded);
  void End();

 private:
  std::string_view peer_;
  std::string reason_;  // Empty unless there is an outage.
  std::chrono::steady_clock::time_point since_;
};

// Reads the feed through restarts of the daemon.
class FeedFollower {
 public:
  // A `live` follower waits for new entries. Any other stops at the ledger's current end, and so
  // does one that opens a folder, because nobody else can write to that.
  // Without `allow_gaps`, it fails for a token that may not see everything.
  static absl::StatusOr<FeedFollower> Start(const Location& location, bool live,
                                            bool allow_gaps = false);

  bool live() const { return live_; }
  const FeedPosition& start_end() const { return start_end_; }

  Ledger& ledger() { return *ledger_; }

  // Returns whether the ledger has been restored since start_end(), which then moves to its end.
  absl::StatusOr<bool> NoticeRestore();

  // Fails if the value of --after is beyond start_end().
  absl::Status CheckAfter(Seq after) const;

  // Takes effect at the next Seek.
  void Narrow(FeedFilter filter) { filter_ = std::move(filter); }

  // Sets where to read from. Call this before the methods below.
  void Seek(const FeedPosition& after);

  const FeedPosition& position() const { return feed_->position(); }
  Seq ledger_seq() const { return std::max({feed_->ledger_seq(), start_end_.seq, position().seq}); }
  bool heard() const { return heard_; }  // The ledger has answered the last Next.
  bool done() const { return !live_ && heard_ && position().seq >= start_end_.seq; }

  // Like Feed::Next, but it returns within about a second, and waits out an outage.
  absl::Status Next(absl::FunctionRef<void(const FeedEntry&)> visit);

 private:
  FeedFollower(Location location, bool live) : location_(std::move(location)), live_(live) {}

  absl::Status Reconnect();

  Location location_;
  bool live_;
  FeedPosition start_end_;
  FeedFilter filter_;
  Outage outage_{"the ledger"};
  bool connected_ = true;
  bool heard_ = false;
  std::unique_ptr<Ledger> ledger_;
  std::optional<Feed> feed_;
};

struct FilterFlags {
  std::string prefix;
  std::vector<std::string> tags;  // Each is NAME=VALUE.
  bool low = false;
};

absl::StatusOr<FeedFilter> FilterFrom(const FilterFlags& flags);

struct FeedFlags {
  FilterFlags filter;
  Seq after = 0;
  bool follow = false;
  std::string history;
};

// Prints each entry as a line of JSON.
absl::Status PrintFeed(const Location& location, const FeedFlags& flags);

}  // namespace hotledger

#endif  // TOOLS_COMMON_FEED_FOLLOWER_H_
