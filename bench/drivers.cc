#include "bench/drivers.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <thread>
#include <utility>

#include "engine/check.h"
#include "net/protocol.h"
#include "net/read_buffer.h"

namespace hotledger {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::seconds kPatience{60};

class Wire {
 public:
  Wire(asio::io_context& io, Trial& trial, Lane& lane, std::unique_ptr<Dialect> dialect)
      : socket_(io), trial_(trial), lane_(lane), dialect_(std::move(dialect)) {}

  // Throws boost::system::system_error.
  absl::Status Connect(const tcp::resolver::results_type& endpoints) {
    asio::connect(socket_, endpoints);
    socket_.set_option(tcp::no_delay(true));
    asio::write(socket_, asio::buffer(dialect_->Greeting()));
    while (true) {
      std::string_view rest = input_.unread();
      ASSIGN_OR_RETURN(const bool welcomed, dialect_->TakeWelcome(rest));
      input_.KeepOnly(rest);
      if (welcomed) return absl::OkStatus();
      const std::span<char> room = input_.Room();
      input_.Received(socket_.read_some(asio::buffer(room.data(), room.size())));
    }
  }

  void Advance() {
    if (!writing_) Write();
    if (!reading_ && !lane_.done()) Read();
  }

 private:
  void Write() {
    output_.clear();
    dialect_->AppendCommands(lane_, output_);
    if (output_.empty()) return;
    writing_ = true;
    asio::async_write(socket_, asio::buffer(output_), [this](error_code error, size_t /*size*/) {
      writing_ = false;
      if (!Failed(error)) Advance();
    });
  }

  void Read() {
    reading_ = true;
    const std::span<char> room = input_.Room();
    socket_.async_read_some(asio::buffer(room.data(), room.size()),
                            [this](error_code error, size_t size) {
                              reading_ = false;
                              if (Failed(error)) return;
                              input_.Received(size);
                              std::string_view rest = input_.unread();
                              const absl::Status status = dialect_->TakeReplies(rest, lane_);
                              if (!status.ok()) return trial_.Fail(status);
                              input_.KeepOnly(rest);
                              lane_.Settle();
                              Advance();
                            });
  }

  bool Failed(error_code error) {
    if (error) trial_.Fail(absl::UnavailableError("the connection broke: " + error.message()));
    return error.failed();
  }

  asio::basic_stream_socket<tcp, asio::io_context::executor_type> socket_;
  Trial& trial_;
  Lane& lane_;
  std::unique_ptr<Dialect> dialect_;
  ReadBuffer input_;
  std::string output_;
  bool reading_ = false;
  bool writing_ = false;
};

absl::Status RunSockets(Trial& trial, const std::string& text,
                        const std::function<std::unique_ptr<Dialect>()>& make_dialect) {
  ASSIGN_OR_RETURN(const Address address, ParseAddress(text));
  asio::io_context io(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO);
  std::deque<Wire> wires;
  try {
    const auto endpoints = tcp::resolver(io).resolve(address.host, std::to_string(address.port));
    for (Lane& lane : trial.lanes()) {
      RETURN_IF_ERROR(wires.emplace_back(io, trial, lane, make_dialect()).Connect(endpoints));
    }
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError("can't connect to " + text + ": " + error.code().message());
  }
  trial.Start();
  for (Wire& wire : wires) wire.Advance();
  while (io.run_for(kPatience) > 0 && !io.stopped()) {
  }
  return io.stopped() ? absl::OkStatus() : absl::UnavailableError(text + " stopped answering");
}

}  // namespace

void DriveSockets(Trial& trial, const std::string& address,
                  const std::function<std::unique_ptr<Dialect>()>& make_dialect) {
  const absl::Status status = RunSockets(trial, address, make_dialect);
  if (!status.ok()) trial.Fail(status);
}

void DriveLedger(Trial& trial, Ledger& ledger) {
  trial.Start();
  std::vector<std::jthread> threads;
  for (Lane& lane : trial.lanes()) {
    threads.emplace_back([&] {
      while (!lane.done()) {
        Batch batch;
        lane.Fill([&](const Command& command) { batch.Add(command); });
        for (const Reply& reply : ledger.Run(std::move(batch))) lane.Take(reply);
        lane.Settle();
      }
    });
  }
}

}  // namespace hotledger
