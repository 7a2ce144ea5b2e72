// The Redis protocol's requests and values.

#ifndef NET_SERVER_RESP_RESP_H_
#define NET_SERVER_RESP_RESP_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace hotledger {

using RespWords = std::span<const std::string_view>;

enum class RespVersion : uint8_t { k2 = 2, k3 = 3 };

// Returns a command's or an option's name in capitals, truncated so that an error may quote it.
std::string RespName(std::string_view word);

// Removes the first request from `input`, or returns false if it is incomplete. A request is an
// array of bulk strings, or an inline command. `words` gets views of the input, and may be empty.
// Fails as soon as it can tell that the request is malformed or longer than `max_bytes`.
absl::StatusOr<bool> TakeRespRequest(std::string_view& input, size_t max_bytes,
                                     std::vector<std::string_view>& words);

// `type` is ':' for an integer, or that of a value whose length comes first, such as '*'.
void AppendRespNumber(std::string& out, char type, int64_t number);
void AppendRespText(std::string& out, std::string_view text);

// Starts a map, which in RESP2 is an array of names and values.
void AppendRespMap(std::string& out, RespVersion version, int64_t pairs);

// RESP2 has one nil for a string, whose `type` is '$', and another for an array, '*'.
void AppendRespNil(std::string& out, RespVersion version, char type);

// `message` starts with a code, such as ERR. It may quote a user's text.
void AppendRespError(std::string& out, std::string_view message);

}  // namespace hotledger

#endif  // NET_SERVER_RESP_RESP_H_
