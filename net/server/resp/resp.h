// The Redis protocol's requests and values.

#ifndef NET_SERVER_RESP_RESP_H_
#define NET_SERVER_RESP_RESP_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace hotledger {

// Takes the first request off `input`, if it is all there: an array of bulk strings, or a line of
// words. `words` view the input, and may be none. Fails as soon as it can tell that the request is
// malformed or longer than `max_bytes`.
absl::StatusOr<bool> TakeRespRequest(std::string_view& input, size_t max_bytes,
                                     std::vector<std::string_view>& words);

// `type` is ':' for an integer, '*' for an array's length, or '%' for a map's.
void AppendRespNumber(std::string& out, char type, int64_t number);
void AppendRespText(std::string& out, std::string_view text);

// `message` starts with a code, such as ERR. It may quote a user's text.
void AppendRespError(std::string& out, std::string_view message);

}  // namespace hotledger

#endif  // NET_SERVER_RESP_RESP_H_
