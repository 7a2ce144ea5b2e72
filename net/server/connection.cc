#include "net/server/connection.h"

#include <algorithm>
#include <boost/asio/post.hpp>
#include <utility>
#include <vector>

#include "engine/base/poller.h"
#include "engine/format/reply_codec.h"
#include "engine/runtime/pipeline.h"

namespace hotledger {

namespace asio = boost::asio;
using boost::system::error_code;

Worker::Worker(Service& service, FeedHub& hub, const ServerLimits& limits)
    : service_(service), pipeline_(service.pipeline()), hub_(hub), limits_(limits) {}

void Worker::Run() {
  Patrol();
  for (Poller poller; !io_.stopped();) {
    if (!poller.Poll(limits_.busy_poll, [&] { return io_.poll() > 0 || io_.stopped(); }))
      io_.run_one();
  }
}

void Worker::Stop() {
  stopping_ = true;
  for (const auto& connection : std::vector(connections_.begin(), connections_.end())) {
    connection->Stop();
  }
  if (connections_.empty()) patrol_.cancel();
}

void Worker::Adopt(Socket socket, const std::shared_ptr<Tls>& tls, std::unique_ptr<Session> session,
                   bool refused) {
  if (stopping_) return;
  const auto connection =
      std::make_shared<Connection>(*this, std::move(socket), tls, std::move(session));
  ++service_.connections();
  connections_.insert(connection);
  size_ = connections_.size();
  if (refused) connection->Finish(Status::kOverloaded, "the server has too many connections");
  connection->Start();
  if (refused) connection->Close();  // The error is written at once, or not at all.
}

void Worker::Remove(const std::shared_ptr<Connection>& connection) {
  connections_.erase(connection);
  --service_.connections();
  size_ = connections_.size();
  if (stopping_ && connections_.empty()) patrol_.cancel();
}

// Wakes the pipeline only after every ready socket has been read, so that their commands share one
// commit.
void Worker::Enqueue(std::shared_ptr<Job> job) {
  if (last_job_ == nullptr) {
    asio::post(io_, [this] {
      pipeline_.Lend(*std::exchange(last_job_, nullptr));
      RunInbox();  // If this thread has committed, its reply need not wait for a poll.
    });
  }
  last_job_ = job;
  pipeline_.Enqueue(std::move(job));
}

// Asio keeps what this thread posts apart until its handler ends, so a later post from another
// thread could overtake it. A queue of our own keeps the order.
void Worker::PostInOrder(std::function<void()> work) {
  const MutexLock lock(inbox_mutex_);
  inbox_.push_back(std::move(work));
  if (inbox_.size() == 1) asio::post(io_, [this] { RunInbox(); });
}

void Worker::RunInbox() {
  std::vector<std::function<void()>> taken;
  {
    const MutexLock lock(inbox_mutex_);
    taken.swap(inbox_);
  }
  for (std::function<void()>& one : taken) std::exchange(one, nullptr)();
}

void Worker::Count(ptrdiff_t more_bytes) {
  held_bytes_ += static_cast<size_t>(more_bytes);
  if (more_bytes > 0 && held_bytes_ > limits_.buffer_bytes && !evicting_) Evict();
}

void Worker::Evict() {
  evicting_ = true;
  std::vector<std::pair<Clock::time_point, std::shared_ptr<Connection>>> slow;
  for (const auto& connection : connections_) {
    if (const auto since = connection->waiting_since()) slow.emplace_back(*since, connection);
  }
  std::sort(slow.begin(), slow.end());
  for (const auto& [since, connection] : slow) {
    if (held_bytes_ <= limits_.buffer_bytes / 4 * 3) break;
    connection->Close();
  }
  evicting_ = false;
}

// Checks every connection's timeouts from one timer. A timer for each request would cost more than
// the request itself.
void Worker::Patrol() {
  if (stopping_ && connections_.empty()) return;
  const Clock::time_point now = Clock::now();
  patrol_.expires_at(now + std::min(limits_.handshake_time, limits_.closing_time) / 5);
  patrol_.async_wait([this](error_code /*cancelled*/) { Patrol(); });
  for (const auto& connection : std::vector(connections_.begin(), connections_.end())) {
    connection->CheckTime(now);
  }
}

Connection::Connection(Worker& worker, Socket socket, const std::shared_ptr<Tls>& tls,
                       std::unique_ptr<Session> session)
    : worker_(worker),
      stream_(std::move(socket), tls),
      session_(std::move(session)),
      caller_(std::make_shared<Caller>(worker.limits_.connection_bytes)),
      admission_(worker.service_, *this) {}

void Connection::Start() {
  stream_.StartAsServer([this, self = shared_from_this()](error_code error) {
    started_ = true;
    error ? Close() : Advance();
  });
}

void Connection::Stop() {
  if (!started_) return Close();
  admission_.DropPaced();
  Finish(Status::kUnreachable, "the server is shutting down");
  Advance();
}

Address Connection::local_address() {
  error_code ignored;  // A socket that has no address is closed, and sends nothing more.
  const auto local = stream_.socket().local_endpoint(ignored);
  asio::ip::address host = local.address();
  if (host.is_v6() && host.to_v6().is_v4_mapped())
    host = asio::ip::make_address_v4(asio::ip::v4_mapped, host.to_v6());
  return {host.to_string(), local.port()};
}

bool Connection::LogIn(std::string_view token) {
  std::shared_ptr<const Credential> found = worker_.service_.access().Find(token);
  if (found == nullptr) return false;
  if (found->HasEnded()) {
    found->CountRefusals(Status::kUnauthorized, 1);
    return false;
  }
  found->NoteUse();
  credential_ = std::move(found);
  return true;
}

void Connection::Pace() {
  admission_.Pace();
  caller_->in_order = true;
}

void Connection::Submit(std::string commands) { admission_.Add(std::move(commands), credential_); }

template <class Then>
auto Connection::FromAnyThread(Then then) {
  return [worker = worker_.shared_from_this(), weak = weak_from_this(), then](auto result) {
    worker->PostInOrder([weak, then, result = std::move(result)] {
      const auto self = weak.lock();
      if (self == nullptr || !self->stream_.socket().is_open()) return;
      then(result);
      self->Advance();
    });
  };
}

void Connection::Run(std::shared_ptr<Job> job) {
  job->caller = caller_;
  job->allows_standby = allows_standby_;
  job->deliver = [post = FromAnyThread([this](const Answer& answer) {
                    output_charge_ += answer.charge;
                    admission_.OnAnswer(answer, Worker::Clock::now());
                    // Closing makes a connection pool look for the leader again.
                    if (caller_->turned_away)
                      Finish(Status::kNotLeader, std::string(StatusMessage(Status::kNotLeader)));
                  })](Answer& answer) {
    // The job holds this function, which holds the worker. Post the answer without the job, or a
    // stopped worker would be kept alive by its own queue.
    const std::shared_ptr<Job> keeps_this_function = std::move(answer.job);
    post(std::move(answer));
  };
  if (job->sets_clock_or_retention) worker_.service_.RecordChangesOf(*job);
  worker_.Enqueue(std::move(job));
}

void Connection::SubmitControl(std::string request, std::shared_ptr<const Credential> sender) {
  worker_.service_.SubmitControl(
      std::move(request), std::move(sender),
      FromAnyThread([this](const Reply& reply) { admission_.OnControlReply(reply); }));
}

bool Connection::is_ready_standby() {
  return !worker_.service_.Health().ok() && worker_.service_.Readiness().ok();
}

void Connection::StreamFeed(StreamRequest request) {
  if (farewell_) return;
  const bool sees_all = credential_->scope().sees_all();
  subscription_ = std::make_unique<FeedHub::Subscription>(
      worker_.hub_,
      FeedHub::Audience{sees_all ? nullptr : credential_->scope_if_narrowed(), allows_standby_},
      std::move(request), FromAnyThread([this](const StreamOutput& output) {
        if (credential_->HasEnded())
          Finish(Status::kUnauthorized, std::string(credential_->why_ended()));
        if (output.status != Status::kOk) Finish(output.status, output.text);
        if (farewell_) return;
        credential_->NoteUse();
        output_ += output.text;
      }));
}

void Connection::Finish(Status status, std::string message) {
  subscription_ = nullptr;
  if (!farewell_) farewell_ = Farewell{status, std::move(message)};
}

void Connection::Advance() {
  if (!started_ || !stream_.socket().is_open()) return;
  UseInput();
  AwaitPace();
  if (peer_done_ && input_used_up_) Finish(Status::kOk, "");
  if (farewell_ && !farewell_->said && admission_.idle()) {
    farewell_->said = true;
    if (farewell_->status != Status::kOk) {
      session_->SayGoodbye(farewell_->status, farewell_->message, *this);
    }
  }
  if (!writing_) Write();

  if (farewell_ && farewell_->said && !writing_) {
    // Closing with unread input would reset the connection, and the peer could lose its replies.
    if (peer_done_) return Close();
    error_code ignored;
    if (!farewell_->sent) {
      stream_.socket().shutdown(Socket::shutdown_send, ignored);
      farewell_->sent = Worker::Clock::now();
    }
  }
  if (!reading_ && !peer_done_ && (farewell_ || (input_used_up_ && MayTakeMore()))) Read();

  const size_t held = input_.capacity() + output_.capacity() + sending_.capacity() +
                      admission_.held_bytes() + session_->partial_bytes();
  worker_.Count(static_cast<ptrdiff_t>(held - std::exchange(counted_bytes_, held)));
}

bool Connection::MayBufferMoreOutput() const {
  return output_.size() < worker_.limits_.connection_bytes;
}

bool Connection::MayTakeMore() const {
  return MayBufferMoreOutput() && !admission_.blocked() && !session_->waiting() &&
         admission_.held_bytes() < (worker_.crowded() ? 1 : worker_.limits_.connection_bytes);
}

void Connection::UseInput() {
  while (true) {
    while (admission_.blocked() && MayBufferMoreOutput() && admission_.Step(Worker::Clock::now())) {
    }
    if (input_used_up_ || farewell_ || !MayTakeMore()) return;
    std::string_view rest = input_.unread();
    session_->Receive(rest, *this);
    const bool took = rest.size() < input_.unread().size();
    input_used_up_ = rest.empty() || (!took && !session_->waiting());
    input_.KeepOnly(rest);
  }
}

void Connection::AwaitPace() {
  if (pace_ || !admission_.paced_until() || !MayBufferMoreOutput()) return;
  pace_.emplace(worker_.io(), *admission_.paced_until());
  pace_->async_wait([this, self = shared_from_this()](error_code /*cancelled*/) {
    pace_.reset();
    Advance();
  });
}

void Connection::Read() {
  if (farewell_) input_.KeepOnly({});
  reading_ = true;
  if (amid_request()) last_received_ = Worker::Clock::now();
  stream_.ReadSome(input_.FreeSpace(),
                   [this, self = shared_from_this()](error_code error, size_t size) {
                     reading_ = false;
                     if (error && !Stream::IsEnd(error)) return Close();
                     peer_done_ = error.failed();
                     input_.Received(size);
                     input_used_up_ = false;
                     Advance();
                   });
}

void Connection::Write() {
  if (sent_ == sending_.size()) {
    worker_.pipeline_.Repay(*caller_,
                            std::exchange(sending_charge_, std::exchange(output_charge_, 0)));
    if (subscription_ != nullptr) subscription_->Sent(sending_.size());
    constexpr size_t kKeptBytes = 4096;
    sending_.clear();
    if (sending_.capacity() > kKeptBytes) sending_.shrink_to_fit();
    sending_.swap(output_);
    sent_ = 0;
    if (sending_.empty())
      return worker_.pipeline_.Repay(*caller_, std::exchange(sending_charge_, 0));
  }
  writing_ = true;
  last_sent_ = Worker::Clock::now();
  stream_.WriteSome(std::string_view(sending_).substr(sent_),
                    [this, self = shared_from_this()](error_code error, size_t size) {
                      writing_ = false;
                      if (error) return Close();
                      sent_ += size;
                      Advance();
                    });
}

void Connection::Close() {
  if (!stream_.socket().is_open()) return;
  error_code ignored;
  stream_.socket().close(ignored);
  if (pace_) pace_->cancel();
  subscription_ = nullptr;
  admission_.DropAll();
  worker_.pipeline_.Abandon(*caller_);
  worker_.Count(-static_cast<ptrdiff_t>(std::exchange(counted_bytes_, 0)));
  worker_.Remove(shared_from_this());
}

// Subscribers may stay without a token only while at most half of the connections are in use, so
// they can't lock out clients that have one.
bool Connection::OwesToken() const {
  return credential_ == nullptr &&
         (!session_->subscribed() ||
          std::cmp_greater(worker_.service_.connections().load(), worker_.limits_.connections / 2));
}

std::optional<Worker::Clock::time_point> Connection::waiting_since() const {
  if (writing_) return last_sent_;
  if (reading_ && amid_request()) return last_received_;
  if (OwesToken()) return opened_;
  return std::nullopt;
}

void Connection::CheckTime(Worker::Clock::time_point now) {
  const ServerLimits& limits = worker_.limits_;
  if (farewell_ && farewell_->sent) {
    if (now - *farewell_->sent > limits.closing_time / 5) Close();
  } else if (OwesToken() && now - opened_ > limits.handshake_time) {
    Finish(Status::kUnauthorized, "no token was shown in time");
    Advance();
    Close();
  } else if (now - waiting_since().value_or(now) >
             (worker_.stopping_ ? limits.closing_time : limits.stall_time)) {
    Close();
  } else if (credential_ != nullptr && credential_->HasEnded()) {
    // Don't wait for pending commands twice. By reading slowly, the peer could delay them and have
    // them run long after the revocation.
    if (farewell_ && !admission_.idle()) return Close();
    Finish(Status::kUnauthorized, std::string(credential_->why_ended()));
    Advance();
  } else if (session_->subscribed() && !farewell_) {
    session_->Announce(*this);
    Advance();
  }
}

}  // namespace hotledger
