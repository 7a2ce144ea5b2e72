// A reply in binary is a record that holds its struct.

#ifndef ENGINE_FORMAT_REPLY_CODEC_H_
#define ENGINE_FORMAT_REPLY_CODEC_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "hotledger/reply.h"

namespace hotledger {

// What a status means, for people. Empty for kOk.
std::string_view StatusMessage(Status status);

// For a caller that can't go on without the answer that it asked for. It is kResourceExhausted if
// the command should be sent again after a pause.
absl::Status FailureOf(const Reply& reply);

void AppendReply(std::string& out, const Reply& reply, size_t count = 1);

// Appends `count` replies that hold only a status and a message: by default, the status's own.
void AppendRefusal(std::string& out, Status status, std::string_view message = {},
                   size_t count = 1);

// `leader` is empty if none is known.
Reply NotLeader(const std::string& leader);

// False if `bytes`, the inside of a record, are malformed.
bool DecodeReply(std::string_view bytes, Reply& reply);

// The status of the reply in `bytes`, without the cost of the rest.
Status PeekStatus(std::string_view bytes);

}  // namespace hotledger

#endif  // ENGINE_FORMAT_REPLY_CODEC_H_
