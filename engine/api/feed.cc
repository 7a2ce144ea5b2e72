#include "hotledger/feed.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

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

void ForEachAccountOf(const FeedEntry& entry, absl::FunctionRef<void(std::string_view)> visit) {
  const auto named = [&](std::string_view name) {
    if (!name.empty() && name != kOutside) visit(name);
  };
  for (const FeedAccount& one : entry.accounts) named(one.account);
  if (!entry.accounts.empty()) return;
  named(entry.account);
  const auto in_command = [&](const auto& command) { ForEachAccount(command, named, named); };
  std::visit(in_command, entry.command);
  if (const auto* const atomic = std::get_if<Atomic>(&entry.command)) {
    for (const Step& step : atomic->commands.Unpack()) std::visit(in_command, step);
  }
}

FeedFilter FilterOf(const ReadFeed& query) {
  return {std::string(query.prefix), Tags(query.tags.Unpack()), query.low};
}

bool FeedFilter::Keeps(const FeedEntry& entry) const {
  const auto is_low = [](const FeedAccount& one) { return one.low; };
  if (low && std::none_of(entry.accounts.begin(), entry.accounts.end(), is_low)) return false;
  for (Reader wanted(tags); !wanted.empty();) {
    const Tag tag{wanted.Record(), wanted.Record()};
    if (entry.tags.Find(tag.name) != tag.value) return false;
  }
  if (prefix.empty()) return true;
  bool named = false;
  ForEachAccountOf(entry,
                   [&](std::string_view name) { named = named || name.starts_with(prefix); });
  return named;
}

std::string IdText(int64_t id) { return fmt::format("{:016x}", static_cast<uint64_t>(id)); }

std::optional<int64_t> IdFrom(std::string_view text) {
  uint64_t id = 0;
  if (text.size() != 16 || std::from_chars(text.begin(), text.end(), id, 16).ptr != text.end()) {
    return std::nullopt;
  }
  return static_cast<int64_t>(id);
}

// The result has its own copy of the text, so that a read ahead doesn't depend on this object.
Command Feed::Request(Seq after, int64_t wait_ms) const {
  const int64_t limit = std::clamp<Seq>(last_ - after, 1, Entries{}.limit);
  if (filter_.empty()) return Entries{after + 1, limit, wait_ms};
  return ReadFeed{.after = after,
                  .limit = limit,
                  .wait_ms = wait_ms,
                  .prefix = std::string(filter_.prefix),
                  .tags = Tags(filter_.tags.Unpack()),
                  .low = filter_.low,
                  .before_seq = std::min(std::max(last_, after), kMaxAmount - 1) + 1};
}

absl::Status Feed::Next(absl::FunctionRef<void(const FeedEntry&)> visit,
                        std::chrono::milliseconds wait) {
  const Command request =
      Request(position_.seq, std::clamp<int64_t>(wait.count(), 0, SchemaOf("wait_ms").max));
  std::future<Reply> ahead = std::move(ahead_);
  const Reply reply =
      ahead.valid() && ahead_seq_ == position_.seq ? ahead.get() : ledger_->Run(request);
  if (reply.page == nullptr) return FailureOf(reply);
  const EntryPage& page = *reply.page;
  RETURN_IF_ERROR(CheckContinues(position_, page));
  if (!reply.ok()) return FailureOf(reply);
  position_ = {position_.seq, page.ledger, page.history, page.previous_time};
  ledger_seq_ = page.last_seq;

  ahead_seq_ = position_.seq + page.count;
  if (ahead_seq_ < std::min(last_, page.last_seq)) {
    // Read the next page on a thread of its own. With Submit, the caller's other callbacks would
    // wait behind the read.
    ahead_ = std::async(std::launch::async, [ledger = ledger_, next = Request(ahead_seq_, 0)] {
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
