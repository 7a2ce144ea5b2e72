// An entry of the change feed in binary: a record that holds its command as a text, then a struct.

#ifndef ENGINE_FORMAT_FEED_SCHEMA_H_
#define ENGINE_FORMAT_FEED_SCHEMA_H_

#include "engine/format/schema.h"
#include "hotledger/feed.h"

namespace hotledger {

BOOST_DESCRIBE_STRUCT(FeedAccount, (), (account, balance, available, version, held, lapsed, low))
BOOST_DESCRIBE_STRUCT(FeedEntry, (),
                      (seq, time, status, legs, accounts, leg, original, account, limit, available,
                       group, follows, step, tags))

// False if `bytes`, the inside of a record, are malformed. `entry` views them.
bool DecodeFeedEntry(std::string_view bytes, FeedEntry& entry);

inline Op OpOf(const FeedEntry& entry) { return static_cast<Op>(entry.command.index()); }

}  // namespace hotledger

#endif  // ENGINE_FORMAT_FEED_SCHEMA_H_
