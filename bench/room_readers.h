// One event stream for each room, all read on one thread.

#ifndef BENCH_ROOM_READERS_H_
#define BENCH_ROOM_READERS_H_

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "net/protocol/frames.h"

namespace hotledger {

// A stream that breaks is resumed from its last id, at the next of the addresses.
class RoomReaders {
 public:
  using OnEvent = std::function<void(size_t room, std::string_view data)>;

  RoomReaders(std::vector<Address> addresses, std::string token, size_t rooms, OnEvent on_event);
  ~RoomReaders();

  // How many times a stream has been accepted.
  size_t accepted() const { return accepted_; }

 private:
  struct Room {
    int socket = -1;
    size_t dials = 0;
    bool in_body = false;
    std::string unread;
    std::string last_id;
  };

  void Run(const std::stop_token& stop);
  void Dial(size_t number);
  bool Receive(size_t number);
  static void HangUp(Room& room);

  const std::vector<Address> addresses_;
  const std::string token_;
  const OnEvent on_event_;
  const int epoll_;
  std::vector<Room> rooms_;
  std::vector<char> piece_ = std::vector<char>(size_t{256} << 10);
  std::atomic<size_t> accepted_ = 0;
  std::jthread thread_;
};

}  // namespace hotledger

#endif  // BENCH_ROOM_READERS_H_
