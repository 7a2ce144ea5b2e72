#include "net/server/server.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <list>
#include <thread>
#include <utility>
#include <vector>

#include "engine/base/cpus.h"
#include "net/server/connection.h"

namespace hotledger {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Caps connections so that clients can never use up the file descriptors that storage needs.
size_t ConnectionsThatFit(size_t wanted) {
  constexpr rlim_t kStorageFiles = 1024;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<size_t>(wanted, files.rlim_cur - std::min(kStorageFiles, files.rlim_cur / 4 * 3));
}

absl::Status CantListen(const Address& address, const boost::system::system_error& error) {
  return absl::UnavailableError(
      fmt::format("can't listen on {}: {}", address.Text(), error.code().message()));
}

}  // namespace

absl::StatusOr<Port> Port::Bind(const Address& address) {
  try {
    asio::io_context io;
    const tcp::endpoint wanted =
        *tcp::resolver(io).resolve(address.host, std::to_string(address.port)).begin();
    tcp::acceptor acceptor(io, wanted.protocol());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.bind(wanted);
    const tcp::endpoint bound = acceptor.local_endpoint();
    Port port;
    port.address_ = {bound.address().to_string(), bound.port()};
    port.loopback_ = bound.address().is_loopback();
    port.socket_ = acceptor.release();
    return port;
  } catch (const boost::system::system_error& error) {
    return CantListen(address, error);
  }
}

Port::Port(Port&& other) noexcept
    : socket_(std::exchange(other.socket_, -1)),
      address_(std::move(other.address_)),
      loopback_(other.loopback_) {}

Port::~Port() {
  if (socket_ >= 0) close(socket_);
}

class Server::State {
 public:
  State(Service& service, ServerLimits limits)
      : max_connections_(ConnectionsThatFit(limits.connections)), hub_(service.pipeline()) {
    if (max_connections_ < limits.connections) {
      spdlog::info("the limit on open files leaves room for {} connections", max_connections_);
      limits.connections = max_connections_;
    }
    const int cpus = UsableCpus();
    const auto threads =
        static_cast<size_t>(limits.threads != 0 ? limits.threads : std::clamp(cpus / 4, 1, 8));
    spdlog::info("usable CPUs: {}; network threads: {}; busy polling: {} us", cpus, threads,
                 limits.busy_poll.count());
    limits.buffer_bytes /= threads;
    for (size_t i = 0; i < threads; ++i) {
      workers_.push_back(std::make_shared<Worker>(service, hub_, limits));
      threads_.emplace_back([worker = workers_.back()] { worker->Run(); });
    }
  }

  ~State() {  // NOLINT(bugprone-exception-escape): only memory can run out.
    asio::post(io(), [this] {
      for (Listener& listener : listeners_) {
        error_code ignored;
        listener.acceptor.close(ignored);
      }
      for (const auto& worker : workers_) asio::post(worker->io(), [&worker] { worker->Stop(); });
    });
  }

  void UseTls(std::shared_ptr<Tls> tls) {
    asio::post(io(), [this, tls = std::move(tls)] { tls_ = tls; });
  }

  absl::Status Listen(Port& port, MakeSession make_session) {
    std::list<Listener> added;
    try {
      const tcp::endpoint bound(asio::ip::make_address(port.address_.host), port.address_.port);
      added.push_back({tcp::acceptor(io(), bound.protocol(), std::exchange(port.socket_, -1)),
                       asio::steady_timer(io()), std::move(make_session)});
      added.back().acceptor.listen();
    } catch (const boost::system::system_error& error) {
      return CantListen(port.address_, error);
    }
    asio::post(io(), [this, added = std::move(added)]() mutable {
      listeners_.splice(listeners_.end(), added);
      Accept(listeners_.back());
    });
    return absl::OkStatus();
  }

 private:
  struct Listener {
    tcp::acceptor acceptor;
    asio::steady_timer pause;
    MakeSession make_session;
  };

  asio::io_context& io() { return workers_.front()->io(); }

  void Accept(Listener& listener) {
    if (!listener.acceptor.is_open()) return;
    Worker& worker = *workers_[next_worker_++ % workers_.size()];
    listener.acceptor.async_accept(
        worker.io(), [this, &listener, &worker](error_code error, Socket socket) {
          if (!listener.acceptor.is_open()) return;
          if (error) {
            // The process may be out of file descriptors, so retrying at once would spin.
            spdlog::warn("can't accept a connection: {}", error.message());
            listener.pause.expires_after(std::chrono::milliseconds(100));
            listener.pause.async_wait(
                [this, &listener](error_code /*cancelled*/) { Accept(listener); });
            return;
          }
          size_t open = 0;
          for (const auto& each : workers_) open += each->size();
          asio::post(worker.io(), [&worker, socket = std::move(socket), tls = tls_,
                                   session = listener.make_session(),
                                   refused = open >= max_connections_]() mutable {
            worker.Adopt(std::move(socket), tls, std::move(session), refused);
          });
          Accept(listener);
        });
  }

  const size_t max_connections_;
  FeedHub hub_;
  std::vector<std::shared_ptr<Worker>> workers_;
  size_t next_worker_ = 0;
  // Only the first worker's thread uses these two.
  std::list<Listener> listeners_;
  std::shared_ptr<Tls> tls_;
  std::vector<std::jthread> threads_;
};

Server::Server(Service& service, const ServerLimits& limits)
    : state_(std::make_unique<State>(service, limits)) {}

Server::~Server() = default;

void Server::UseTls(std::shared_ptr<Tls> tls) { state_->UseTls(std::move(tls)); }

absl::Status Server::Listen(Port port, MakeSession make_session) {
  return state_->Listen(port, std::move(make_session));
}

}  // namespace hotledger
