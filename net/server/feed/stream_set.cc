#include "net/server/feed/stream_set.h"

#include <algorithm>
#include <utility>

#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "engine/format/feed_schema.h"
#include "engine/json/json_feed.h"
#include "net/server/http/feed_request.h"

namespace hotledger {
namespace {

constexpr int64_t kLeastStride = 256;

// A stream is listed under the value of one of its tags.
std::string TagValueOf(const FeedFilter& filter) {
  return std::string(filter.tags.Unpack().front().value);
}

}  // namespace

StreamSet::Streams& StreamSet::ListOf(const FeedFilter& filter) {
  if (!filter.tags.empty()) return by_tag_[TagValueOf(filter)];
  if (!filter.prefix.empty()) return by_prefix_[filter.prefix];
  return filter.low ? low_ : unfiltered_;
}

void StreamSet::Add(std::shared_ptr<EventStream> stream) {
  const FeedFilter& filter = stream->filter;
  ListOf(filter).push_back(stream.get());
  if (filter.tags.empty() && !filter.prefix.empty()) ++prefix_sizes_[filter.prefix.size()];
  streams_.push_back(std::move(stream));
}

void StreamSet::Remove(const EventStream& stream) {
  const auto found = std::ranges::find(streams_, &stream, &std::shared_ptr<EventStream>::get);
  if (found == streams_.end()) return;
  const FeedFilter& filter = stream.filter;
  Streams& list = ListOf(filter);
  std::erase(list, &stream);
  if (!filter.tags.empty()) {
    if (list.empty()) by_tag_.erase(TagValueOf(filter));
  } else if (!filter.prefix.empty()) {
    if (list.empty()) by_prefix_.erase(filter.prefix);
    if (--prefix_sizes_[filter.prefix.size()] == 0) prefix_sizes_.erase(filter.prefix.size());
  }
  found->swap(streams_.back());
  streams_.pop_back();
}

void StreamSet::Serve(Seq start, const EntryPage& page) {
  const Seq end = start + page.count;
  if (history_.empty()) history_ = IdText(page.history);
  active_ = 0;
  for (const auto& stream : streams_) {
    stream->active = stream->after >= start && stream->after < end && !stream->full();
    active_ += static_cast<size_t>(stream->active);
  }
  FeedEntry entry;
  for (Reader records(page.entries); !records.empty() && active_ > 0;) {
    INVARIANT(DecodeFeedEntry(records.Record(), entry));
    Match(entry);
    if (entry.follows == 0) EmitMatches(entry.seq, start);
  }
  for (const auto& stream : streams_) {
    if (stream->active) {
      stream->after = end;
      stream->stride = std::min(2 * stream->stride, Entries{}.limit);
    }
    Flush(*stream);
  }
}

void StreamSet::Match(const FeedEntry& entry) {
  const size_t offset = starts_.size();
  const auto offer = [&](const Streams& streams) {
    for (EventStream* const stream : streams) {
      if (!stream->active || entry.seq <= stream->after ||
          std::exchange(stream->judged_seq, entry.seq) == entry.seq || !stream->filter.Keeps(entry))
        continue;
      if (starts_.size() == offset) {
        AppendEventId(starts_, history_, entry.seq);
        starts_ += "data: ";
        AppendFeedLineStart(starts_, entry);
      }
      ++stream->follows;
      found_.push_back({stream, offset, starts_.size() - offset});
    }
  };
  const auto offer_listed = [&](const auto& index, std::string_view key) {
    const auto listed = index.find(absl::string_view(key.data(), key.size()));
    if (listed != index.end()) offer(listed->second);
  };
  offer(unfiltered_);
  if (std::ranges::any_of(entry.accounts, &FeedAccount::low)) offer(low_);
  for (Reader tags(entry.tags); !tags.empty();) {
    const Tag tag{tags.Record(), tags.Record()};
    offer_listed(by_tag_, tag.value);
  }
  if (by_prefix_.empty()) return;
  ForEachAccountOf(entry, [&](std::string_view name) {
    for (const auto& [size, count] : prefix_sizes_) {
      if (size <= name.size()) offer_listed(by_prefix_, name.substr(0, size));
    }
  });
}

// A stream that fills up stops here, after `last`, which is never inside an atomic group.
void StreamSet::EmitMatches(Seq last, Seq start) {
  for (const auto& [stream, offset, size] : found_) {
    stream->events.append(starts_, offset, size);
    AppendFeedLineEnd(stream->events, --stream->follows, history_);
    stream->events += "\n\n";
    if (stream->follows > 0 || !stream->full()) continue;
    stream->active = false;
    stream->after = last;
    stream->stride = std::clamp(last - start, kLeastStride, Entries{}.limit);
    --active_;
  }
  found_.clear();
  starts_.clear();
}

void StreamSet::Flush(EventStream& stream) {
  if (stream.events.empty()) return;
  stream.unsent += std::ssize(stream.events);
  stream.send({std::exchange(stream.events, {})});
}

void StreamSet::SendPositions() {
  for (const auto& stream : streams_) {
    if (history_.empty() || stream->full()) continue;
    AppendEventId(stream->events, history_, stream->after);
    stream->events += '\n';
    Flush(*stream);
  }
}

void StreamSet::End(std::optional<Seq> position, const Reply& why) {
  for (const auto& stream : std::vector(streams_)) {
    if (position && stream->after != *position) continue;
    stream->send({why.message, why.status});
    Remove(*stream);
  }
}

const EventStream* StreamSet::FurthestBehind(Seq first, Seq end) const {
  const EventStream* furthest = nullptr;
  for (const auto& stream : streams_) {
    if (stream->after < first || stream->after >= end || stream->full()) continue;
    furthest = stream.get();
    end = stream->after;
  }
  return furthest;
}

}  // namespace hotledger
