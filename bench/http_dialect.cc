#include <fmt/core.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <optional>
#include <utility>

#include "bench/dialects.h"
#include "engine/base/check.h"
#include "engine/format/schema.h"
#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"

namespace hotledger {
namespace {

namespace http = boost::beast::http;

class HttpDialect final : public Dialect {
 public:
  explicit HttpDialect(std::string token) : token_(std::move(token)) {}

  void AppendCommands(Lane& lane, std::string& out) override {
    if (parser_) return;
    body_.clear();
    int64_t count = 0;
    constexpr int64_t kLongestCommandBytes = 400;
    lane.Fill(
        [&](const Command& command) {
          if (count++ > 0) body_ += ',';
          AppendJson(body_, command);
        },
        kMaxJsonBytes / kLongestCommandBytes);
    if (count == 0) return;
    if (count > 1) body_ = '[' + body_ + ']';
    out += fmt::format(
        "POST /v1/commands HTTP/1.1\r\nHost: hotledger\r\nAuthorization: Bearer {}\r\n"
        "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        token_, body_.size());
    out += body_;
    parser_.emplace().eager(true);
    parser_->body_limit(UINT64_MAX);
  }

  absl::Status TakeReplies(std::string_view& input, Lane& lane) override {
    if (!parser_) return absl::InternalError("an HTTP response answers nothing");
    boost::beast::error_code error;
    input.remove_prefix(parser_->put(boost::asio::buffer(input.data(), input.size()), error));
    if (error && error != http::error::need_more) return absl::InternalError(error.message());
    if (!parser_->is_done()) return absl::OkStatus();
    RETURN_IF_ERROR(TakeJsonReplies(parser_->get().body(), lane));
    parser_.reset();
    return absl::OkStatus();
  }

 private:
  std::string token_;
  std::string body_;
  std::optional<http::response_parser<http::string_body>> parser_;  // While a response is due.
};

// Reads only what the audit needs.
absl::Status TakeJsonReply(const boost::json::object& fields, Reply& reply, Lane& lane) {
  ASSIGN_OR_RETURN(reply.status, StatusNamed(fields.at("status").as_string()));
  reply.replayed = fields.contains("replayed");
  reply.seq = fields.contains("seq") ? fields.at("seq").as_int64() : 0;
  reply.amounts.clear();
  if (const boost::json::value* amounts = fields.if_contains("amounts")) {
    for (const auto& amount : amounts->as_array()) reply.amounts.push_back(amount.as_int64());
  }
  lane.Take(reply);
  return absl::OkStatus();
}

}  // namespace

std::unique_ptr<Dialect> NewHttpDialect(const std::string& token) {
  return std::make_unique<HttpDialect>(token);
}

absl::Status TakeJsonReplies(std::string_view json, Lane& lane) {
  boost::json::monotonic_resource memory(4 * json.size());
  const boost::json::value replies = boost::json::parse(json, &memory);
  Reply reply;
  if (replies.is_object()) return TakeJsonReply(replies.get_object(), reply, lane);
  for (const auto& one : replies.as_array())
    RETURN_IF_ERROR(TakeJsonReply(one.as_object(), reply, lane));
  return absl::OkStatus();
}

absl::StatusOr<Status> StatusNamed(std::string_view name) {
  for (size_t code = 0; code < kStatusCount; ++code) {
    if (StatusName(static_cast<Status>(code)) == name) return static_cast<Status>(code);
  }
  return absl::InternalError(fmt::format("a reply has the unknown status {}", name));
}

}  // namespace hotledger
