#include "tools/common/feed_follower.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "engine/base/check.h"
#include "engine/json/json_feed.h"
#include "tools/common/retry.h"
#include "tools/common/table.h"
#include "tools/common/tag_flag.h"

namespace hotledger {
namespace {

// Without this check, `feed --follow | head` would keep running until the next entry.
bool ReaderHasGone() {
  pollfd output{.fd = STDOUT_FILENO, .events = 0, .revents = 0};
  return poll(&output, 1, 0) > 0;
}

}  // namespace

absl::Status Outage::Wait(const absl::Status& why, bool bounded) {
  using std::chrono::milliseconds;
  const auto now = std::chrono::steady_clock::now();
  if (reason_.empty()) since_ = now;
  if (bounded && now - since_ > std::chrono::seconds(30)) return why;
  const std::string reason = fmt::format("waiting for {}: {}", peer_, std::string(why.message()));
  if (reason != std::exchange(reason_, reason)) Tell(fmt::format("hotledger: {}\n", Inert(reason)));
  std::this_thread::sleep_for(std::clamp(std::chrono::floor<milliseconds>(now - since_) / 4,
                                         milliseconds(20), milliseconds(1000)));
  return absl::OkStatus();
}

void Outage::End() {
  if (!std::exchange(reason_, {}).empty()) Tell(fmt::format("hotledger: {} is back\n", peer_));
}

absl::StatusOr<FeedFollower> FeedFollower::Start(const Location& location, bool live,
                                                 bool allow_gaps) {
  FeedFollower follower(location, live && !location.server.empty());
  ASSIGN_OR_RETURN(follower.ledger_, OpenOrConnect(location, /*create=*/false));
  ASSIGN_OR_RETURN(follower.start_end_, EndOf(*follower.ledger_));
  if (allow_gaps) return follower;
  ASSIGN_OR_RETURN(const Reply end, RunWithRetries(*follower.ledger_, Entries{kMaxAmount, 1}));
  if (end.page != nullptr && end.page->end_time) {
    return absl::InvalidArgumentError(
        "this needs the whole feed; use a token without --accounts, --keys or --tenant");
  }
  return follower;
}

absl::StatusOr<bool> FeedFollower::NoticeRestore() {
  ASSIGN_OR_RETURN(const FeedPosition end, EndOf(*ledger_));
  if (end.ledger != start_end_.ledger || end.history == start_end_.history) return false;
  start_end_ = end;
  return true;
}

absl::Status FeedFollower::CheckAfter(Seq after) const {
  if (after <= start_end_.seq) return absl::OkStatus();
  // A standby may only be behind. This read waits for it, or else goes to the leader.
  if (location_.standby && RunWithRetries(*ledger_, ReadFeed{.after = after, .before_seq = 0}).ok())
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("--after is {}, but the last entry is {}", after, start_end_.seq));
}

void FeedFollower::Seek(const FeedPosition& after) {
  feed_.emplace(*ledger_, after, live_ ? kMaxAmount : start_end_.seq, filter_);
  heard_ = false;
}

absl::Status FeedFollower::Reconnect() {
  ASSIGN_OR_RETURN(std::unique_ptr<Ledger> ledger, OpenOrConnect(location_, /*create=*/false));
  ledger_.swap(ledger);
  Seek(FeedPosition(position()));
  connected_ = true;
  return absl::OkStatus();
}

absl::Status FeedFollower::Next(absl::FunctionRef<void(const FeedEntry&)> visit) {
  const std::chrono::milliseconds longest(
      live_ ? std::clamp(static_cast<int>(location_.timeout_s * 500), 1, 500) : 0);
  absl::Status status = connected_ ? absl::OkStatus() : Reconnect();
  if (status.ok()) status = feed_->Next(visit, longest);
  heard_ = status.ok();
  if (heard_) outage_.End();
  if (absl::IsUnavailable(status) && live_) {
    connected_ = false;
  } else if (!absl::IsResourceExhausted(status)) {
    return status;
  }
  return outage_.Wait(status, /*bounded=*/!live_);
}

absl::StatusOr<FeedFilter> FilterFrom(const FilterFlags& flags) {
  std::vector<Tag> tags;
  Problem problem = ReadTagFlags(flags.tags, tags);
  const ReadFeed query{.prefix = flags.prefix, .tags = Tags(tags), .low = flags.low};
  if (!problem) problem = Validate(query);
  if (problem) return absl::InvalidArgumentError(*problem);
  return FilterOf(query);
}

absl::Status PrintFeed(const Location& location, const FeedFlags& flags) {
  const std::optional<int64_t> wanted = IdFrom(flags.history);
  if (!flags.history.empty() && !wanted) {
    return absl::InvalidArgumentError("--history must be the 16 hex digits that a line shows");
  }
  ASSIGN_OR_RETURN(FeedFilter filter, FilterFrom(flags.filter));
  ASSIGN_OR_RETURN(FeedFollower follower,
                   FeedFollower::Start(location, flags.follow, /*allow_gaps=*/true));
  follower.Narrow(std::move(filter));
  const FeedPosition& end = follower.start_end();
  if (wanted.value_or(*end.history) == end.history)
    RETURN_IF_ERROR(follower.CheckAfter(flags.after));
  follower.Seek({flags.after, end.ledger, wanted ? wanted : end.history});
  const std::string history = IdText(*end.history);
  std::string lines;
  do {
    lines.clear();
    const absl::Status status = follower.Next([&](const FeedEntry& entry) {
      AppendFeedLine(lines, entry, history);
      lines += '\n';
    });
    RETURN_IF_ERROR(Print(lines));
    RETURN_IF_ERROR(
        ExplainIfGone(follower.ledger(), status, "pass that or a later seq as --after"));
  } while (!follower.done() && !(lines.empty() && ReaderHasGone()));
  return absl::OkStatus();
}

}  // namespace hotledger
