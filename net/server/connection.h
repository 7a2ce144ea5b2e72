// A Connection is one client's socket, and a Worker is the network thread that serves it.

#ifndef NET_SERVER_CONNECTION_H_
#define NET_SERVER_CONNECTION_H_

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/base/mutex.h"
#include "net/protocol/read_buffer.h"
#include "net/protocol/stream.h"
#include "net/server/admission.h"
#include "net/server/feed/feed_hub.h"
#include "net/server/server.h"
#include "net/server/session.h"

namespace hotledger {

class Connection;

// An event loop and its connections. Any thread may call `io` and `size`. Only the loop's own
// thread may call the other methods, or any method of its connections.
class Worker : public std::enable_shared_from_this<Worker> {
 public:
  using Clock = std::chrono::steady_clock;

  // `limits.buffer_bytes` is this worker's share of the server's limit.
  Worker(Service& service, FeedHub& hub, const ServerLimits& limits);

  boost::asio::io_context& io() { return io_; }
  size_t size() const { return size_; }

  // Runs until Stop is called and every connection has closed.
  void Run();
  void Stop();

  // Starts serving `socket`. If `refused`, it only reports too many connections and closes.
  void Adopt(Socket socket, const std::shared_ptr<Tls>& tls, std::unique_ptr<Session> session,
             bool refused);

 private:
  friend class Connection;

  void Enqueue(std::shared_ptr<Job> job);

  // Runs `work` on this worker, after all that any thread has passed here before.
  void PostInOrder(std::function<void()> work);
  void Count(ptrdiff_t more_bytes);
  void Remove(const std::shared_ptr<Connection>& connection);
  void Patrol();
  void RunInbox();
  void Evict();
  bool crowded() const { return held_bytes_ > limits_.buffer_bytes / 2; }

  Service& service_;
  Pipeline& pipeline_;
  FeedHub& hub_;
  const ServerLimits limits_;
  boost::asio::io_context io_{1};
  boost::asio::steady_timer patrol_{io_};
  std::unordered_set<std::shared_ptr<Connection>> connections_;
  std::atomic<size_t> size_ = 0;
  size_t held_bytes_ = 0;
  std::shared_ptr<Job> last_job_;  // Set while a wake-up of the pipeline is pending.
  Mutex inbox_mutex_;
  std::vector<std::function<void()>> inbox_ ABSL_GUARDED_BY(inbox_mutex_);
  bool evicting_ = false;
  bool stopping_ = false;
};

class Connection final : public Link,
                         private Admission::Exits,
                         public std::enable_shared_from_this<Connection> {
 public:
  Connection(Worker& worker, Socket socket, const std::shared_ptr<Tls>& tls,
             std::unique_ptr<Session> session);

  std::string& output() override { return output_; }
  Address local_address() override;
  bool LogIn(std::string_view token) override;
  void Pace() override;
  void UseReserve(bool wanted) override { admission_.UseReserve(wanted); }
  void Submit(std::string commands) override;
  void AllowStandby(bool allowed) override { allows_standby_ = allowed; }
  bool is_ready_standby() override;
  void StreamFeed(StreamRequest request) override;
  void Finish(Status status, std::string message) override;

  void Start();
  void Stop();  // For shutdown: answers what is in flight, and then closes.

  // Parses, writes and reads as far as the limits allow. Every event handler ends by calling this.
  void Advance();
  void Close();

  // When the server began to wait for the peer to log in, continue a request or read its replies.
  // Empty if the server is not waiting for the peer.
  std::optional<Worker::Clock::time_point> waiting_since() const;
  void CheckTime(Worker::Clock::time_point now);

 private:
  // Why the connection is closing, and how far that has got.
  struct Farewell {
    Status status;
    std::string message;
    bool said = false;
    std::optional<Worker::Clock::time_point> sent{};
  };

  void Run(std::shared_ptr<Job> job) override;
  void SubmitControl(std::string request, std::shared_ptr<const Credential> sender) override;
  void Deliver(std::string_view replies) override { session_->Reply(replies, *this); }

  // Wraps `then` in a function that any thread may call. `then` runs on the worker's thread, unless
  // the connection has closed by that time.
  template <class Then>
  auto FromAnyThread(Then then);

  bool OwesToken() const;
  bool MayBufferMoreOutput() const;
  bool MayTakeMore() const;
  bool amid_request() const { return !input_.unread().empty() || session_->partial_bytes() > 0; }
  void AwaitPace();
  void UseInput();
  void Read();
  void Write();

  Worker& worker_;
  Stream stream_;
  std::unique_ptr<Session> session_;
  std::shared_ptr<Caller> caller_;
  std::shared_ptr<const Credential> credential_;  // Null until the peer has logged in.
  Admission admission_;
  std::optional<boost::asio::steady_timer> pace_;  // Set while commands wait for a rate limit.
  std::unique_ptr<FeedHub::Subscription> subscription_;  // Set while it carries an event stream.
  bool allows_standby_ = false;

  ReadBuffer input_;
  std::string output_;
  std::string sending_;
  size_t sent_ = 0;
  // What `output_` and `sending_` count against the caller's budget for unsent replies.
  int64_t output_charge_ = 0;
  int64_t sending_charge_ = 0;
  size_t counted_bytes_ = 0;  // This connection's part of the worker's total.

  Worker::Clock::time_point opened_ = Worker::Clock::now();
  Worker::Clock::time_point last_received_ =
      opened_;  // Updated only while a request is incomplete.
  Worker::Clock::time_point last_sent_ = opened_;
  std::optional<Farewell> farewell_;
  bool started_ = false;       // The TLS handshake, if any, is over.
  bool input_used_up_ = true;  // The session has consumed all that it can.
  bool reading_ = false;
  bool writing_ = false;
  bool peer_done_ = false;  // The peer will send no more, though it may still read.
};

}  // namespace hotledger

#endif  // NET_SERVER_CONNECTION_H_
