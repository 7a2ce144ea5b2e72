#include "bench/drivers.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>
#include <utility>

#include "bench/child_process.h"
#include "engine/base/check.h"
#include "engine/json/json_writer.h"
#include "net/protocol/frames.h"
#include "net/protocol/read_buffer.h"
#include "net/protocol/stream.h"

namespace hotledger {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

constexpr std::chrono::seconds kPatience{60};

std::chrono::microseconds BeatOf(const Trial& trial) {
  return std::chrono::microseconds(trial.shape().beat_us);
}

class Wire {
 public:
  Wire(asio::io_context& io, const std::shared_ptr<Tls>& tls, Trial& trial, Lane& lane,
       std::unique_ptr<Dialect> dialect)
      : stream_(Socket(io), tls), trial_(trial), lane_(lane), dialect_(std::move(dialect)) {}

  // Throws boost::system::system_error. The greeting goes on as the loop runs.
  void Connect(const std::string& host, const tcp::resolver::results_type& endpoints) {
    asio::connect(stream_.socket(), endpoints);
    stream_.StartAsClient(host, [this](Stream::Error error) {
      if (Failed(error)) return;
      output_ = dialect_->Greeting();
      welcomed_ = output_.empty();
      if (welcomed_) return;
      Flush();
      Read();
    });
  }

  void Start() {
    started_ = true;
    Advance();
  }

  // At a fixed rate, only a lane that has fallen behind sends between two beats.
  void Advance(bool on_beat = false) {
    if (!started_ || broken_) return;
    if (output_.empty() && (on_beat || trial_.shape().rate == 0 ||
                            lane_.next_due() + 2 * BeatOf(trial_) < BenchClock::now())) {
      dialect_->AppendCommands(lane_, output_);
      if (!output_.empty()) Flush();
    }
    if (!reading_ && lane_.awaits_replies()) Read();
  }

 private:
  void Flush(size_t sent = 0) {
    stream_.WriteSome(std::string_view(output_).substr(sent),
                      [this, sent](Stream::Error error, size_t size) {
                        if (Failed(error)) return;
                        if (sent + size < output_.size()) return Flush(sent + size);
                        output_.clear();
                        Advance();
                      });
  }

  void Read() {
    reading_ = true;
    stream_.ReadSome(input_.FreeSpace(), [this](Stream::Error error, size_t size) {
      reading_ = false;
      if (Failed(error)) return;
      input_.Received(size);
      std::string_view rest = input_.unread();
      const absl::Status status = Take(rest);
      if (!status.ok()) return trial_.Fail(status);
      input_.KeepOnly(rest);
      welcomed_ ? Advance() : Read();
    });
  }

  absl::Status Take(std::string_view& input) {
    if (!welcomed_) {
      ASSIGN_OR_RETURN(welcomed_, dialect_->TakeWelcome(input));
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(dialect_->TakeReplies(input, lane_));
    lane_.Settle();
    return absl::OkStatus();
  }

  bool Failed(Stream::Error error) {
    if (error)
      trial_.Fail(absl::UnavailableError("the connection broke: " + stream_.Explain(error)));
    broken_ = broken_ || error.failed();
    return error.failed();
  }

  Stream stream_;
  Trial& trial_;
  Lane& lane_;
  std::unique_ptr<Dialect> dialect_;
  ReadBuffer input_;
  std::string output_;  // Empty unless it is being sent.
  bool welcomed_ = false;
  bool started_ = false;
  bool broken_ = false;
  bool reading_ = false;
};

// Sends what has fallen due, again and again.
void KeepPace(asio::steady_timer& timer, Trial& trial, std::deque<Wire>& wires) {
  for (Wire& wire : wires) wire.Advance(/*on_beat=*/true);
  BenchClock::time_point next = BenchClock::time_point::max();
  for (const Lane& lane : trial.lanes()) {
    if (!lane.all_sent()) next = std::min(next, lane.next_due());
  }
  if (next == BenchClock::time_point::max() || trial.stopping()) return;
  timer.expires_at(std::max(next, BenchClock::now() + BeatOf(trial)));
  timer.async_wait([&](Stream::Error /*cancelled*/) { KeepPace(timer, trial, wires); });
}

absl::Status RunToEnd(asio::io_context& io, const std::string& address) {
  io.restart();
  while (io.run_for(kPatience) > 0 && !io.stopped()) {
  }
  return io.stopped() ? absl::OkStatus() : absl::UnavailableError(address + " stopped answering");
}

absl::Status RunSockets(Trial& trial, const std::string& text, const std::shared_ptr<Tls>& tls,
                        const std::function<std::unique_ptr<Dialect>()>& make_dialect) {
  ASSIGN_OR_RETURN(const Address address, ParseAddress(text));
  asio::io_context io(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO);
  std::deque<Wire> wires;
  try {
    const auto endpoints = tcp::resolver(io).resolve(address.host, std::to_string(address.port));
    for (Lane& lane : trial.lanes()) {
      wires.emplace_back(io, tls, trial, lane, make_dialect()).Connect(address.host, endpoints);
      RETURN_IF_ERROR(RunToEnd(io, text));
      if (trial.stopping()) return absl::OkStatus();
    }
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError("can't connect to " + text + ": " + error.code().message());
  }
  trial.Start();
  for (Wire& wire : wires) wire.Start();
  asio::steady_timer pace(io);
  if (trial.shape().rate != 0) KeepPace(pace, trial, wires);
  return RunToEnd(io, text);
}

}  // namespace

void DriveSockets(Trial& trial, const std::string& address, const std::shared_ptr<Tls>& tls,
                  const std::function<std::unique_ptr<Dialect>()>& make_dialect) {
  const absl::Status status = RunSockets(trial, address, tls, make_dialect);
  if (!status.ok()) trial.Fail(status);
}

void DriveThreads(Trial& trial, const std::function<absl::StatusOr<Burst>()>& connect) {
  std::vector<Burst> bursts;
  while (bursts.size() < trial.lanes().size()) {
    absl::StatusOr<Burst> burst = connect();
    if (!burst.ok()) return trial.Fail(burst.status());
    bursts.push_back(*std::move(burst));
  }
  trial.Start();
  std::vector<std::jthread> threads;
  for (Lane& lane : trial.lanes()) {
    threads.emplace_back([&trial, &lane, &burst = bursts[threads.size()]] {
      while (!lane.all_sent()) {
        if (trial.shape().rate != 0) std::this_thread::sleep_until(lane.next_due());
        if (const absl::Status status = burst(lane); !status.ok()) return trial.Fail(status);
        lane.Settle();
      }
    });
  }
}

void DriveLedger(Trial& trial, Ledger& ledger) {
  trial.AllowResends();
  DriveThreads(trial, [&] {
    return [&](Lane& lane) {
      Batch batch;
      lane.Fill([&](const Command& command) { batch.Add(command); });
      for (const Reply& reply : ledger.Run(std::move(batch))) lane.Take(reply);
      return absl::OkStatus();
    };
  });
}

void DriveApply(Trial& trial, const std::vector<std::string>& words) {
  trial.AllowResends();
  DriveThreads(trial, [&] {
    auto apply = std::make_shared<ChildProcess>(words);
    // Wait for one reply, so that the program's start is not timed.
    apply->Write("{\"op\":\"totals\"}\n");
    apply->ReadLine();
    return [apply](Lane& lane) {
      std::string lines;
      lane.Fill([&](const Command& command) {
        AppendJson(lines, command);
        lines += '\n';
      });
      const std::jthread writer([&] { apply->Write(lines); });
      while (lane.awaits_replies()) {
        const std::optional<std::string> line = apply->ReadLine();
        if (!line) return absl::UnavailableError("hotledger apply has ended");
        RETURN_IF_ERROR(TakeJsonReplies(*line, lane));
      }
      return absl::OkStatus();
    };
  });
}

}  // namespace hotledger
