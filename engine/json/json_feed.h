// Entries of the change feed as JSON. Every protocol gives the same lines.

#ifndef ENGINE_JSON_JSON_FEED_H_
#define ENGINE_JSON_JSON_FEED_H_

#include <string>
#include <string_view>

#include "hotledger/feed.h"

namespace hotledger {

// A line in two parts. The first is the same for every filter. There is no newline.
void AppendFeedLineStart(std::string& out, const FeedEntry& entry);
void AppendFeedLineEnd(std::string& out, int64_t follows, std::string_view history);

inline void AppendFeedLine(std::string& out, const FeedEntry& entry, std::string_view history) {
  AppendFeedLineStart(out, entry);
  AppendFeedLineEnd(out, entry.follows, history);
}

// Appends `last_seq`, `entries` and `history` to the other fields of the reply to `feed`.
void AppendFeedFields(std::string& out, const EntryPage& page);

}  // namespace hotledger

#endif  // ENGINE_JSON_JSON_FEED_H_
