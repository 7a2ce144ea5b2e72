#include "hotledger/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/steady_timer.hpp>
#include <future>
#include <list>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "engine/api/ledger.h"
#include "engine/base/check.h"
#include "engine/base/mutex.h"
#include "engine/format/schema.h"
#include "net/client/backoff.h"
#include "net/client/calls.h"
#include "net/client/client_connection.h"
#include "net/client/io_runner.h"
#include "net/client/retry_limits.h"
#include "net/client/shared_client.h"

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
// With this many calls unanswered, Ask waits for the next reply. One is too few, as it may be a
// read that waits for the next command.
constexpr size_t kBusyCalls = 2;

// The functions up to Queue run on the caller's thread, and the rest on the one that IoRunner
// picks.
class Client final : public SharedClient, private ClientConnection::Owner, private IoRunner::Work {
 public:
  Client(std::vector<Address> addresses, ClientOptions options, std::shared_ptr<Tls> tls,
         Callers* callers)
      : addresses_(std::move(addresses)),
        options_(std::move(options)),
        tls_(std::move(tls)),
        callers_(callers) {}

  ~Client() override { backlog_.AwaitEmpty(); }

  // Tries each address once, unless `lazy`.
  absl::Status Start(bool lazy) {
    if (lazy) {
      runner_.Start();
      return absl::OkStatus();
    }
    std::future<absl::Status> started = starting_.emplace().get_future();
    Dial();
    runner_.Start();
    return started.get();
  }

  void Submit(Batch batch, Callback done) override {
    Queue(Admit(std::move(batch), std::move(done), Call::Kind::kSubmitted));
  }

  void Ask(Batch batch, Callback done, milliseconds lend) override {
    Queue(Admit(std::move(batch), std::move(done), Call::Kind::kAwaited),
          /*may_wait=*/true, lend);
  }

  void Flush() override { runner_.Notify({}); }

  void Abandon() override {
    abandoned_ = true;
    Flush();
  }

 private:
  Replies Await(Batch batch) override {
    ReplySlot slot;
    Queue(Admit(
        std::move(batch), [&](Replies replies) { slot.Fill(std::move(replies)); },
        Call::Kind::kAwaited));
    return slot.Await();
  }

  Call Admit(Batch batch, Callback done, Call::Kind kind) {
    const Clock::time_point deadline = Clock::now() + options_.timeout;
    const size_t count = batch.size();
    backlog_.Add(batch.bytes().size());
    return {std::move(batch).bytes(), count, std::move(done), deadline, kind};
  }

  bool MayWait() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return unanswered_ >= kBusyCalls || callers_->Backlogged(0);
  }

  void Queue(Call call, bool may_wait = false, milliseconds lend = {}) {
    {
      const MutexLock lock(mutex_);
      submitted_.push_back(std::move(call));
      if ((may_wait && MayWait()) || std::exchange(notified_, true)) return;
    }
    runner_.Notify(lend);
  }

  void End(const Call& call, Replies replies) {
    any_ended_ = true;
    backlog_.Finish(call.commands.size(), call.done, std::move(replies));
  }

  void EndOrRetry(Call& call) {
    if (call.kind == Call::Kind::kProbe) return;
    Replies replies = call.TakeReplies();
    if (call.kind == Call::Kind::kSubmitted) return End(call, std::move(replies));
    const std::optional<milliseconds> wait =
        call.all_final ? std::nullopt : WaitBeforeRetry(replies);
    if (!wait) budget_.Earn();
    // A retry that ran out of time would turn a plain refusal into an unknown outcome.
    if (!wait || Clock::now() + 2 * *wait > call.deadline - options_.timeout / 2 ||
        !budget_.Spend()) {
      return End(call, std::move(replies));
    }
    const auto timer = retries_.emplace(retries_.end(), io_, Jittered(*wait));
    Call again{std::move(call.commands), call.count, std::move(call.done), call.deadline,
               call.kind};
    timer->async_wait([this, timer, again = std::move(again),
                       replies = std::move(replies)](Stream::Error cancelled) mutable {
      retries_.erase(timer);
      cancelled ? End(again, std::move(replies)) : Queue(std::move(again));
    });
  }

  Calls NewCalls() {
    return Calls([this](Call& call) { EndOrRetry(call); });
  }

  void TakeSubmitted() override {
    std::vector<Call> taken;
    {
      const MutexLock lock(mutex_);
      taken.swap(submitted_);
      submitted_.reserve(taken.size());
      notified_ = false;
      unanswered_ = calls_.size() + taken.size();
    }
    if (abandoned_) {
      for (asio::steady_timer& timer : retries_) timer.cancel();
      for (Call& call : taken) calls_.Add(std::move(call));
      return calls_.FailAll(Status::kUnreachable, "the client was closed");
    }
    if (taken.empty()) return;
    if (!failed_ && !breaker_.open()) {
      if (calls_.empty()) waiting_since_ = Clock::now();
      for (Call& call : taken) calls_.Add(std::move(call));
      return Send();
    }
    Calls refused = NewCalls();
    for (Call& call : taken) refused.Add(std::move(call));
    refused.FailAll(Status::kUnreachable, failed_
                                              ? "an earlier command failed"
                                              : "the circuit breaker is open: " + last_failure_);
  }

  bool AfterHandler() override {
    if (callers_ == nullptr) return false;
    MutexLock lock(mutex_);
    unanswered_ = calls_.size();
    const bool due = !submitted_.empty() && !MayWait();
    lock.Unlock();
    if (due) {
      TakeSubmitted();
      return AfterHandler();  // They may have failed at once.
    }
    callers_->Wake();
    return std::exchange(any_ended_, false);
  }

  // A plain client never rests, so that its callbacks always run on its own thread.
  bool MayRest() override {
    if (callers_ == nullptr || starting_ || !calls_.empty() || !retries_.empty()) return false;
    const MutexLock lock(mutex_);
    return submitted_.empty();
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
    if (callers_ != nullptr) TakeSubmitted();  // They would only time out a moment later.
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
    calls_.Add({std::move(batch).bytes(), 1, nullptr, Clock::now() + options_.timeout,
                Call::Kind::kProbe});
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
    // The server can work on the calls that waited while these replies are handed out.
    if (callers_ != nullptr && !callers_->Backlogged(calls_.size())) TakeSubmitted();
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
  Callers* const callers_;  // Null in a plain client.
  Backlog backlog_;
  RetryBudget budget_{options_.retry_share};
  Mutex mutex_;
  std::vector<Call> submitted_ ABSL_GUARDED_BY(mutex_);
  size_t unanswered_ ABSL_GUARDED_BY(mutex_) = 0;  // The size of calls_, for other threads.
  bool notified_ ABSL_GUARDED_BY(mutex_) = false;  // The runner will take submitted_.
  std::atomic<bool> abandoned_ = false;

  asio::io_context io_{1};
  asio::steady_timer deadline_{io_};
  asio::steady_timer pause_{io_};  // Times a connection attempt, or the pause after one.
  std::list<asio::steady_timer> retries_;
  Calls calls_ = NewCalls();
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
  bool any_ended_ = false;
  IoRunner runner_{io_, *this};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Ledger>> Connect(std::string_view addresses,
                                                const ClientOptions& options) {
  return ConnectShared(addresses, options, nullptr);
}

absl::StatusOr<std::unique_ptr<SharedClient>> ConnectShared(std::string_view addresses,
                                                            const ClientOptions& options,
                                                            Callers* callers, bool lazy) {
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
  auto client = std::make_unique<Client>(std::move(parsed), options, std::move(tls), callers);
  RETURN_IF_ERROR(client->Start(lazy));
  return client;
}

}  // namespace hotledger
