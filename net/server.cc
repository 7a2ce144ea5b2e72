#include "net/server.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <list>
#include <thread>
#include <utility>
#include <vector>

#include "net/connection.h"

namespace hotledger {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Clients must never take the file descriptors that storage needs.
size_t ConnectionsThatFit(size_t wanted) {
  constexpr rlim_t kStorageFiles = 1024;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<size_t>(wanted, files.rlim_cur - std::min(kStorageFiles, files.rlim_cur / 4 * 3));
}

}  // namespace

class Server::State {
 public:
  State(Pipeline& pipeline, ServerLimits limits)
      : max_connections_(ConnectionsThatFit(limits.connections)) {
    if (max_connections_ < limits.connections) {
      spdlog::info("the limit on open files leaves room for {} connections", max_connections_);
    }
    const unsigned threads = limits.threads != 0
                                 ? limits.threads
                                 : std::clamp(std::thread::hardware_concurrency() / 4, 1U, 8U);
    limits.buffer_bytes /= threads;
    for (unsigned i = 0; i < threads; ++i) {
      workers_.push_back(std::make_shared<Worker>(pipeline, limits));
      threads_.emplace_back([worker = workers_.back()] { worker->Run(); });
    }
  }

  ~State() {  // NOLINT(bugprone-exception-escape): only memory can run out.
    asio::post(io(), [this] {
      for (Door& door : doors_) {
        error_code ignored;
        door.acceptor.close(ignored);
      }
      for (const auto& worker : workers_) asio::post(worker->io(), [&worker] { worker->Stop(); });
    });
  }

  absl::StatusOr<std::string> Listen(const Address& address, MakeSession make_session) {
    std::list<Door> added;
    tcp::endpoint bound;
    try {
      const tcp::endpoint wanted =
          *tcp::resolver(io()).resolve(address.host, std::to_string(address.port)).begin();
      added.push_back(
          {tcp::acceptor(io(), wanted), asio::steady_timer(io()), std::move(make_session)});
      bound = added.back().acceptor.local_endpoint();
    } catch (const boost::system::system_error& error) {
      return absl::UnavailableError(fmt::format("can't listen on {}:{}: {}", address.host,
                                                address.port, error.code().message()));
    }
    asio::post(io(), [this, added = std::move(added)]() mutable {
      doors_.splice(doors_.end(), added);
      Accept(doors_.back());
    });
    const std::string host = bound.address().to_string();
    return fmt::format("{}:{}", bound.address().is_v6() ? '[' + host + ']' : host, bound.port());
  }

 private:
  struct Door {
    tcp::acceptor acceptor;
    asio::steady_timer pause;
    MakeSession make_session;
  };

  asio::io_context& io() { return workers_.front()->io(); }

  void Accept(Door& door) {
    if (!door.acceptor.is_open()) return;
    Worker& worker = *workers_[next_worker_++ % workers_.size()];
    door.acceptor.async_accept(worker.io(), [this, &door, &worker](error_code error,
                                                                   Socket socket) {
      if (!door.acceptor.is_open()) return;
      if (error) {
        // Such as no file descriptors left. Trying again at once would spin.
        spdlog::warn("can't accept a connection: {}", error.message());
        door.pause.expires_after(std::chrono::milliseconds(100));
        door.pause.async_wait([this, &door](error_code /*cancelled*/) { Accept(door); });
        return;
      }
      size_t open = 0;
      for (const auto& each : workers_) open += each->size();
      asio::post(worker.io(), [&worker, socket = std::move(socket), session = door.make_session(),
                               refused = open >= max_connections_]() mutable {
        worker.Adopt(std::move(socket), std::move(session), refused);
      });
      Accept(door);
    });
  }

  const size_t max_connections_;
  std::vector<std::shared_ptr<Worker>> workers_;
  size_t next_worker_ = 0;
  std::list<Door> doors_;  // On the first worker's thread.
  std::vector<std::jthread> threads_;
};

Server::Server(Pipeline& pipeline, const ServerLimits& limits)
    : state_(std::make_unique<State>(pipeline, limits)) {}

Server::~Server() = default;

absl::StatusOr<std::string> Server::Listen(const Address& address, MakeSession make_session) {
  return state_->Listen(address, std::move(make_session));
}

}  // namespace hotledger
