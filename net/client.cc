#include "hotledger/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <future>
#include <mutex>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "engine/check.h"
#include "engine/format/codec.h"
#include "net/calls.h"
#include "net/protocol.h"
#include "net/read_buffer.h"

namespace hotledger {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kLongestDial{3000};
constexpr milliseconds kFirstBackoff{5};
constexpr milliseconds kLongestBackoff{500};

// One attempt at a connection. Handlers keep it alive, and do nothing once it isn't the current
// one.
struct Line {
  explicit Line(asio::io_context& io) : resolver(io), socket(io) {}

  tcp::resolver resolver;
  tcp::socket socket;
  ReadBuffer input;
  std::string output;
  bool welcomed = false;
  bool writing = false;
};

// All but Start, Submit and Await runs on the client's own thread.
class Client final : public Ledger {
 public:
  Client(std::vector<Address> addresses, ClientOptions options)
      : addresses_(std::move(addresses)), options_(std::move(options)) {}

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
    backlog_.Add(batch.bytes().size());
    const size_t count = batch.size();
    const std::scoped_lock lock(mutex_);
    if (submitted_.empty()) asio::post(io_, [this] { TakeSubmitted(); });
    submitted_.push_back(
        {std::move(batch).bytes(), count, std::move(done), Clock::now() + options_.timeout});
  }

 private:
  Replies Await(Batch batch) override {
    ReplySlot slot;
    Submit(std::move(batch), [&](Replies replies) { slot.Fill(std::move(replies)); });
    return slot.Await();
  }

  void TakeSubmitted() {
    std::vector<Call> taken;
    {
      const std::scoped_lock lock(mutex_);
      taken.swap(submitted_);
    }
    for (Call& call : taken) calls_.Add(std::move(call));
    if (failed_) return calls_.FailAll(Status::kUnreachable, "an earlier command failed");
    WatchDeadline();
    if (line_ != nullptr) {
      Write();
    } else if (!backing_off_) {
      Dial();
    }
  }

  // The timer is left to run out, as setting it for each call would cost a system call.
  void WatchDeadline() {
    if (watching_ || calls_.empty()) return;
    watching_ = true;
    deadline_.expires_at(calls_.first_deadline());
    deadline_.async_wait([this](error_code /*cancelled*/) {
      watching_ = false;
      if (calls_.empty() || calls_.first_deadline() > Clock::now()) return WatchDeadline();
      if (line_ != nullptr && line_->welcomed) last_failure_ = Where() + " did not answer";
      HangUp();
      FailAll(Status::kUnreachable,
              fmt::format("gave up after {} ms: {}", options_.timeout.count(), last_failure_));
    });
  }

  void FailAll(Status unsent, std::string_view why) {
    failed_ = options_.stay_failed;
    calls_.FailAll(unsent, why);
  }

  // Wraps the handler of an operation on the current line.
  template <class Next>
  auto OnLine(Next next) {
    return [this, line = line_, next](error_code error, auto&&... results) {
      if (line != line_) return;
      if (error) return Drop(absl::UnavailableError(error.message()));
      next(results...);
    };
  }

  void Dial() {
    line_ = std::make_shared<Line>(io_);
    calls_.Rewind();
    const bool only_chance = starting_ && addresses_.size() == 1;
    pause_.expires_after(only_chance ? options_.timeout : std::min(kLongestDial, options_.timeout));
    pause_.async_wait([this, line = line_](error_code /*cancelled*/) {
      if (line == line_ && !line->welcomed) Drop(absl::UnavailableError("no answer"));
    });
    const Address& address = addresses_[address_];
    line_->resolver.async_resolve(
        address.host, std::to_string(address.port), tcp::resolver::numeric_service,
        OnLine([this](const tcp::resolver::results_type& endpoints) {
          asio::async_connect(line_->socket, endpoints,
                              OnLine([this](const auto& /*reached*/) { Greet(); }));
        }));
  }

  void Greet() {
    error_code ignored;
    line_->socket.set_option(tcp::no_delay(true), ignored);
    line_->socket.set_option(asio::socket_base::keep_alive(true), ignored);
    AppendFrame(line_->output, FrameType::kHello, Encode(Hello{.token = options_.token}));
    Write();
    Read();
  }

  void Write() {
    if (line_->writing) return;
    if (line_->welcomed) calls_.AppendNextFrame(line_->output);
    if (line_->output.empty()) return;
    line_->writing = true;
    asio::async_write(line_->socket, asio::buffer(line_->output), OnLine([this](size_t /*size*/) {
                        line_->writing = false;
                        line_->output.clear();
                        Write();
                      }));
  }

  void Read() {
    const std::span<char> room = line_->input.Room();
    line_->socket.async_read_some(asio::buffer(room.data(), room.size()),
                                  OnLine([this](size_t size) {
                                    line_->input.Received(size);
                                    const absl::Status status = TakeFrames();
                                    status.ok() ? Read() : Drop(status);
                                  }));
  }

  absl::Status TakeFrames() {
    while (true) {
      std::string_view rest = line_->input.unread();
      ASSIGN_OR_RETURN(const std::optional<Frame> frame,
                       TakeFrame(rest, line_->welcomed ? kMaxRepliesBytes : kMaxHelloBytes));
      if (!frame) return absl::OkStatus();
      line_->input.KeepOnly(rest);
      RETURN_IF_ERROR(OnFrame(*frame));
    }
  }

  absl::Status OnFrame(const Frame& frame) {
    if (frame.type == FrameType::kReplies && line_->welcomed) {
      RETURN_IF_ERROR(calls_.Receive(frame.payload));
      failures_ = 0;
      return absl::OkStatus();
    }
    if (frame.type == FrameType::kWelcome && !line_->welcomed) {
      line_->welcomed = true;
      if (starting_) std::exchange(starting_, std::nullopt)->set_value(absl::OkStatus());
      Write();
      return absl::OkStatus();
    }
    Goodbye goodbye;
    if (frame.type != FrameType::kGoodbye || !Decode(frame.payload, goodbye)) {
      return absl::UnavailableError("it does not speak the hotledger protocol");
    }
    return {goodbye.status == Status::kUnauthorized ? absl::StatusCode::kUnauthenticated
                                                    : absl::StatusCode::kUnavailable,
            std::string(goodbye.message)};
  }

  void HangUp() {
    if (line_ == nullptr) return;
    error_code ignored;
    line_->resolver.cancel();
    line_->socket.close(ignored);
    line_ = nullptr;
  }

  // Gives up the line, and tries the next address if anything waits.
  void Drop(const absl::Status& why) {
    HangUp();
    last_failure_ = fmt::format("{}: {}", Where(), std::string(why.message()));
    address_ = (address_ + 1) % addresses_.size();
    const size_t rounds = ++failures_ / addresses_.size();
    const bool refused = absl::IsUnauthenticated(why);
    if (starting_) {
      if (rounds == 0 && !refused) return Dial();
      std::exchange(starting_, std::nullopt)
          ->set_value({refused ? why.code() : absl::StatusCode::kUnavailable,
                       "can't connect to " + last_failure_});
      return;
    }
    if (refused) FailAll(Status::kUnauthorized, last_failure_);

    // With jitter, so that the clients of a restarted server don't all return at once.
    const milliseconds longest =
        std::min(kLongestBackoff, kFirstBackoff * (1 << std::min<size_t>(rounds, 10)));
    backing_off_ = true;
    pause_.expires_after(std::chrono::duration_cast<Clock::duration>(
        longest * std::uniform_real_distribution(0.5, 1.0)(random_)));
    pause_.async_wait([this](error_code /*cancelled*/) {
      backing_off_ = false;
      if (!calls_.empty()) Dial();
    });
  }

  std::string Where() const {
    return fmt::format("{}:{}", addresses_[address_].host, addresses_[address_].port);
  }

  const std::vector<Address> addresses_;
  const ClientOptions options_;
  Backlog backlog_;
  std::mutex mutex_;
  std::vector<Call> submitted_;

  asio::io_context io_{1};
  asio::steady_timer deadline_{io_};
  asio::steady_timer pause_{io_};  // Limits a dial, or waits between two.
  Calls calls_{backlog_};
  std::shared_ptr<Line> line_;
  std::optional<std::promise<absl::Status>> starting_;
  size_t address_ = 0;
  size_t failures_ = 0;  // Since the last reply.
  std::string last_failure_ = "no answer";
  bool failed_ = false;
  bool watching_ = false;
  bool backing_off_ = false;
  std::minstd_rand random_{std::random_device()()};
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
  auto client = std::make_unique<Client>(std::move(parsed), options);
  RETURN_IF_ERROR(client->Start());
  return client;
}

}  // namespace hotledger
