// An entry of the change feed in binary: a record that holds its command as a text, then a struct.

#ifndef ENGINE_FORMAT_FEED_SCHEMA_H_
#define ENGINE_FORMAT_FEED_SCHEMA_H_

#include "engine/format/schema.h"
#include "hotledger/feed.h"

namespace hotledger {

BOOST_DESCRIBE_STRUCT(FeedGrant, (), (seq, remaining, held, priority, expires_at, key))
BOOST_DESCRIBE_STRUCT(FeedAccount, (),
                      (account, balance, available, version, held, lapsed, low, grants))
BOOST_DESCRIBE_STRUCT(FeedEntry, (),
                      (seq, time, status, legs, accounts, leg, original, account, limit, available,
                       group, follows, step, tags, by))

// False if `bytes`, the inside of a record, are malformed. `entry` views them.
bool DecodeFeedEntry(std::string_view bytes, FeedEntry& entry);

inline Op OpOf(const FeedEntry& entry) { return static_cast<Op>(entry.command.index()); }

// Calls `visit` with each account that the entry or its command names, perhaps more than once.
void ForEachAccountOf(const FeedEntry& entry, absl::FunctionRef<void(std::string_view)> visit);

// The result has its own copy of the text.
FeedFilter FilterOf(const ReadFeed& query);

// Convert a ledger id or a history id to and from 16 hex digits.
std::string IdText(int64_t id);
std::optional<int64_t> IdFrom(std::string_view text);

}  // namespace hotledger

#endif  // ENGINE_FORMAT_FEED_SCHEMA_H_
