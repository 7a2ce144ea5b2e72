#include "tools/webhook/webhook.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <random>
#include <thread>
#include <utility>

#include "engine/base/check.h"
#include "engine/json/json_feed.h"
#include "engine/json/json_writer.h"
#include "tools/common/modules.h"
#include "tools/common/retry.h"
#include "tools/webhook/position_file.h"
#include "tools/webhook/receiver.h"
#include "tools/webhook/signer.h"

namespace hotledger {
namespace {

constexpr std::chrono::milliseconds kFirstRedelivery{200};
constexpr std::chrono::minutes kLongestRedelivery{5};
constexpr std::chrono::seconds kLongestRetryAfter{3600};
constexpr int kAttemptsOfOneRun = 8;  // With --once. They take about half a minute.
// A save costs two syncs. What was delivered since the last one is repeated after a crash.
constexpr std::chrono::milliseconds kSaveInterval{100};
constexpr std::chrono::seconds kIdleSaveInterval{1};
constexpr long kReceiverGone = 410;

std::atomic<bool> webhook_stopping = false;

struct WebhookMessage {
  FeedPosition position;
  std::string body;
};

std::string WebhookBodyOf(const FeedEntry& entry, std::string_view history) {
  std::string body =
      fmt::format(R"({{"type":"{}.{}","timestamp":"{}","data":)", OpName(OpOf(entry)),
                  StatusName(entry.status), TimeText(entry.time));
  AppendFeedLine(body, entry, history);
  return body + '}';
}

class WebhookSender {
 public:
  WebhookSender(const WebhookFlags& flags, const WebhookSigner& signer, Receiver& receiver,
                const PositionFile& file, const FeedPosition& start)
      : flags_(flags),
        signer_(signer),
        receiver_(receiver),
        file_(file),
        done_(start),
        saved_(start.seq) {}

  absl::Status Run(FeedFollower& follower) {
    absl::Status status;
    follower.Seek(done_);
    while (status.ok() && !webhook_stopping && !follower.done()) status = SendPage(follower);
    if (absl::IsCancelled(status)) status = absl::OkStatus();
    status.Update(SaveIfOlder({}));
    return status;
  }

 private:
  using Clock = std::chrono::steady_clock;

  absl::Status SendPage(FeedFollower& follower) {
    std::vector<WebhookMessage> messages;
    RETURN_IF_ERROR(follower.Next([&](const FeedEntry& entry) {
      messages.push_back(
          {{entry.seq, done_.ledger, done_.history, entry.time}, WebhookBodyOf(entry, history_)});
    }));
    for (const WebhookMessage& message : messages) {
      if (message.position.seq == flags_.skip) {
        Tell(fmt::format("hotledger: skipped seq {}\n", flags_.skip));
      } else {
        RETURN_IF_ERROR(Deliver(message));
      }
      done_ = message.position;
      RETURN_IF_ERROR(SaveIfOlder(kSaveInterval));
    }
    // What the filter dropped counts too, or a quiet webhook would fall off the end of a retention.
    done_ = follower.position();
    return SaveIfOlder(messages.empty() ? kIdleSaveInterval : Clock::duration());
  }

  // Tries until the receiver accepts the message. Fails with kCancelled on a signal.
  absl::Status Deliver(const WebhookMessage& message) {
    const Seq seq = message.position.seq;
    const std::string id = fmt::format("msg_{}_{}", history_, seq);
    Clock::duration pause = kFirstRedelivery;
    for (int attempt = 1; !webhook_stopping; ++attempt) {
      // The receiver compares this with its own clock, so it is never the ledger's time.
      const int64_t now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
      std::vector<std::string> headers = signer_.Headers(id, now, message.body);
      headers.emplace_back("Content-Type: application/json");
      const absl::StatusOr<ReceiverAnswer> answer = receiver_.Post(headers, message.body);
      const auto [code, retry_after] = answer.value_or(ReceiverAnswer{});
      if (code / 100 == 2) {
        if (attempt > 1)
          Tell(fmt::format("hotledger: seq {} was delivered at attempt {}\n", seq, attempt));
        return absl::OkStatus();
      }
      if (webhook_stopping) break;
      const std::string why =
          fmt::format("seq {} was not delivered: {}", seq,
                      answer.ok() ? fmt::format("the receiver answered {}", code)
                                  : std::string(answer.status().message()));
      if (code == kReceiverGone) return absl::AbortedError(why + ", so it wants no more");
      if (flags_.once && attempt == kAttemptsOfOneRun) return absl::UnavailableError(why);
      RETURN_IF_ERROR(SaveIfOlder({}));
      Rest(why, std::max<Clock::duration>(pause, std::clamp(retry_after, {}, kLongestRetryAfter)));
      pause = std::min<Clock::duration>(2 * pause, kLongestRedelivery);
    }
    return absl::CancelledError();
  }

  // The pause is a little longer than `least`, so that webhooks that failed together spread out.
  void Rest(const std::string& why, Clock::duration least) {
    const std::chrono::duration<double> pause =
        least * std::uniform_real_distribution(1.0, 1.25)(random_);
    Tell(fmt::format("hotledger: {}; trying again in {:.1f} s\n", why, pause.count()));
    for (const auto end = Clock::now() + pause; Clock::now() < end && !webhook_stopping;)
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }

  absl::Status SaveIfOlder(Clock::duration age) {
    if (done_.seq == saved_ || Clock::now() - saved_at_ < age) return absl::OkStatus();
    RETURN_IF_ERROR(file_.Save(done_));
    saved_ = done_.seq;
    saved_at_ = Clock::now();
    return absl::OkStatus();
  }

  const WebhookFlags& flags_;
  const WebhookSigner& signer_;
  Receiver& receiver_;
  const PositionFile& file_;
  FeedPosition done_;  // All up to here was delivered or left out.
  const std::string history_ = IdText(done_.history.value());
  Seq saved_;
  Clock::time_point saved_at_;
  std::minstd_rand random_{std::random_device{}()};
};

absl::StatusOr<std::unique_ptr<Receiver>> OpenReceiver(const WebhookFlags& flags) {
  ASSIGN_OR_RETURN(void* const open, LoadFromModule("hotledger-webhook.so", "HotledgerOpenReceiver",
                                                    "libcurl4-openssl-dev"));
  absl::StatusOr<std::unique_ptr<Receiver>> receiver;
  reinterpret_cast<decltype(&HotledgerOpenReceiver)>(open)(
      {flags.url, flags.ca_file, flags.allow_plaintext, [] { return webhook_stopping.load(); }},
      receiver);
  return receiver;
}

// A new position is saved before anything is read, so that a crash can't move the start.
absl::StatusOr<FeedPosition> NewWebhookPosition(FeedFollower& follower, std::optional<Seq> after,
                                                const PositionFile& file) {
  FeedPosition start = follower.start_end();
  RETURN_IF_ERROR(follower.CheckAfter(after.value_or(0)));
  start.seq = after.value_or(start.seq);
  ASSIGN_OR_RETURN(start, CompletePosition(follower.ledger(), start));
  RETURN_IF_ERROR(file.Save(start));
  return start;
}

}  // namespace

absl::Status DeliverWebhooks(const Location& location, const WebhookFlags& flags) {
  ASSIGN_OR_RETURN(FeedFilter filter, FilterFrom(flags.filter));
  ASSIGN_OR_RETURN(const WebhookSigner signer, WebhookSigner::Load(flags.secret_file));
  ASSIGN_OR_RETURN(const std::unique_ptr<Receiver> receiver, OpenReceiver(flags));
  PositionFile file(flags.position_file);
  ASSIGN_OR_RETURN(const std::optional<FeedPosition> saved, file.Take());
  ASSIGN_OR_RETURN(FeedFollower follower,
                   FeedFollower::Start(location, /*live=*/!flags.once, /*allow_gaps=*/true));
  follower.Narrow(std::move(filter));

  const std::string advice =
      fmt::format("delete {}, and pass --after with the seq to go on from", flags.position_file);
  const absl::StatusOr<FeedPosition> start = saved
                                                 ? CompletePosition(follower.ledger(), *saved)
                                                 : NewWebhookPosition(follower, flags.after, file);
  if (absl::IsAborted(start.status()))
    return absl::AbortedError(
        fmt::format("{}. To start anew, {}", std::string(start.status().message()), advice));
  RETURN_IF_ERROR(ExplainIfGone(follower.ledger(), start.status(), advice));

  for (const int signal : {SIGTERM, SIGINT})
    std::signal(signal, [](int /*signal*/) { webhook_stopping = true; });
  Tell(fmt::format("hotledger: delivering the entries after seq {}\n", start->seq));
  const absl::Status status = WebhookSender(flags, signer, *receiver, file, *start).Run(follower);
  return ExplainIfGone(follower.ledger(), status, advice);
}

}  // namespace hotledger
