#include "hotledger/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <future>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "engine/api/ledger.h"
#include "engine/base/check.h"
#include "engine/base/mutex.h"
#include "engine/format/schema.h"
#include "net/client/calls.h"
#include "net/client/client_connection.h"
#include "net/client/retry_limits.h"

namespace hotledger {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kLongestDial{3000};
// With several addresses, the client tries the next one when connecting takes kLongestRedial, or
// when a server stays silent for kFirstSilence.
constexpr milliseconds kLongestRedial{1000};
constexpr milliseconds kFirstSilence{1500};
constexpr milliseconds kFirstBackoff{5};
constexpr milliseconds kLongestBackoff{150};

// Returns 1 to 2 times `least`, so that clients that failed together don't all return at once.
Clock::duration Jittered(milliseconds least) {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::chrono::duration_cast<Clock::duration>(
      least * std::uniform_real_distribution(1.0, 2.0)(random));
}

// Returns how long to wait before a retry, if a rate limit or overload turned away every command.
// If only some were turned away it returns nothing, because resending those would reorder them.
std::optional<milliseconds> WaitBeforeRetry(const Replies& replies) {
  int64_t longest_ms = 0;
  for (const Reply& reply : replies) {
    if (reply.status != Status::kRateLimited && reply.status != Status::kOverloaded) {
      return std::nullopt;
    }
    longest_ms = std::max(longest_ms, reply.retry_after_ms);
  }
  return std::clamp<milliseconds>(milliseconds(longest_ms), kFirstBackoff, std::chrono::hours(24));
}

// Start, Submit, Await and Queue run on the caller's thread, and the rest on the client's own.
class Client final : public Ledger, private ClientConnection::Owner {
 public:
  Client(std::vector<Address> addresses, ClientOptions options, std::shared_ptr<Tls> tls)
      : addresses_(std::move(addresses)), options_(std::move(options)), tls_(std::move(tls)) {}

  ~Client() override {
    backlog_.AwaitEmpty();
    io_.stop();
  }

  // Tries each address once.
  absl::Status Start() {
    std::future<absl::Status> started = starting_.emplace().get_future();
    Dial();
    thread_ = std::jthread([this, work = asio::make_work_guard(io_)] { io_.run(); });
    return started.get();
  }

  void Submit(Batch batch, Callback done) override {
    Queue(std::move(batch), std::move(done), Clock::now() + options_.timeout);
  }

 private:
  Replies Await(Batch batch) override {
    const Clock::time_point deadline = Clock::now() + options_.timeout;
    while (true) {
      ReplySlot slot;
      Queue(
          batch, [&](Replies replies) { slot.Fill(std::move(replies)); }, deadline);
      Replies replies = slot.Await();
      const std::optional<milliseconds> wait = WaitBeforeRetry(replies);
      if (!wait) budget_.Earn();
      // A retry that ran out of time would turn a plain refusal into an unknown outcome.
      if (!wait || Clock::now() + 2 * *wait > deadline - options_.timeout / 2 || !budget_.Spend()) {
        return replies;
      }
      std::this_thread::sleep_for(Jittered(*wait));
    }
  }

  void Queue(Batch batch, Callback done, Clock::time_point deadline) {
    const size_t bytes = batch.bytes().size();
    const size_t count = batch.size();
    backlog_.Add(bytes);
    auto finish = [this, bytes, done = std::move(done)](Replies replies) {
      backlog_.Finish(bytes, done, std::move(replies));
    };
    const MutexLock lock(mutex_);
    if (submitted_.empty()) asio::post(io_, [this] { TakeSubmitted(); });
    submitted_.push_back({std::move(batch).bytes(), count, std::move(finish), deadline});
  }

  void TakeSubmitted() {
    std::vector<Call> taken;
    {
      const MutexLock lock(mutex_);
      taken.swap(submitted_);
    }
    if (!failed_ && !breaker_.open()) {
      if (calls_.empty()) waiting_since_ = Clock::now();
      for (Call& call : taken) calls_.Add(std::move(call));
      return Send();
    }
    Calls refused;
    for (Call& call : taken) refused.Add(std::move(call));
    refused.FailAll(Status::kUnreachable, failed_
                                              ? "an earlier command failed"
                                              : "the circuit breaker is open: " + last_failure_);
  }

  void Send() {
    WatchDeadline();
    if (connection_ != nullptr) {
      connection_->Write();
    } else if (!backing_off_) {
      Dial();
    }
  }

  Clock::time_point Deadline() const {
    return options_.in_order ? std::max(calls_.first_deadline(), last_reply_ + options_.timeout)
                             : calls_.first_deadline();
  }

  // A machine that has died closes no connection, so a long silence counts as a failure. The limit
  // doubles each time, so that a read that is merely slow can finish.
  Clock::time_point SilenceLimit() const {
    if (addresses_.size() == 1) return Clock::time_point::max();
    const Clock::time_point since = connection_ != nullptr && connection_->welcomed()
                                        ? std::max(last_reply_, waiting_since_)
                                        : Clock::now();
    return since + kFirstSilence * (1 << std::min(silences_, 12));
  }

  // The timer is never reset before it fires, because setting it for each call would cost a system
  // call.
  void WatchDeadline() {
    if (watching_ || calls_.empty()) return;
    watching_ = true;
    deadline_.expires_at(std::min(Deadline(), SilenceLimit()));
    deadline_.async_wait([this](Stream::Error /*cancelled*/) {
      watching_ = false;
      if (calls_.empty()) return;
      if (Deadline() <= Clock::now()) return TimeOut();
      if (SilenceLimit() <= Clock::now()) {
        ++silences_;
        OnBroken(absl::UnavailableError("no answer"));
      }
      WatchDeadline();
    });
  }

  void TimeOut() {
    if (connection_ != nullptr && connection_->welcomed())
      last_failure_ = address_.Text() + " did not answer";
    if (connection_ != nullptr) MoveOn();
    silences_ = 0;
    FailAll(turned_away_ ? Status::kNotLeader : Status::kUnreachable,
            fmt::format("gave up after {} ms: {}", options_.timeout.count(), last_failure_));
    breaker_.OnTimeout();
    if (breaker_.open() && !failed_) Probe();
  }

  // While the breaker is open, this read is the only call. Any reply closes it.
  void Probe() {
    Batch batch;
    batch.Add(Lookup{"hotledger-client-probe"});
    calls_.Add(
        {std::move(batch).bytes(), 1, [](const Replies&) {}, Clock::now() + options_.timeout});
    Send();
  }

  void FailAll(Status unsent, std::string_view why) {
    failed_ = options_.in_order;
    calls_.FailAll(unsent, why);
  }

  void Dial() {
    connection_ =
        std::make_shared<ClientConnection>(io_, tls_, static_cast<ClientConnection::Owner&>(*this));
    calls_.Rewind();
    const bool only_chance = starting_ && addresses_.size() == 1;
    const milliseconds longest =
        starting_ || addresses_.size() == 1 ? kLongestDial : kLongestRedial;
    pause_.expires_after(only_chance ? options_.timeout : std::min(longest, options_.timeout));
    pause_.async_wait([this, connection = connection_](Stream::Error /*cancelled*/) {
      if (connection == connection_ && !connection->welcomed())
        OnBroken(absl::UnavailableError("no answer to a hello of the binary protocol"));
    });
    // It asks each address once for a standby, and then takes any node.
    const bool only_standby = seeks_standby() && !turned_away_ && failures_ < addresses_.size();
    connection_->Dial(address_,
                      {.token = options_.token,
                       .paced = options_.in_order,
                       .standby = options_.standby,
                       .only_standby = only_standby},
                      /*identify_peer=*/starting_.has_value());
  }

  void OnWelcome() override {
    refusal_.clear();
    waiting_since_ = Clock::now();
    if (starting_) std::exchange(starting_, std::nullopt)->set_value(absl::OkStatus());
  }

  void AppendNextFrame(std::string& out) override { calls_.AppendNextFrame(out); }

  absl::Status OnReplies(std::string_view replies) override {
    RETURN_IF_ERROR(calls_.Receive(replies));
    // Only now, because a reply that merely leads to a resend must not extend the deadline.
    last_reply_ = Clock::now();
    failures_ = 0;
    silences_ = 0;
    breaker_.OnReply();
    return absl::OkStatus();
  }

  // Closes the connection, and tries the next address if any call is waiting.
  void OnBroken(const absl::Status& why) override {
    last_failure_ = fmt::format("{}: {}", address_.Text(), std::string(why.message()));
    MoveOn();
    const std::optional<std::string> leader = calls_.TakeRedirect();
    turned_away_ = leader.has_value();
    if (leader) address_ = ParseAddress(*leader).value_or(address_);
    const size_t rounds = ++failures_ / addresses_.size();
    // One node may not have heard of a new token yet, so a refusal stands only after all were
    // tried.
    if (absl::IsUnauthenticated(why)) refusal_ = last_failure_;
    const bool refused = !refusal_.empty() && failures_ % addresses_.size() == 0;
    if (refused) last_failure_ = std::exchange(refusal_, "");
    if (starting_) {
      if (rounds == 0 || (rounds == 1 && seeks_standby() && !refused)) return Dial();
      std::exchange(starting_, std::nullopt)
          ->set_value(
              {refused ? absl::StatusCode::kUnauthenticated : absl::StatusCode::kUnavailable,
               "can't connect to " + last_failure_});
      return;
    }
    if (refused) {
      FailAll(Status::kUnauthorized, last_failure_);
      breaker_.OnReply();
    }
    backing_off_ = true;
    pause_.expires_after(Jittered(
        std::min(kLongestBackoff, kFirstBackoff * (1 << std::min<size_t>(rounds, 10)) / 2)));
    pause_.async_wait([this](Stream::Error /*cancelled*/) {
      backing_off_ = false;
      if (!calls_.empty()) Dial();
    });
  }

  bool seeks_standby() const { return options_.standby && addresses_.size() > 1; }

  void MoveOn() {
    std::exchange(connection_, nullptr)->HangUp();
    address_ = addresses_[++dials_ % addresses_.size()];
  }

  const std::vector<Address> addresses_;
  const ClientOptions options_;
  const std::shared_ptr<Tls> tls_;
  Backlog backlog_;
  RetryBudget budget_{options_.retry_share};
  Mutex mutex_;
  std::vector<Call> submitted_ ABSL_GUARDED_BY(mutex_);

  asio::io_context io_{1};
  asio::steady_timer deadline_{io_};
  asio::steady_timer pause_{io_};  // Times a connection attempt, or the pause after one.
  Calls calls_;
  Breaker breaker_{options_.breaker_timeouts};
  std::shared_ptr<ClientConnection> connection_;
  std::optional<std::promise<absl::Status>> starting_;
  Address address_ = addresses_.front();
  size_t dials_ = 0;
  size_t failures_ = 0;  // Since the last reply.
  int silences_ = 0;     // Likewise.
  Clock::time_point last_reply_;
  Clock::time_point waiting_since_;
  bool turned_away_ = false;  // The last connection reached a node that is not the leader.
  std::string last_failure_ = "no answer";
  std::string refusal_;
  bool failed_ = false;
  bool watching_ = false;
  bool backing_off_ = false;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Ledger>> Connect(std::string_view addresses,
                                                const ClientOptions& options) {
  if (options.timeout <= milliseconds(0) || options.timeout > std::chrono::hours(24)) {
    return absl::InvalidArgumentError("the timeout must be from 1 ms to a day");
  }
  if (options.token.size() > kMaxTokenBytes) {
    return absl::InvalidArgumentError(fmt::format("a token is at most {} bytes", kMaxTokenBytes));
  }
  std::vector<Address> parsed;
  for (const absl::string_view one : absl::StrSplit(std::string(addresses), ',')) {
    ASSIGN_OR_RETURN(parsed.emplace_back(),
                     ParseAddress(std::string(absl::StripAsciiWhitespace(one))));
  }
  std::shared_ptr<Tls> tls;
  if (options.tls || !options.tls_ca_file.empty()) {
    ASSIGN_OR_RETURN(tls, ClientTls(options.tls_ca_file));
  }
  auto client = std::make_unique<Client>(std::move(parsed), options, std::move(tls));
  RETURN_IF_ERROR(client->Start());
  return client;
}

}  // namespace hotledger
