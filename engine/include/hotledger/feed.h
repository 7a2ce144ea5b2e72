// The change feed: every durable entry, in order and without gaps, from any seq and then live.
//
//   hotledger::Feed feed(ledger, saved_position);
//   while (feed.Next([](const hotledger::FeedEntry& entry) { Publish(entry); }, 500ms).ok()) {
//     Save(feed.position());
//   }
//
// The reader pulls from the journal, so the ledger keeps nothing for it and never waits for it. A
// token that may not see everything gets only its own part of the feed, so its seqs have gaps.

#ifndef HOTLEDGER_FEED_H_
#define HOTLEDGER_FEED_H_

#include <chrono>
#include <future>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hotledger/hotledger.h"

namespace hotledger {

// A grant as an entry left it.
struct FeedGrant {
  Seq seq = 0;           // That of its credit.
  Amount remaining = 0;  // Includes `held`.
  Amount held = 0;
  int64_t priority = 0;
  std::optional<Time> expires_at{};
  std::string_view key{};  // Set only if nothing remained of it before this entry.
};

// An account as an entry left it.
struct FeedAccount {
  Amount overdraft() const { return available - balance + held; }

  std::string_view account{};
  Amount balance = 0;
  Amount available = 0;
  int64_t version = 0;
  Amount held = 0;
  Amount lapsed = 0;                // It went to @outside, besides the entry's legs.
  bool low = false;                 // The entry took `available` below `alert_below`.
  std::vector<FeedGrant> grants{};  // Those that the entry changed.
};

// One entry of the feed. Its strings are views, valid only during the call that visits it.
struct FeedEntry {
  // False if the legs only reserve or free.
  bool moves_money() const;

  // What its sender was answered.
  Reply reply() const;

  Seq seq = 0;
  Time time{};
  Status status = Status::kOk;   // Recorded refusals are entries too.
  List<Leg> legs{};              // As they moved, reserved or freed. A refund's run backwards.
  List<FeedAccount> accounts{};  // Each account named. None in a refusal or an `open`.
  std::optional<int64_t> leg{};  // The leg whose check failed.
  Seq original = 0;  // The hold or grant that this changes, or the entry that this refunds.
  std::string_view account{};  // These three explain a refusal, as in Reply.
  std::string_view limit{};
  std::optional<Amount> available{};
  Command command{};

  // An atomic group is an entry for the group, and then one for each step that was not a replay.
  Seq group = 0;                  // In a step: the group's own entry.
  int64_t follows = 0;            // How many more entries the group has.
  std::optional<int64_t> step{};  // In a refused group: the command that was refused.

  Tags tags{};            // The command's own, and those that it inherits.
  std::string_view by{};  // The name of the token that wrote the entry, if one did.
};

// The last entry that was read. Save it whole, together with what was made of that entry: a feed
// checks the parts that are set, and so never goes on in another ledger or a restored one.
struct FeedPosition {
  Seq seq = 0;
  std::optional<int64_t> ledger{};
  std::optional<int64_t> history{};
  std::optional<Time> time{};  // The time of the entry at `seq`.
};

// Keeps the entries that pass all the tests that are set. Of an atomic group it may keep only some
// entries, and `follows` then counts only those.
struct FeedFilter {
  bool empty() const { return prefix.empty() && tags.empty() && !low; }
  bool Keeps(const FeedEntry& entry) const;

  std::string prefix{};  // The entry names an account that starts with this.
  Tags tags{};           // It has all of these, as its own or by inheritance.
  bool low = false;      // It takes an account below its `alert_below`.
};

// Reads the feed. Only one thread at a time may use a Feed, and the ledger must outlive it.
class Feed {
 public:
  // Gives the entries after `after`, up to `last` or the end of the atomic group that it is in.
  // The ledger applies `filter`, so what that drops is never sent.
  explicit Feed(Ledger& ledger, const FeedPosition& after = {}, Seq last = kMaxAmount,
                FeedFilter filter = {})
      : ledger_(&ledger), position_(after), last_(last), filter_(std::move(filter)) {}

  // Visits the next entries, about 10,000 at most, and never stops inside an atomic group. If there
  // are none, waits up to `wait`, at most a second, for some. After a failure, position() still
  // tells what was visited:
  //
  //   kUnavailable, kResourceExhausted   the ledger is away or busy; call again
  //   kUnauthenticated                   the token was refused
  //   kAborted                           the position is not in this ledger's history
  //   kOutOfRange                        the entries after the position have been discarded
  absl::Status Next(absl::FunctionRef<void(const FeedEntry&)> visit,
                    std::chrono::milliseconds wait = {});

  const FeedPosition& position() const { return position_; }

  // Where the ledger ended when Next last heard from it.
  Seq ledger_seq() const { return ledger_seq_; }

 private:
  Command Request(Seq after, int64_t wait_ms) const;

  Ledger* ledger_;
  FeedPosition position_;
  Seq last_;
  FeedFilter filter_;
  Seq ledger_seq_ = 0;
  std::future<Reply> ahead_;  // The page after `ahead_seq_`, fetched while one is visited.
  Seq ahead_seq_ = 0;
};

}  // namespace hotledger

#endif  // HOTLEDGER_FEED_H_
