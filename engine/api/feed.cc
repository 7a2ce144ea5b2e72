#include "hotledger/feed.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/books/grant_draft.h"
#include "engine/format/command_codec.h"
#include "engine/format/feed_schema.h"
#include "engine/format/reply_codec.h"
#include "engine/format/tags.h"

namespace hotledger {
namespace {

absl::Status CheckContinues(const FeedPosition& position, const EntryPage& page) {
  std::string why;
  if (position.ledger && *position.ledger != page.ledger) {
    why = "they came from another ledger";
  } else if (position.history && *position.history != page.history) {
    why = "they came from another history, as they would before a restore";
  } else if (position.seq > page.last_seq) {
    why = fmt::format("the ledger ends at seq {}", page.last_seq);
  } else if (position.time && *position.time != page.previous_time) {
    why = "the ledger has another entry there, as it would if its folder was replaced by a copy";
  } else {
    return absl::OkStatus();
  }
  return absl::AbortedError(
      fmt::format("can't go on from the entries up to seq {}: {}", position.seq, why));
}

}  // namespace

[[gnu::flatten]] bool DecodeFeedEntry(std::string_view bytes, FeedEntry& entry) {
  // The longest list is of the grants that one entry changes, and each takes some of its bytes.
  Reader reader(bytes, kMaxEntryBytes / 4);
  const std::string_view command = reader.Record();
  reader.Get(entry);
  if (!reader.finished() || command.empty() || !IsCommand(OpOf(command))) return false;
  return WithCommandType(OpOf(command), [&]<class T>(const T& /*blank*/) {
    T* const same = std::get_if<T>(&entry.command);
    T& fields = same != nullptr ? *same : entry.command.emplace<T>();
    if (Read<T> || !DecodeCommand(command, fields)) return false;
    if (const std::string_view own = LabelsOfFields(fields).tags; !own.empty()) {
      static_cast<Text&>(entry.tags) = MergeTags(entry.tags, own);
    }
    return true;
  });
}

bool FeedEntry::moves_money() const { return MovesMoney(OpOf(*this)); }

Reply FeedEntry::reply() const {
  Reply reply{.status = status,
              .seq = seq,
              .time = time,
              .message = std::string(StatusMessage(status)),
              .leg = leg,
              .account = std::string(account),
              .limit = std::string(limit),
              .available = available,
              .step = step};
  for (const Leg& moved : legs) reply.amounts.push_back(moved.amount);
  for (const FeedAccount& one : accounts) {
    reply.accounts.push_back({.account = std::string(one.account),
                              .balance = one.balance,
                              .available = one.available,
                              .version = one.version,
                              .lapsed = one.lapsed != 0 ? std::optional(one.lapsed) : std::nullopt,
                              .low = one.low});
  }
  return reply;
}

Entries Feed::Request(Seq after) const {
  return {.from_seq = after + 1, .limit = std::clamp<Seq>(last_ - after, 1, Entries{}.limit)};
}

absl::Status Feed::Next(absl::FunctionRef<void(const FeedEntry&)> visit,
                        std::chrono::milliseconds wait) {
  Entries request = Request(position_.seq);
  request.wait_ms = std::clamp<int64_t>(wait.count(), 0, SchemaOf("wait_ms").max);
  std::future<Reply> ahead = std::move(ahead_);
  const Reply reply =
      ahead.valid() && ahead_seq_ == position_.seq ? ahead.get() : ledger_->Run(request);
  if (reply.page == nullptr) return FailureOf(reply);
  const EntryPage& page = *reply.page;
  RETURN_IF_ERROR(CheckContinues(position_, page));
  position_ = {position_.seq, page.ledger, page.history, page.previous_time};
  ledger_seq_ = page.last_seq;

  ahead_seq_ = position_.seq + page.count;
  if (ahead_seq_ < std::min(last_, page.last_seq)) {
    // Read the next page on a thread of its own. With Submit, the caller's other callbacks would
    // wait behind the read.
    ahead_ = std::async(std::launch::async, [ledger = ledger_, next = Request(ahead_seq_)] {
      return ledger->Run(next);
    });
  }
  if (position_.seq >= last_) return absl::OkStatus();
  const bool has_gaps = page.end_time.has_value();
  FeedEntry entry;
  for (Reader records(page.entries);
       !records.empty() && (position_.seq < last_ || entry.follows > 0 || has_gaps);) {
    if (!DecodeFeedEntry(records.Record(), entry) ||
        (has_gaps ? entry.seq <= position_.seq : entry.seq != position_.seq + 1)) {
      return absl::DataLossError(fmt::format("the feed is malformed after seq {}", position_.seq));
    }
    visit(entry);
    position_.seq = entry.seq;
    position_.time = entry.time;
  }
  if (has_gaps) position_ = {ahead_seq_, page.ledger, page.history, page.end_time};
  return absl::OkStatus();
}

}  // namespace hotledger
