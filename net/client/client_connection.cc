#include "net/client/client_connection.h"

#include <boost/asio/connect.hpp>

#include "engine/base/check.h"
#include "engine/format/codec.h"

namespace hotledger {
namespace {

constexpr std::chrono::milliseconds kSilenceBeforeProbe{300};

// Names the protocol of `answer`, which is not a frame. Returns "" if it is not recognized.
std::string OtherProtocolOf(std::string_view answer) {
  if (answer.starts_with("HTTP")) return "HTTP";
  return answer.starts_with('+') || answer.starts_with('-') ? "the Redis protocol" : "";
}

}  // namespace

template <class Next>
auto ClientConnection::Then(Next next) {
  return [this, self = shared_from_this(), next](Stream::Error error, auto&&... results) {
    if (owner_ == nullptr) return;
    if (!error) return next(results...);
    if (is_probe_) return HangUp();
    const bool cut_off = tls_ == nullptr && started_ && !welcomed_;
    owner_->OnBroken(absl::UnavailableError(
        stream_.Explain(error) + (cut_off ? " before its welcome; does it need TLS?" : "")));
  };
}

void ClientConnection::Dial(const Address& address, const Hello& hello, bool identify_peer) {
  AppendFrame(output_, FrameType::kHello, Encode(hello));
  Connect(address, identify_peer);
}

void ClientConnection::ProbeIfSilent(const Address& address) {
  silence_.expires_after(kSilenceBeforeProbe);
  silence_.async_wait([this, self = shared_from_this(), address](Stream::Error /*cancelled*/) {
    if (owner_ == nullptr || welcomed_) return;
    probe_ = std::make_shared<ClientConnection>(io_, tls_, *owner_);
    probe_->is_probe_ = true;
    probe_->output_ = "PING\r\n\r\n";  // A harmless Redis command, and a malformed HTTP request.
    probe_->Connect(address, /*identify_peer=*/false);
  });
}

void ClientConnection::Connect(const Address& address, bool identify_peer) {
  using boost::asio::ip::tcp;
  const auto start = [this, address, identify_peer](const auto& /*reached*/) {
    stream_.StartAsClient(address.host, Then([this, address, identify_peer] {
                            if (identify_peer) ProbeIfSilent(address);
                            started_ = true;
                            Write();
                            Read();
                          }));
  };
  resolver_.async_resolve(address.host, std::to_string(address.port),
                          tcp::resolver::numeric_service,
                          Then([this, start](const tcp::resolver::results_type& endpoints) {
                            boost::asio::async_connect(stream_.socket(), endpoints, Then(start));
                          }));
}

void ClientConnection::Write() {
  if (!started_ || writing_ || owner_ == nullptr) return;
  if (sent_ == output_.size()) {
    output_.clear();
    sent_ = 0;
    if (welcomed_) owner_->AppendNextFrame(output_);
    if (output_.empty()) return;
  }
  writing_ = true;
  stream_.WriteSome(std::string_view(output_).substr(sent_), Then([this](size_t size) {
                      writing_ = false;
                      sent_ += size;
                      Write();
                    }));
}

void ClientConnection::HangUp() {
  owner_ = nullptr;
  Stream::Error ignored;
  resolver_.cancel();
  silence_.cancel();
  if (probe_ != nullptr) probe_->HangUp();
  stream_.socket().close(ignored);
}

void ClientConnection::Read() {
  stream_.ReadSome(input_.FreeSpace(), Then([this](size_t size) {
                     input_.Received(size);
                     const absl::Status status = TakeFrames();
                     if (status.ok()) return Read();
                     const std::string other = welcomed_ ? "" : OtherProtocolOf(input_.unread());
                     if (other.empty()) return is_probe_ ? HangUp() : owner_->OnBroken(status);
                     owner_->OnBroken(absl::UnavailableError(
                         "this port speaks " + other +
                         ", not hotledger's binary protocol; use the daemon's --listen address"));
                   }));
}

absl::Status ClientConnection::TakeFrames() {
  while (true) {
    std::string_view rest = input_.unread();
    ASSIGN_OR_RETURN(const std::optional<Frame> frame,
                     TakeFrame(rest, welcomed_ ? kMaxRepliesBytes : kMaxHelloBytes));
    if (!frame) return absl::OkStatus();
    input_.KeepOnly(rest);
    RETURN_IF_ERROR(OnFrame(*frame));
  }
}

absl::Status ClientConnection::OnFrame(const Frame& frame) {
  if (is_probe_) return absl::CancelledError();  // It is a hotledger daemon, only a slow one.
  if (frame.type == FrameType::kReplies && welcomed_) return owner_->OnReplies(frame.payload);
  if (frame.type == FrameType::kWelcome && !welcomed_) {
    welcomed_ = true;
    if (probe_ != nullptr) probe_->HangUp();
    owner_->OnWelcome();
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

}  // namespace hotledger
