#include "bench/room_readers.h"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace hotledger {

RoomReaders::RoomReaders(std::vector<Address> addresses, std::string token, size_t rooms,
                         OnEvent on_event)
    : addresses_(std::move(addresses)),
      token_(std::move(token)),
      on_event_(std::move(on_event)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      rooms_(rooms) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

RoomReaders::~RoomReaders() {
  thread_ = {};
  for (Room& room : rooms_) HangUp(room);
  close(epoll_);
}

void RoomReaders::Run(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kRedialInterval{200};
  std::array<epoll_event, 256> ready{};
  for (std::chrono::steady_clock::time_point dial_at; !stop.stop_requested();) {
    if (std::chrono::steady_clock::now() >= dial_at) {
      for (size_t number = 0; number < rooms_.size(); ++number) {
        if (rooms_[number].socket < 0) Dial(number);
      }
      dial_at = std::chrono::steady_clock::now() + kRedialInterval;
    }
    const int count = epoll_wait(epoll_, ready.data(), static_cast<int>(ready.size()), 20);
    for (int i = 0; i < count; ++i) {
      const size_t number = ready.at(static_cast<size_t>(i)).data.u64;
      if (!Receive(number)) HangUp(rooms_[number]);
    }
    // Without a pause, the server would pay for waking this thread at nearly every event.
    if (count < std::ssize(ready)) std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

void RoomReaders::Dial(size_t number) {
  Room& room = rooms_[number];
  const Address& address = addresses_[room.dials++ % addresses_.size()];
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &found) != 0)
    return;
  room.socket = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool connected = connect(room.socket, found->ai_addr, found->ai_addrlen) == 0;
  freeaddrinfo(found);
  const std::string request = fmt::format(
      "GET /v1/feed?tag=room:{} HTTP/1.1\r\nAuthorization: Bearer {}\r\n"
      "Accept: text/event-stream\r\nLast-Event-ID: {}\r\n\r\n",
      number, token_, room.last_id);
  epoll_event readable{.events = EPOLLIN, .data = {.u64 = number}};
  if (!connected ||
      send(room.socket, request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request) ||
      epoll_ctl(epoll_, EPOLL_CTL_ADD, room.socket, &readable) != 0) {
    HangUp(room);
  }
}

// Returns false once the stream is refused or has ended.
bool RoomReaders::Receive(size_t number) {
  Room& room = rooms_[number];
  const ssize_t size = recv(room.socket, piece_.data(), piece_.size(), 0);
  if (size <= 0) return false;
  std::string_view rest = room.unread.append(piece_.data(), static_cast<size_t>(size));
  if (!room.in_body) {
    const size_t end = rest.find("\r\n\r\n");
    if (end == std::string_view::npos) return true;
    if (!rest.starts_with("HTTP/1.1 200")) return false;
    rest.remove_prefix(end + 4);
    room.in_body = true;
    ++accepted_;
  }
  for (size_t end = 0; (end = rest.find("\n\n")) != std::string_view::npos;
       rest.remove_prefix(end + 2)) {
    std::string_view event = rest.substr(0, end);
    if (event.starts_with("event: end")) return false;
    event.remove_prefix(event.find("id: ") + 4);
    const size_t line = event.find('\n');
    room.last_id = event.substr(0, line);
    if (line != std::string_view::npos) on_event_(number, event.substr(line + 1));
  }
  room.unread.erase(0, room.unread.size() - rest.size());
  return true;
}

void RoomReaders::HangUp(Room& room) {
  if (room.socket >= 0) close(std::exchange(room.socket, -1));
  room.in_body = false;
  room.unread.clear();
}

}  // namespace hotledger
