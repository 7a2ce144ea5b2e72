#include "tools/common/retry.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <future>
#include <thread>
#include <vector>

#include "engine/base/check.h"
#include "engine/format/reply_codec.h"
#include "engine/format/schema.h"
#include "tools/common/progress_bar.h"

namespace hotledger {
namespace {

// Waits for a busy ledger, but not for one that takes nothing for a minute.
class BusyBackoff {
 public:
  void NoteProgress() { pauses_ = 0; }

  // Returns `failure`, unless another attempt is now due.
  absl::Status Pause(const absl::Status& failure) {
    constexpr std::chrono::milliseconds kPause{50};
    if (!absl::IsResourceExhausted(failure) || ++pauses_ * kPause > std::chrono::minutes(1)) {
      return failure;
    }
    if (pauses_ * kPause == std::chrono::seconds(2)) {
      Tell(fmt::format("hotledger: waiting: {}\n", std::string(failure.message())));
    }
    std::this_thread::sleep_for(kPause);
    return absl::OkStatus();
  }

 private:
  int pauses_ = 0;
};

// Calls `attempt` until it succeeds, or fails for another reason than a busy ledger.
absl::Status RetryWhileBusy(absl::FunctionRef<absl::Status()> attempt) {
  for (BusyBackoff backoff;;) {
    absl::Status status = attempt();
    if (status.ok()) return status;
    RETURN_IF_ERROR(backoff.Pause(status));
  }
}

struct Flight {
  std::vector<size_t> numbers{};
  std::future<Replies> replies{};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Ledger>> OpenForBulkWrites(Location location, bool dry_run) {
  // An in-order connection would reject the retries, once the ledger had turned one command away as
  // overloaded.
  location.in_order = false;
  absl::StatusOr<std::unique_ptr<Ledger>> ledger = OpenOrConnect(location, /*create=*/!dry_run);
  if (dry_run && absl::IsNotFound(ledger.status())) return nullptr;
  return ledger;
}

absl::StatusOr<Reply> RunWithRetries(Ledger& ledger, const Command& command) {
  Reply reply;
  RETURN_IF_ERROR(RetryWhileBusy([&] {
    reply = ledger.Run(command);
    return reply.ok() ? absl::OkStatus() : FailureOf(reply);
  }));
  return reply;
}

absl::Status RunAllWithRetries(Ledger& ledger, size_t count,
                               absl::FunctionRef<void(size_t, Batch&)> add,
                               absl::FunctionRef<absl::Status(size_t, const Reply&)> take) {
  constexpr size_t kMostInBatch = 4096;
  constexpr size_t kLeastInBatch = 16;
  constexpr size_t kFlights = 4;
  size_t batch_size = kMostInBatch;
  size_t next = 0;
  std::deque<size_t> again;
  std::deque<Flight> flights;
  BusyBackoff backoff;
  while (next < count || !again.empty() || !flights.empty()) {
    if (flights.size() < kFlights && (next < count || !again.empty())) {
      Flight flight;
      Batch batch;
      while (batch.size() < batch_size && (next < count || !again.empty())) {
        const size_t number = again.empty() ? next++ : again.front();
        if (!again.empty()) again.pop_front();
        add(number, batch);
        if (batch.size() > flight.numbers.size()) flight.numbers.push_back(number);
      }
      if (batch.empty()) continue;
      const auto promise = std::make_shared<std::promise<Replies>>();
      flight.replies = promise->get_future();
      flights.push_back(std::move(flight));
      ledger.Submit(std::move(batch),
                    [promise](Replies replies) { promise->set_value(std::move(replies)); });
      continue;
    }
    const Replies replies = flights.front().replies.get();
    auto number = flights.front().numbers.begin();
    absl::Status busy;
    for (const Reply& reply : replies) {
      if (IsFinal(reply.status)) {
        backoff.NoteProgress();
        RETURN_IF_ERROR(take(*number++, reply));
        continue;
      }
      busy = FailureOf(reply);
      if (!absl::IsResourceExhausted(busy)) return busy;
      again.push_back(*number++);
    }
    flights.pop_front();
    batch_size =
        std::clamp(busy.ok() ? batch_size * 2 : batch_size / 2, kLeastInBatch, kMostInBatch);
    RETURN_IF_ERROR(backoff.Pause(busy));
  }
  return absl::OkStatus();
}

absl::StatusOr<FeedPosition> EndOf(Ledger& ledger) {
  ASSIGN_OR_RETURN(const Reply reply,
                   RunWithRetries(ledger, Entries{.from_seq = kMaxAmount, .limit = 1}));
  if (reply.page == nullptr) return absl::UnavailableError("the ledger's reply is malformed");
  return FeedPosition{reply.page->last_seq, reply.page->ledger, reply.page->history};
}

absl::Status CheckPosition(Ledger& ledger, const FeedPosition& position) {
  return CompletePosition(ledger, position).status();
}

absl::StatusOr<FeedPosition> CompletePosition(Ledger& ledger, const FeedPosition& position) {
  Feed feed(ledger, position, position.seq);
  RETURN_IF_ERROR(RetryWhileBusy([&] { return feed.Next([](const FeedEntry& /*entry*/) {}); }));
  return feed.position();
}

absl::StatusOr<Seq> SeqAt(Ledger& ledger, Time time, Seq last) {
  ASSIGN_OR_RETURN(const Reply position, RunWithRetries(ledger, Position{time}));
  return std::min(position.seq, last);
}

absl::Status ReadEntries(Ledger& ledger, const FeedPosition& after, Seq last,
                         absl::FunctionRef<void(const FeedEntry&)> visit) {
  Feed feed(ledger, after, last);
  std::optional<ProgressBar> bar;
  while (feed.position().seq < last) {
    RETURN_IF_ERROR(RetryWhileBusy([&] { return feed.Next(visit); }));
    if (feed.ledger_seq() < last) {
      return absl::FailedPreconditionError("the ledger was replaced while it was being read");
    }
    if (last - after.seq > Entries{}.limit) {
      if (!bar) bar.emplace("reading entries");
      bar->Show(feed.position().seq - after.seq, last - after.seq);
    }
  }
  return absl::OkStatus();
}

absl::Status ListAccounts(Ledger& ledger, std::string_view prefix, std::optional<Seq> at_seq,
                          absl::FunctionRef<void(const AccountState&)> visit) {
  const auto fetch = [&](const std::string& after) {
    return RunWithRetries(ledger, Accounts{prefix, SchemaOf("limit").max, after, at_seq});
  };
  ASSIGN_OR_RETURN(Reply page, fetch(""));
  while (true) {
    std::future<absl::StatusOr<Reply>> next;
    if (!page.next_account.empty()) next = std::async(std::launch::async, fetch, page.next_account);
    for (const AccountState& state : page.accounts) visit(state);
    if (!next.valid()) return absl::OkStatus();
    ASSIGN_OR_RETURN(page, next.get());
  }
}

absl::StatusOr<Seq> StartOfFeed(Ledger& ledger) {
  ASSIGN_OR_RETURN(const FeedPosition end, EndOf(ledger));
  Seq low = 0;
  // The first probe is of 0, as most ledgers have all their history.
  for (Seq high = end.seq, probe = 0; low < high; probe = low + (high - low) / 2) {
    const absl::Status status = CheckPosition(ledger, {probe});
    if (status.ok()) {
      high = probe;
    } else if (absl::IsOutOfRange(status)) {
      low = probe + 1;
    } else {
      return status;
    }
  }
  return low;
}

absl::Status ExplainIfGone(Ledger& ledger, const absl::Status& failure, std::string_view advice) {
  if (!absl::IsOutOfRange(failure)) return failure;
  const absl::StatusOr<Seq> start = StartOfFeed(ledger);
  return absl::OutOfRangeError(fmt::format(
      "history_gone: this needs entries that have left the node{}. If the ledger has an archive, "
      "name it with --archive. Otherwise {}",
      start.ok() ? fmt::format(", and it has only those after seq {}", *start) : "", advice));
}

Exit ReportRefusal(const absl::Status& failure) {
  const Exit exit = Report(failure);
  return absl::IsAborted(failure) || absl::IsOutOfRange(failure) ? Exit::kRefused : exit;
}

Exit ReportStop(const absl::Status& failure, std::string_view consequence) {
  const Exit exit = ReportRefusal(failure);
  Tell(fmt::format("hotledger: {}\n", consequence));
  return exit;
}

}  // namespace hotledger
