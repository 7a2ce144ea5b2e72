#include "net/server/resp/resp.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "engine/base/check.h"
#include "engine/format/validate.h"

namespace hotledger {
namespace {

constexpr size_t kMaxRespWords = 1024;
constexpr size_t kMaxRespLineBytes = 4096;
constexpr size_t kMaxRespLengthBytes = 24;
constexpr size_t kLongestRespName = 32;

absl::Status RespTooLong(size_t max_bytes) {
  return absl::InvalidArgumentError(
      fmt::format("a request may be at most {} bytes and {} words here", max_bytes, kMaxRespWords));
}

// Removes a length such as "$5\r\n" from `input`, or returns nothing if it is incomplete.
absl::StatusOr<std::optional<size_t>> TakeRespLength(std::string_view& input, char type) {
  const std::string_view start = input.substr(0, kMaxRespLengthBytes);
  const size_t end = start.find('\n');
  if (end == std::string_view::npos && start.size() < kMaxRespLengthBytes) return std::nullopt;
  size_t length = 0;
  const auto [after, error] = std::from_chars(start.begin() + 1, start.end(), length);
  if (start.front() != type || error != std::errc() ||
      !std::string_view(after, start.end()).starts_with("\r\n")) {
    return absl::InvalidArgumentError(fmt::format("expected '{}' and a length", type));
  }
  input.remove_prefix(end + 1);
  return length;
}

absl::StatusOr<bool> TakeRespLine(std::string_view& input, std::vector<std::string_view>& words) {
  const size_t end = input.substr(0, kMaxRespLineBytes).find('\n');
  if (end == std::string_view::npos) {
    return input.size() < kMaxRespLineBytes ? absl::StatusOr<bool>(false)
                                            : RespTooLong(kMaxRespLineBytes);
  }
  const absl::string_view line(input.data(), end);
  for (const absl::string_view word :
       absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty())) {
    // Redis would strip the quotes. Refuse them, or they would become part of a name or a key.
    if (word.front() == '"' || word.front() == '\'') {
      return absl::InvalidArgumentError("an inline command can't have quotes; use a Redis client");
    }
    words.emplace_back(word.data(), word.size());
  }
  input.remove_prefix(end + 1);
  return true;
}

}  // namespace

std::string RespName(std::string_view word) {
  return absl::AsciiStrToUpper(std::string(Abridged(word, kLongestRespName)));
}

absl::StatusOr<bool> TakeRespRequest(std::string_view& input, size_t max_bytes,
                                     std::vector<std::string_view>& words) {
  words.clear();
  if (!input.starts_with('*')) return TakeRespLine(input, words);
  std::string_view rest = input;
  ASSIGN_OR_RETURN(const std::optional<size_t> count, TakeRespLength(rest, '*'));
  if (!count) return false;
  if (*count > kMaxRespWords) return RespTooLong(max_bytes);
  while (words.size() < *count) {
    ASSIGN_OR_RETURN(const std::optional<size_t> size, TakeRespLength(rest, '$'));
    if (!size) return false;
    if (*size > max_bytes || input.size() - rest.size() + *size > max_bytes) {
      return RespTooLong(max_bytes);
    }
    if (rest.size() < *size + 2) return false;
    if (rest.substr(*size, 2) != "\r\n") {
      return absl::InvalidArgumentError("a string is longer than its length says");
    }
    words.push_back(rest.substr(0, *size));
    rest.remove_prefix(*size + 2);
  }
  input = rest;
  return true;
}

void AppendRespNumber(std::string& out, char type, int64_t number) {
  const fmt::format_int digits(number);
  out += type;
  out.append(digits.data(), digits.size());
  out += "\r\n";
}

void AppendRespText(std::string& out, std::string_view text) {
  AppendRespNumber(out, '$', std::ssize(text));
  out += text;
  out += "\r\n";
}

void AppendRespMap(std::string& out, RespVersion version, int64_t pairs) {
  version == RespVersion::k3 ? AppendRespNumber(out, '%', pairs)
                             : AppendRespNumber(out, '*', 2 * pairs);
}

void AppendRespNil(std::string& out, RespVersion version, char type) {
  version == RespVersion::k3 ? void(out += "_\r\n") : AppendRespNumber(out, type, -1);
}

void AppendRespError(std::string& out, std::string_view message) {
  out += '-';
  std::replace_copy_if(
      message.begin(), message.end(), std::back_inserter(out),
      [](char byte) { return absl::ascii_iscntrl(static_cast<unsigned char>(byte)); }, ' ');
  out += "\r\n";
}

}  // namespace hotledger
