// Requests for the RESP and HTTP protocols, as bytes.

#ifndef TESTS_SUPPORT_RAW_REQUESTS_H_
#define TESTS_SUPPORT_RAW_REQUESTS_H_

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

namespace hotledger {

inline constexpr const char* kToken = "a-token-for-tests";

inline std::string Repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

inline std::string JsonArrayOf(const std::string& item, size_t times) {
  return '[' + Repeated(item + ',', times - 1) + item + ']';
}

inline std::string RespOf(const std::vector<std::string>& words) {
  std::string bytes = fmt::format("*{}\r\n", words.size());
  for (const std::string& word : words) bytes += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return bytes;
}

inline std::string RespAuth() { return RespOf({"AUTH", kToken}); }

inline std::string HttpPost(std::string_view body, std::string_view token = kToken,
                            std::string_view path = "/v1/commands") {
  return fmt::format("POST {} HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\n\r\n{}",
                     path, token, body.size(), body);
}

}  // namespace hotledger

#endif  // TESTS_SUPPORT_RAW_REQUESTS_H_
