#include "net/server/http/http_session.h"

#include <fmt/core.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "engine/format/command_codec.h"
#include "engine/format/feed_schema.h"
#include "engine/format/reply_codec.h"
#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"
#include "net/protocol/frames.h"
#include "net/server/console/pages.h"
#include "net/server/http/feed_request.h"

namespace hotledger {
namespace {

namespace http = boost::beast::http;

constexpr size_t kMaxHttpHeaderBytes = size_t{16} << 10;
constexpr std::string_view kCommandsPath = "/v1/commands";
constexpr std::string_view kOpPathPrefix = "/v1/commands/";
constexpr std::string_view kControlPath = "/v1/control";
constexpr std::string_view kFeedPath = "/v1/feed";
constexpr std::string_view kJsonType = "application/json";
constexpr std::string_view kEventsType = "text/event-stream";

// The console may load only its own files, and no other site may frame it.
constexpr std::string_view kPageHeaders =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\nCache-Control: no-cache\r\n";

// The path of a request's target. A proxy may send a whole URL, such as http://ledger/healthz.
std::string_view PathOfTarget(std::string_view target) {
  target = target.substr(0, target.find('?'));
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (!boost::beast::iequals(target.substr(0, scheme.size()), scheme)) continue;
    const size_t path = target.find('/', scheme.size());
    return path == std::string_view::npos ? "/" : target.substr(path);
  }
  return target;
}

// The op of a path such as /v1/commands/deduct.
std::optional<Op> OpOfPath(std::string_view path) {
  if (!path.starts_with(kOpPathPrefix)) return std::nullopt;
  for (size_t code = 0; code < kOpCount; ++code) {
    const auto op = static_cast<Op>(code);
    if (HasTextForm(op) && OpName(op) == path.substr(kOpPathPrefix.size())) return op;
  }
  return std::nullopt;
}

// Handles one request at a time. Pipelined requests stay in the input until their turn.
class HttpSession final : public Session {
 public:
  explicit HttpSession(const HttpProbes& probes) : probes_(probes) {}

  bool waiting() const override { return unanswered_ > 0; }
  size_t partial_bytes() const override { return parser_ ? parser_->get().body().capacity() : 0; }

  void Receive(std::string_view& input, Link& link) override {
    if (streaming_) return input.remove_prefix(input.size());  // It reads on to notice a close.
    if (!parser_) {
      // Some clients send an extra line ending after a body.
      input.remove_prefix(std::min(input.size(), input.find_first_not_of("\r\n")));
      if (input.empty()) return;
      parser_.emplace();
      parser_->header_limit(kMaxHttpHeaderBytes);
      parser_->body_limit(kMaxJsonBytes);
      head_only_ = false;
    }
    const bool had_header = parser_->is_header_done();
    boost::beast::error_code error;
    input.remove_prefix(parser_->put(boost::asio::buffer(input.data(), input.size()), error));
    // Beast sets no limit on a chunk's header, so the limit on headers is applied here too.
    if (error == http::error::need_more && input.size() <= kMaxHttpHeaderBytes) return;
    if (error) return RejectMalformed(error, link);
    if (!had_header && !TakeHeader(link)) return;
    if (parser_->is_done()) Submit(link);
  }

  void Reply(std::string_view replies, Link& link) override {
    std::string body;
    for (Reader records(replies); !records.empty(); --unanswered_) {
      INVARIANT(DecodeReply(records.Record(), reply_));
      if (reply_.status == Status::kNotLeader || reply_.status == Status::kOutcomeUnknown)
        keep_alive_ = false;
      if (feed_ && feed_->stream && reply_.ok()) return StartStream(link);
      if (array_) body += begun_ || !body.empty() ? ',' : '[';
      reply_.document.empty() ? AppendJson(body, reply_) : void(body += reply_.document);
    }
    if (!array_) {
      // The token was accepted earlier, so `unauthorized` here is about its role: 403, not 401.
      const int code = reply_.status == Status::kUnauthorized ? 403
                       : cancelling_ && reply_.status == Status::kCancelled
                           ? 200
                           : HttpCodeOf(reply_.status);
      return Respond(code, kJsonType, body + '\n',
                     reply_.retry_after_ms == 0
                         ? ""
                         : fmt::format("Retry-After: {}\r\n", (reply_.retry_after_ms + 999) / 1000),
                     link);
    }
    if (unanswered_ == 0) body += "]\n";
    unanswered_ == 0 && !begun_ ? Respond(200, kJsonType, body, "", link)
                                : RespondInParts(body, link);
  }

  void SayGoodbye(Status status, std::string_view message, Link& link) override {
    if (streaming_) {
      link.output() +=
          "event: end\ndata: " + LineOf({.status = status, .message = std::string(message)}) + '\n';
    } else if (status == Status::kOverloaded) {
      Reject(503, status, std::string(message), "", link);
    }
  }

 private:
  void RejectMalformed(boost::beast::error_code error, Link& link) {
    if (error == http::error::body_limit) {
      Reject(413, Status::kInvalid, fmt::format("a body may be at most {} bytes", kMaxJsonBytes),
             "", link);
    } else if (error == http::error::header_limit || error == http::error::need_more) {
      Reject(431, Status::kInvalid,
             fmt::format("headers may be at most {} bytes", kMaxHttpHeaderBytes), "", link);
    } else {
      Reject(400, Status::kInvalid, "this is not HTTP/1.1: " + error.message(), "", link);
    }
  }

  // Returns whether to read the body and run it. Any other request is answered here, from its
  // header alone.
  bool TakeHeader(Link& link) {
    const auto& request = parser_->get();
    const std::string_view path = PathOfTarget(request.target());
    path_op_ = OpOfPath(path);
    old_version_ = request.version() < 11;
    link.UseReserve(boost::beast::iequals(request["Hotledger-Reserve"], "true"));
    head_only_ = request.method() == http::verb::head;
    keep_alive_ = parser_->keep_alive();
    if (path != kCommandsPath && path != kControlPath && path != kFeedPath && !path_op_) {
      // Without a token the connection would soon time out, so don't invite the client to reuse it.
      keep_alive_ = keep_alive_ && logged_in_ && parser_->is_done();
      AnswerPage(path, request.method(), link);
      parser_.reset();
      return false;
    }
    control_ = path == kControlPath;
    const std::string_view method = path == kFeedPath ? "GET" : "POST";
    if (std::string_view(request.method_string()) != method) {
      Reject(405, Status::kInvalid, fmt::format("send this with {}", method),
             fmt::format("Allow: {}\r\n", method), link);
      return false;
    }
    const std::string_view standby = request["Hotledger-Standby"];
    if (!standby.empty() && standby != "true" && standby != "false") {
      Reject(400, Status::kInvalid, "Hotledger-Standby must be true or false", "", link);
      return false;
    }
    link.AllowStandby(standby == "true");
    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view credentials = request[http::field::authorization];
    logged_in_ = boost::beast::iequals(credentials.substr(0, kScheme.size()), kScheme) &&
                 link.LogIn(credentials.substr(kScheme.size()));
    if (!logged_in_) {
      Reject(401, Status::kUnauthorized,
             "the token was not accepted; send it as Authorization: Bearer TOKEN",
             "WWW-Authenticate: Bearer\r\n", link);
    } else if (!old_version_ &&
               boost::beast::iequals(request[http::field::expect], "100-continue")) {
      link.output() += "HTTP/1.1 100 Continue\r\n\r\n";
    }
    return logged_in_;
  }

  void AnswerPage(std::string_view path, http::verb method, Link& link) {
    const std::optional<Page> page = FindPage(path);
    const std::function<hotledger::Reply()>* probe = path == "/healthz"  ? &probes_.health
                                                     : path == "/livez"  ? &probes_.liveness
                                                     : path == "/readyz" ? &probes_.readiness
                                                                         : nullptr;
    const bool reads = method == http::verb::get || method == http::verb::head;
    if (probe != nullptr) {
      constexpr std::string_view kAllow = "Allow: GET, HEAD, OPTIONS\r\n";
      // HAProxy's health check uses OPTIONS by default.
      if (!reads && method != http::verb::options)
        return Reject(405, Status::kInvalid, "read this with GET", kAllow, link);
      const hotledger::Reply state = (*probe)();
      Respond(state.ok() ? 200 : 503, kJsonType, LineOf(state), reads ? "" : kAllow, link);
    } else if (!page && path != "/metrics") {
      Reject(404, Status::kInvalid, "no such path; commands go to POST /v1/commands", "", link);
    } else if (!reads) {
      Reject(405, Status::kInvalid, "read this with GET", "Allow: GET, HEAD\r\n", link);
    } else if (page) {
      Respond(200, page->type, page->text, kPageHeaders, link);
    } else {
      Respond(200, "text/plain; version=0.0.4", probes_.metrics(), "", link);
    }
  }

  void SubmitFeed(Link& link) {
    const auto& request = parser_->get();
    const std::string_view target = request.target();
    const size_t mark = target.find('?');
    const std::string accepted = absl::AsciiStrToLower(std::string(request[http::field::accept]));
    feed_ =
        ReadFeedRequest(mark == std::string_view::npos ? "" : target.substr(mark + 1),
                        accepted.find(kEventsType) != std::string::npos, request["Last-Event-ID"]);
    parser_.reset();
    array_ = cancelling_ = false;
    unanswered_ = 1;
    link.Submit(std::move(feed_->batch).bytes());
  }

  // The stream has no length and no chunks: it lasts until the connection closes. Its first id lets
  // a client resume even if no event has come.
  void StartStream(Link& link) {
    StreamRequest& stream = *feed_->stream;
    stream.ledger_seq = reply_.page->last_seq;
    if (feed_->from_now) stream.after = stream.ledger_seq;
    streaming_ = true;
    keep_alive_ = false;
    unanswered_ = 0;
    AppendHead(200, kEventsType, link.output());
    link.output() += "Cache-Control: no-store\r\nX-Accel-Buffering: no\r\n\r\nretry: 500\n";
    AppendEventId(link.output(), IdText(reply_.page->history), stream.after);
    link.output() += '\n';
    link.StreamFeed(std::move(stream));
  }

  void Submit(Link& link) {
    feed_.reset();
    if (parser_->get().method() == http::verb::get) return SubmitFeed(link);
    thread_local JsonReader reader;  // Its buffers are too large to keep for each connection.
    std::string_view body = parser_->get().body();
    if (body.starts_with(kByteOrderMark)) body.remove_prefix(kByteOrderMark.size());
    Batch batch;
    if (control_) batch.AddControl(body);
    array_ = !control_ && reader.ReadInto(body, batch);
    parser_.reset();
    if (path_op_ && (array_ || NamesAnotherOp(batch))) {
      const std::string message =
          fmt::format("this path takes one command whose op is {}; send others to /v1/commands",
                      OpName(*path_op_));
      return Respond(400, kJsonType, LineOf({.status = Status::kInvalid, .message = message}), "",
                     link);
    }
    if (batch.empty()) return Respond(200, kJsonType, "[]\n", "", link);
    cancelling_ = OpOf(Reader(batch.bytes()).Record()) == kOp<Cancel>;
    unanswered_ = batch.size();
    link.Submit(std::move(batch).bytes());
  }

  // False for a body that didn't parse, so that the client gets the parser's error instead.
  bool NamesAnotherOp(const Batch& batch) const {
    const Op op = OpOf(Reader(batch.bytes()).Record());
    return static_cast<size_t>(op) < kOpCount && op != path_op_;
  }

  static std::string LineOf(const hotledger::Reply& reply) {
    std::string line;
    AppendJson(line, reply);
    return line + '\n';
  }

  // Answers with an error and closes the connection, because the body may be left unread.
  void Reject(int code, Status status, std::string message, std::string_view headers, Link& link) {
    keep_alive_ = false;
    parser_.reset();
    Respond(code, kJsonType, LineOf({.status = status, .message = std::move(message)}), headers,
            link);
  }

  void Respond(int code, std::string_view type, std::string_view body, std::string_view headers,
               Link& link) {
    AppendHead(code, type, link.output());
    fmt::format_to(std::back_inserter(link.output()), "{}Content-Length: {}\r\n\r\n", headers,
                   body.size());
    if (!head_only_) link.output() += body;
    EndResponse(link);
  }

  // Streams the replies to an array as they arrive, because they may be far larger than the
  // request.
  void RespondInParts(std::string_view part, Link& link) {
    std::string& out = link.output();
    if (!std::exchange(begun_, true)) {
      keep_alive_ = keep_alive_ && !old_version_;
      AppendHead(200, kJsonType, out);
      out += old_version_ ? "\r\n" : "Transfer-Encoding: chunked\r\n\r\n";
    }
    if (!old_version_) out += fmt::format("{:x}\r\n", part.size());
    out += part;
    if (!old_version_) out += unanswered_ == 0 ? "\r\n0\r\n\r\n" : "\r\n";
    if (unanswered_ == 0) EndResponse(link);
  }

  void AppendHead(int code, std::string_view type, std::string& out) const {
    const std::string_view reason = http::obsolete_reason(static_cast<http::status>(code));
    fmt::format_to(std::back_inserter(out),
                   "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nConnection: {}\r\n", code, reason, type,
                   keep_alive_ ? "keep-alive" : "close");
  }

  void EndResponse(Link& link) {
    begun_ = false;
    if (!keep_alive_) link.Finish(Status::kOk, "");
  }

  const HttpProbes& probes_;
  std::optional<http::request_parser<http::string_body>> parser_;
  hotledger::Reply reply_;
  bool logged_in_ = false;

  // The state of the current request.
  size_t unanswered_ = 0;
  std::optional<Op> path_op_;
  std::optional<FeedRequest> feed_;
  bool streaming_ = false;
  bool old_version_ = false;
  bool keep_alive_ = false;
  bool head_only_ = false;
  bool control_ = false;
  bool array_ = false;
  bool cancelling_ = false;
  bool begun_ = false;  // The head of a streamed response has been written.
};

}  // namespace

std::unique_ptr<Session> NewHttpSession(const HttpProbes& probes) {
  return std::make_unique<HttpSession>(probes);
}

int HttpCodeOf(Status status) {
  switch (status) {
    case Status::kOk:
    case Status::kAdopted:
      return 200;
    case Status::kInvalid:
      return 400;
    case Status::kUnauthorized:
      return 401;
    case Status::kNotFound:
    case Status::kUnknownAccount:
    case Status::kUnknownHold:
      return 404;
    case Status::kKeyConflict:
    case Status::kKeyUsed:
    case Status::kAccountExists:
    case Status::kAssetDefined:
    case Status::kVersionConflict:
    case Status::kCancelled:
      return 409;
    case Status::kHistoryGone:
      return 410;
    case Status::kRateLimited:
      return 429;
    case Status::kOutcomeUnknown:
      return 500;
    default:
      return DidNothing(status) ? 503 : 422;
  }
}

}  // namespace hotledger
