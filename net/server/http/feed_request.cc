#include "net/server/http/feed_request.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <vector>

#include "engine/format/feed_schema.h"
#include "engine/json/json_reader.h"

namespace hotledger {
namespace {

using Parameters = std::multimap<std::string, std::string>;

// Decodes text as a form encodes it. Returns false if a % is not followed by two hex digits.
bool DecodeParameter(std::string_view text, std::string& decoded) {
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<uint8_t>(text[at] == '+' ? ' ' : text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2)
        return false;
      at += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return true;
}

Problem SplitQuery(std::string_view query, Parameters& parameters) {
  while (!query.empty()) {
    const std::string_view pair = query.substr(0, query.find('&'));
    query.remove_prefix(std::min(query.size(), pair.size() + 1));
    if (pair.empty()) continue;
    const size_t equals = std::min(pair.find('='), pair.size());
    std::string name;
    std::string value;
    if (!DecodeParameter(pair.substr(0, equals), name) ||
        !DecodeParameter(pair.substr(std::min(equals + 1, pair.size())), value)) {
      return "in a query, % must be followed by two hex digits; write a percent sign as %25";
    }
    parameters.emplace(std::move(name), std::move(value));
  }
  return std::nullopt;
}

// A client that reconnects repeats its first URL, so the id replaces the position in that.
Problem ResumeFrom(std::string_view id, Parameters& parameters) {
  const size_t dash = id.find('-');
  const std::string_view seq = id.substr(dash + 1);
  if (dash == std::string_view::npos || !IdFrom(id.substr(0, dash)) || seq.empty() ||
      seq.find_first_not_of("0123456789") != std::string_view::npos) {
    return "Last-Event-ID must be the id of an event, such as e81bfbdbec65011e-42";
  }
  parameters.erase("history");
  parameters.erase("after");
  parameters.emplace("history", id.substr(0, dash));
  parameters.emplace("after", seq);
  return std::nullopt;
}

// Goes through JSON's tokens, so that a query is checked as JSON is. `command` views `parameters`.
Problem ReadParameters(const Parameters& parameters, Command& command) {
  using Type = JsonToken::Type;
  std::vector<JsonToken> tokens = {
      {Type::kObject}, {Type::kKey, "op"}, {Type::kString, OpName(kOp<ReadFeed>)}};
  std::vector<JsonToken> tags = {{Type::kKey, "tags"}, {Type::kObject}};
  for (const auto& [name, text] : parameters) {
    const std::string_view value = text;
    const size_t colon = value.find(':');
    if (name == "tags" || (name == "tag" && colon == std::string_view::npos)) {
      return "give each tag as tag=NAME:VALUE";
    }
    if (name == "tag") {
      tags.push_back({Type::kKey, value.substr(0, colon)});
      tags.push_back({Type::kString, value.substr(colon + 1)});
      continue;
    }
    const bool is_flag = name == "low" && (value == "true" || value == "false");
    tokens.push_back({Type::kKey, name});
    tokens.push_back({!is_flag          ? Type::kString
                      : value == "true" ? Type::kTrue
                                        : Type::kFalse,
                      value});
  }
  tokens.insert(tokens.end(), tags.begin(), tags.end());
  tokens.insert(tokens.end(), 2, {Type::kEnd});
  return ReadCommand(tokens, command);
}

}  // namespace

FeedRequest ReadFeedRequest(std::string_view query, bool as_stream,
                            std::string_view last_event_id) {
  FeedRequest request;
  Parameters parameters;
  Problem problem = SplitQuery(query, parameters);
  if (!problem && !last_event_id.empty()) problem = ResumeFrom(last_event_id, parameters);
  if (as_stream) {
    for (const char* name : {"limit", "wait_ms", "before_seq"}) {
      if (parameters.contains(name)) problem = fmt::format("an event stream takes no \"{}\"", name);
    }
    request.from_now = !parameters.contains("after");
    if (request.from_now) parameters.emplace("after", "0");
  }
  Command command;
  if (!problem) problem = ReadParameters(parameters, command);
  if (problem) {
    request.batch.AddInvalid(*problem);
    return request;
  }
  if (as_stream) {
    auto& feed = std::get<ReadFeed>(command);
    feed.before_seq = request.from_now ? 0 : std::min(feed.after + 1, kMaxAmount);
    request.stream = StreamRequest{feed.after, FilterOf(feed)};
  }
  request.batch.Add(command);
  return request;
}

void AppendEventId(std::string& out, std::string_view history, Seq seq) {
  out.append("id: ").append(history).append("-").append(fmt::format_int(seq).c_str()) += '\n';
}

}  // namespace hotledger
