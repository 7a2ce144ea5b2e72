#include "net/client/client_connection.h"

#include <boost/asio/connect.hpp>

#include "engine/base/check.h"
#include "engine/format/codec.h"

namespace hotledger {

template <class Next>
auto ClientConnection::Then(Next next) {
  return [this, self = shared_from_this(), next](Stream::Error error, auto&&... results) {
    if (owner_ == nullptr) return;
    if (!error) return next(results...);
    const bool cut_off = plain_ && started_ && !welcomed_;
    owner_->OnBroken(absl::UnavailableError(
        stream_.Explain(error) + (cut_off ? " before its welcome; does it need TLS?" : "")));
  };
}

void ClientConnection::Dial(const Address& address, const Hello& hello) {
  using boost::asio::ip::tcp;
  AppendFrame(output_, FrameType::kHello, Encode(hello));
  const auto start = [this, host = address.host](const auto& /*reached*/) {
    stream_.StartAsClient(host, Then([this] {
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
  stream_.socket().close(ignored);
}

void ClientConnection::Read() {
  stream_.ReadSome(input_.FreeSpace(), Then([this](size_t size) {
                     input_.Received(size);
                     const absl::Status status = TakeFrames();
                     status.ok() ? Read() : owner_->OnBroken(status);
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
  if (frame.type == FrameType::kReplies && welcomed_) return owner_->OnReplies(frame.payload);
  if (frame.type == FrameType::kWelcome && !welcomed_) {
    welcomed_ = true;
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
