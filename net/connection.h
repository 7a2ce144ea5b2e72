// One client's socket, and the thread that serves a share of them.

#ifndef NET_CONNECTION_H_
#define NET_CONNECTION_H_

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>

#include "net/read_buffer.h"
#include "net/server.h"
#include "net/session.h"

namespace hotledger {

struct Answer;
struct Caller;
struct Job;
class Connection;

using Socket =
    boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;

// An event loop and its connections. Only its own thread may call it, but for `io` and `size`.
class Worker : public std::enable_shared_from_this<Worker> {
 public:
  using Clock = std::chrono::steady_clock;

  // `limits.buffer_bytes` is this worker's share.
  Worker(Pipeline& pipeline, const ServerLimits& limits);

  boost::asio::io_context& io() { return io_; }
  size_t size() const { return size_; }

  // Runs until Stop is called and every connection has closed.
  void Run();
  void Stop();

  // A connection that is `refused` is told that there are too many.
  void Adopt(Socket socket, std::unique_ptr<Session> session, bool refused);

 private:
  friend class Connection;

  void Enqueue(std::shared_ptr<Job> job);
  void Count(ptrdiff_t more_bytes);
  void Remove(const std::shared_ptr<Connection>& connection);
  void Patrol();
  void Evict();
  bool crowded() const { return held_bytes_ > limits_.buffer_bytes / 2; }

  Pipeline& pipeline_;
  const ServerLimits limits_;
  boost::asio::io_context io_{1};
  boost::asio::steady_timer patrol_{io_};
  std::unordered_set<std::shared_ptr<Connection>> connections_;
  std::atomic<size_t> size_ = 0;
  size_t held_bytes_ = 0;
  std::shared_ptr<Job> last_job_;  // Set while the pipeline has not been told of it.
  bool evicting_ = false;
  bool stopping_ = false;
};

class Connection final : public Link, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Worker& worker, Socket socket, std::unique_ptr<Session> session);

  std::string& output() override { return output_; }
  void Submit(std::string commands) override;
  void Admit() override { admitted_ = true; }
  void Finish(Status status, std::string message) override;

  // Does whatever can be done now. Every event ends with this.
  void Advance();
  void Close();

  // Since when the server has been waiting for this peer to send the rest or to read, if it has.
  std::optional<Worker::Clock::time_point> waiting_since() const;
  void CheckTime(Worker::Clock::time_point now);

 private:
  struct Farewell {
    Status status;
    std::string message;
    bool said = false;
    std::optional<Worker::Clock::time_point> sent{};
  };

  bool MayTakeMore() const;
  void UseInput();
  void Read();
  void Write();
  void OnAnswer(Answer& answer, size_t job_bytes);

  Worker& worker_;
  Socket socket_;
  std::unique_ptr<Session> session_;
  std::shared_ptr<Caller> caller_;

  ReadBuffer input_;
  std::string output_;
  std::string sending_;
  size_t sent_ = 0;
  int64_t output_charge_ = 0;  // What `output_` and `sending_` took of the caller's room.
  int64_t sending_charge_ = 0;
  size_t unanswered_bytes_ = 0;
  size_t counted_bytes_ = 0;  // This connection's part of the worker's total.

  Worker::Clock::time_point opened_ = Worker::Clock::now();
  Worker::Clock::time_point last_received_ = opened_;  // Kept only amid a request.
  Worker::Clock::time_point last_sent_ = opened_;
  std::optional<Farewell> farewell_;
  bool admitted_ = false;
  bool input_used_up_ = true;  // The session has taken all that it can.
  bool reading_ = false;
  bool writing_ = false;
  bool peer_done_ = false;  // It will send no more, though it may still read.
};

}  // namespace hotledger

#endif  // NET_CONNECTION_H_
