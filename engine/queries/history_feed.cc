// History's part in the change feed.

#include <fmt/core.h>

#include <algorithm>

#include "engine/format/feed_schema.h"
#include "engine/queries/history.h"
#include "engine/queries/receipt.h"
#include "engine/queries/scoped_feed.h"

namespace hotledger {
namespace {

// The most entries that one `feed` looks at, however few of them its filter keeps.
constexpr int64_t kMostSearchedEntries = 50'000;

// Adds entries of the journal to a page of the feed, as the read's token may see them.
class PageFiller {
 public:
  PageFiller(const Journal& journal, const AccountTable& names, const Scope* scope, EntryPage& page)
      : journal_(journal), names_(names), scope_(scope), page_(page) {}

  // Makes the page keep only what `filter` does, and end once it has `limit` entries.
  void Narrow(FeedFilter filter, int64_t limit) {
    filter_ = std::move(filter);
    wanted_ = limit;
  }

  // Goes from after `previous` to `last` or the end of its atomic group, or until the page is full.
  // It counts the entries up to `searched` without reading them.
  absl::Status Fill(Seq previous, Seq searched, Seq last, PastReader& past) {
    RETURN_IF_ERROR(past.Reach(previous));
    if (previous >= 1 && previous <= page_.last_seq) {
      ASSIGN_OR_RETURN(const BlockHeader header, past.cursor().HeaderAt(previous));
      page_.previous_time = header.time;
    }
    if (scope_ != nullptr || filter_) page_.end_time = page_.previous_time;
    if (searched > previous) {
      ASSIGN_OR_RETURN(const BlockHeader header, past.cursor().HeaderAt(searched));
      page_.end_time = header.time;
      page_.count = searched - previous;
    }
    const absl::Status status = journal_.ScanBlocks(
        searched + 1, last, [&](std::string_view block) { return Add(block, searched + 1, last); });
    return absl::IsCancelled(status) ? absl::OkStatus() : status;
  }

 private:
  absl::Status Add(std::string_view block, Seq first, Seq last) {
    size_t count = 0;
    const Seq end =
        last - HeaderOf(block).first_seq < kMostBlockEntries ? EndOfGroupIn(block, last) : last;
    for (BlockReader reader(block); reader.Next() && reader.entry().seq <= end;) {
      if (reader.entry().seq < first) continue;
      if (count == entries_.size()) entries_.emplace_back();
      RETURN_IF_ERROR(ReadEntry(reader.entry(), entries_[count++]));
    }
    group_end_ = count > 0 && entries_.front().in_group ? EndOfGroupIn(block, first) : 0;
    for (auto rest = std::span<const Entry>(entries_).first(count); !rest.empty() && wanted_ > 0;) {
      // A filter goes one atomic group or entry at a time, so that a page never ends in a group.
      const auto next = std::find_if(rest.begin() + 1, rest.end(),
                                     [&](const Entry& one) { return filter_ && !one.in_group; });
      const std::span<const Entry> taken(rest.begin(), next);
      filter_ ? AddKept(taken) : Append(page_.entries, taken);
      page_.count += std::ssize(taken);
      if (page_.end_time) page_.end_time = taken.back().time;
      rest = rest.subspan(taken.size());
    }
    return page_.entries.size() < kEntryPageBytes && wanted_ > 0 ? absl::OkStatus()
                                                                 : absl::CancelledError();
  }

  void Append(std::string& out, std::span<const Entry> entries) const {
    scope_ == nullptr ? AppendFeedEntries(out, entries, group_end_, names_)
                      : AppendScopedFeedEntries(out, entries, *scope_, names_);
  }

  // The filter sees only what the token may, so it can't be used to probe for the rest.
  void AddKept(std::span<const Entry> together) {
    records_.clear();
    Append(records_, together);
    List<std::string_view> kept;
    for (Reader records(records_); !records.empty();) {
      const std::string_view record = records.Record();
      INVARIANT(DecodeFeedEntry(record, shown_));
      if (filter_->Keeps(shown_)) kept.push_back(record);
    }
    int64_t follows = std::ssize(kept);
    wanted_ -= follows;
    for (const std::string_view record : kept) {
      if (together.size() == 1) return AppendText(page_.entries, record);
      INVARIANT(DecodeFeedEntry(record, shown_));
      shown_.follows = std::min(shown_.follows, --follows);
      AppendRecord(page_.entries, Reader(record).Record(), shown_);
    }
  }

  const Journal& journal_;
  const AccountTable& names_;
  const Scope* const scope_;
  EntryPage& page_;
  std::optional<FeedFilter> filter_;
  int64_t wanted_ = kNoLimit;

  std::vector<Entry> entries_;
  Seq group_end_ = 0;  // Of the atomic group that the page starts in, if it does.
  std::string records_;
  FeedEntry shown_;
};

}  // namespace

std::shared_ptr<EntryPage> History::EmptyPage(const PinnedRead& read) const {
  return std::make_shared<EntryPage>(
      EntryPage{.ledger = static_cast<int64_t>(store_.identity().ledger),
                .history = static_cast<int64_t>(store_.identity().history),
                .last_seq = read.seq});
}

absl::StatusOr<Reply> History::Answer(const Entries& query, const PinnedRead& read,
                                      PastReader& past) {
  const std::shared_ptr<EntryPage> page = EmptyPage(read);
  const Seq previous = query.from_seq - 1;
  RETURN_IF_ERROR(PageFiller(journal_, shared_.names(), read.filter, *page)
                      .Fill(previous, previous, std::min(read.seq, previous + query.limit), past));
  return Reply{.page = page};
}

absl::StatusOr<Reply> History::Answer(const ReadFeed& query, const PinnedRead& read,
                                      PastReader& past) {
  const std::shared_ptr<EntryPage> page = EmptyPage(read);
  if (!query.history.empty() && IdFrom(query.history) != page->history) {
    return Reply{.status = Status::kHistoryGone,
                 .message = fmt::format(
                     "the ledger's history is {}, not {}: it was restored, or is another ledger, "
                     "so its seqs may stand for other entries",
                     IdText(page->history), std::string_view(query.history))};
  }
  if (query.after > read.seq) {
    return Reply{
        .status = Status::kInvalid,
        .message = fmt::format("\"after\" is {}, but the last entry is {}", query.after, read.seq),
        .page = page};  // It lets Feed tell why.
  }
  const Seq last = std::min(read.seq, query.before_seq.value_or(kNoLimit) - 1);
  if (last < query.after) return Reply{.next = query.after, .page = page};

  PageFiller filler(journal_, shared_.names(), read.filter, *page);
  filler.Narrow(FilterOf(query), query.limit);
  const Seq searched = std::max(query.after, read.searched);
  RETURN_IF_ERROR(
      filler.Fill(query.after, searched, std::min(last, searched + kMostSearchedEntries), past));
  return Reply{.next = query.after + page->count, .page = page};
}

}  // namespace hotledger
